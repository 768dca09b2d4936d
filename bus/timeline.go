package bus

import (
	"context"
	"time"
)

// Entry is one trace record of a run, told for a person.
type Entry struct {
	// Position is the record's, and the run's Revision after it.
	Position int       `json:"position"`
	Time     time.Time `json:"time"`
	// Kind is what happened, one of EntryKinds.
	Kind string `json:"kind"`
	Step string `json:"step,omitempty"`
	Text string `json:"text"`
	// Followed lists what the router decided on it.
	Followed []string `json:"followed,omitempty"`
	// Status is the run's after it.
	Status Status `json:"status"`

	// Worker and Attempt go with claimed, called and reported.
	Worker  string `json:"worker,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// DurationMS, with reported, is how long the attempt took by its worker's clock.
	DurationMS float64 `json:"duration_ms,omitempty"`
	// Tokens go with decided, filled and checked, if a model answered.
	Tokens Tokens `json:"tokens,omitzero"`
	// By, with acted, is caller or caller/user.
	By string `json:"by,omitempty"`
}

// EntryKinds lists every kind of Entry.
func EntryKinds() []string {
	return []string{"requested", "decided", "filled", "checked", "joined", "stalled", "claimed", "called", "recalled", "reported", "acted", "ticked", "broke"}
}

// Timeline is a page of a run's entries, oldest first.
type Timeline struct {
	Entries []Entry `json:"entries"`
	// More says that the page is full. Ask again, with the last Position as After.
	More bool `json:"more,omitempty"`
}

// Timeline returns all of a run's entries after the position a.After, for whoever
// may Show the run. A follower passes the last position that it has.
func (c *Client) Timeline(ctx context.Context, a Action) ([]Entry, error) {
	entries := []Entry{}
	for {
		page, err := call[Timeline](ctx, c, "runs", "timeline", a)
		if err != nil {
			return nil, err
		}
		if entries = append(entries, page.Entries...); !page.More || len(page.Entries) == 0 {
			return entries, nil
		}
		a.After = entries[len(entries)-1].Position
	}
}
