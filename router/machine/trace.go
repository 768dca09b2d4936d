package machine

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Trace is a run's place in a distributed trace, in the terms of W3C Trace Context.
// It is part of the stored format, and no decision depends on it.
type Trace struct {
	// Context is the traceparent of the run's first span, and Caller that of the
	// span which sent the request, if one did.
	Context string `json:"context"`
	Caller  string `json:"caller,omitempty"`
	State   string `json:"state,omitempty"`
}

// Of is the traceparent of the run's span with a name, the same on every router.
func (t *Trace) Of(name string) string {
	fields := strings.Split(t.Context, "-")
	if len(fields) != 4 {
		return ""
	}
	sum := sha256.Sum256([]byte(t.Context + name))
	return fmt.Sprintf("%s-%s-%x-%s", fields[0], fields[1], sum[:8], fields[3])
}

// OfAttempt is the traceparent of the span that queued a step's present attempt.
func (t *Trace) OfAttempt(st *Step) string { return t.Of(fmt.Sprint("step ", st.ID, "#", st.Attempt)) }
