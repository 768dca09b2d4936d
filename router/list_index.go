package router

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/router/machine"
)

// statusHeader on a record is the run's status after it, for listing runs
// without reading them.
const statusHeader = "Skillbus-Status"

// listingHeader goes on the record that leads to a state.
func listingHeader(s *machine.State) nats.Header {
	return nats.Header{statusHeader: {string(s.Status())}}
}

// enlist is an effect of each turn that has something to perform. rested says
// that the run is about to be published.
func (t *turn) enlist(rested bool) error { return nil }

// unlist takes a run out of the index, once its records are removed.
func (r *Router) unlist(context.Context, *machine.State) error { return nil }
