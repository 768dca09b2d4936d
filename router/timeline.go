package router

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/timeline"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/tracing"
)

var errPageFull = errors.New("the page is full")

// timeline folds the run anew, since the cache keeps no transitions.
func (r *Router) timeline(ctx context.Context, caller string, a bus.Action) (*bus.Timeline, error) {
	if a.After < 0 {
		return nil, bus.ErrBadRequest.With(`"after" is a position, so it cannot be negative`)
	}
	latest, err := r.onRun(ctx, caller, a, func(*turn) error { return nil })
	if err != nil {
		return nil, err
	}
	page, size := &bus.Timeline{Entries: []bus.Entry{}}, 0
	if a.After >= latest.state.Position {
		return page, nil
	}
	t := r.aside(ctx, latest.key)
	err = wire.Each(ctx, r.streams.trace, r.prefix.Trace(t.key), 0, func(msg *jetstream.RawStreamMsg) error {
		seen := max(t.state.Position, a.After)
		if err := t.fold(msg.Data); err != nil || t.state.Position <= seen {
			return err
		}
		var record struct{ Body machine.Transition }
		if err := json.Unmarshal(msg.Data, &record); err != nil {
			return err
		}
		entry := timeline.After(record.Body, t.state)
		page.Entries, size = append(page.Entries, entry), size+len(jsonx.Must(entry))
		if page.More = t.state.Position < latest.state.Position; !page.More || size > pageBytes {
			return errPageFull
		}
		return nil
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, err
}

// aside is a turn at a run that only reads, from the first record, and neither
// waits for the cache nor fills it.
func (r *Router) aside(ctx context.Context, key wire.Key) *turn {
	blank := &run{state: machine.New(key, r.library).WithValues(r.value), chain: tracing.Chain{Caller: key.Caller, Run: key.Run}}
	return &turn{Router: r, run: blank, ctx: ctx, key: key}
}
