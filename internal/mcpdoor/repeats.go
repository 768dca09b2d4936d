package mcpdoor

import (
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/policy"
)

const (
	// callMemory is how long a call is remembered after it was last sent. It outlasts a dialog.
	callMemory = 15 * time.Minute
	// messageMemory is short, since clients with no session count their ids from the same start.
	messageMemory = 2 * time.Minute
	maxRemembered = 50_000
)

// repeats tells a call that is sent again from one that is meant again. MCP has no
// idempotency key, so a call is a repeat if it is the very same message, or if it
// has the same arguments as one whose end the client has not been given.
type repeats struct {
	mu sync.Mutex
	// byCall has the latest attempt for some arguments, or in some conversation.
	byCall, byRun, byMessage *otter.Cache[key, *attempt]
}

type key struct {
	by   policy.Actor
	name string
}

// attempt is a call that started a run.
type attempt struct {
	run, digest string
	// outcome is the status that was delivered as the call's last word, or empty.
	outcome bus.Status
	// twin is the run before it, if that had the same arguments and succeeded.
	twin string
}

func newRepeats() *repeats {
	memory := func(expiry otter.ExpiryCalculator[key, *attempt]) *otter.Cache[key, *attempt] {
		return otter.Must(&otter.Options[key, *attempt]{MaximumSize: maxRemembered, ExpiryCalculator: expiry})
	}
	lasting := otter.ExpiryWriting[key, *attempt](callMemory)
	return &repeats{byCall: memory(lasting), byRun: memory(lasting), byMessage: memory(otter.ExpiryWriting[key, *attempt](messageMemory))}
}

// runFor gives the id of a request's run: an earlier one's if the call is a repeat.
func (r *repeats) runFor(by policy.Actor, message string, req bus.Request) (id string, repeated bool) {
	digest := jsonx.Digest(req)
	called, sent := key{by, digest}, key{by, message + " " + digest}
	if req.Conversation != "" { // after other words, the same ones mean something new
		called.name = "in " + req.Conversation
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if a, ok := r.byMessage.GetIfPresent(sent); ok {
		return a.run, true
	}
	a, ok := r.byCall.GetIfPresent(called)
	same := ok && a.digest == digest
	if repeated = same && a.outcome == ""; !repeated {
		next := &attempt{run: bus.NewID(), digest: digest}
		if same && a.outcome == bus.Succeeded {
			next.twin = a.run
		}
		a = next
	}
	r.byCall.Set(called, a)
	r.byRun.Set(key{by, a.run}, a)
	if message != "" {
		r.byMessage.Set(sent, a)
	}
	return a.run, repeated
}

// delivered notes that the client has been given a run's end, so that the same
// call is from now on a new one.
func (r *repeats) delivered(by policy.Actor, run string, outcome bus.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a, ok := r.byRun.GetIfPresent(key{by, run}); ok {
		a.outcome = outcome
	}
}

// twinOf names the run that has just done the same as this one, if any has. A reply
// can be lost without a sign, and then only the person knows what was meant.
func (r *repeats) twinOf(by policy.Actor, run string) string {
	if a, ok := r.byRun.GetIfPresent(key{by, run}); ok {
		return a.twin
	}
	return ""
}
