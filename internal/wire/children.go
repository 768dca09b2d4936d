package wire

import "github.com/skillbus/skillbus/skills"

// Invocation has a running step call a skill. Sending it again starts nothing more.
type Invocation struct {
	Attempt
	Worker string `json:"worker"`
	// Nonce is the claim's. A step with no claim makes one up for each delivery.
	Nonce string `json:"nonce"`
	// Sequence counts the delivery's calls.
	Sequence int         `json:"sequence"`
	Skill    string      `json:"skill"`
	Args     skills.Args `json:"args,omitempty"`
	// Stored are the arguments that were sent with Put, for their size.
	Stored map[string]Stored `json:"stored,omitempty"`
}

// Inquiry asks how a child step stands.
type Inquiry struct {
	Attempt
	Child string `json:"child"`
}

// Child answers an Invocation or an Inquiry.
type Child struct {
	ID string `json:"id"`
	// Done comes with Error, or else with the result.
	Done bool `json:"done,omitempty"`
	skills.Result
	// Large says that the output is left out, and is to be fetched with Read.
	Large bool   `json:"large,omitempty"`
	Error *Fault `json:"error,omitempty"`
	// Paused says that the child, or a step under it, waits for a person.
	Paused bool `json:"paused,omitempty"`
}
