package router

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/router/internal/runindex"
	"github.com/skillbus/skillbus/router/machine"
)

// ListingHeader goes on the record that leads to a state. A tool that writes a trace
// needs it, or its runs are not listed.
func ListingHeader(s *machine.State) nats.Header { return runindex.Header(s) }

func (r *Router) ensureList(ctx context.Context, trace jetstream.Stream) (*runindex.Index, error) {
	store, err := r.ensure(ctx, runindex.Stream(r.prefix.Stream("LIST"), r.internal("list")))
	if err != nil {
		return nil, err
	}
	return runindex.New(r.js, trace, store, r.internal("list"), r.Log), nil
}
