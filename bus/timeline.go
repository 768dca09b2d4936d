package bus

import "time"

// Entry is one trace record of a run, told for a person.
type Entry struct {
	// Position is the record's, and the run's Revision after it.
	Position int       `json:"position"`
	Time     time.Time `json:"time"`
	// Kind is what happened: requested, decided, filled, checked, joined, stalled,
	// claimed, called, recalled, reported, acted, ticked or broke.
	Kind string `json:"kind"`
	Step string `json:"step,omitempty"`
	Text string `json:"text"`
	// Followed lists what the router decided on it.
	Followed []string `json:"followed,omitempty"`
	// Status is the run's after it.
	Status Status `json:"status"`
}
