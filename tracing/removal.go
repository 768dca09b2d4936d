package tracing

import "time"

// Cause is why runs were removed.
type Cause string

// The causes of a removal.
const (
	Retention Cause = "retention"
	Erasure   Cause = "erasure"
)

// Removal is the body of a record which says that runs were removed. A caller's
// removals form one chain, whose Run is empty. They are kept for ever, so they hold
// nothing that a caller wrote, not even an id or a user.
type Removal struct {
	Cause Cause `json:"cause"`
	// Note is the retention in force, or what the operator gave as the reason.
	Note string `json:"note,omitempty"`
	// First and Last are when the oldest and the newest of the runs began.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Runs  []Removed `json:"runs"`
}

// Removed is one run of a removal.
type Removed struct {
	// Seal finds the run in a bundle that was exported before.
	Seal    string `json:"seal"`
	Records int    `json:"records"`
	// Sequence is that of its last record in the stream.
	Sequence uint64 `json:"sequence"`
}
