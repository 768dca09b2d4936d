package router

import (
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/router/machine"
)

// continueTrace notes the trace context that a request came with.
func continueTrace(*machine.Requested, nats.Header) {}

// traced reports a transition that has been stored.
func (r *Router) traced(_ machine.Transition, _, _ *machine.State) {}
