package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/internal/wire"
)

// pollEvery is how often a run is looked at when no message says that it changed.
const pollEvery = time.Second

// Wait returns a run once it ends or waits for a person. It outlasts routers,
// and also waits for a run that has not begun, so bound it with ctx. Cancelling
// ctx leaves the run going.
func (c *Client) Wait(ctx context.Context, id string) (*Run, error) { return c.Watch(ctx, id, nil) }

// Watch is Wait, and calls changed, unless it is nil, with each state of the run
// that it sees.
func (c *Client) Watch(ctx context.Context, id string, changed func(*Run)) (*Run, error) {
	f, err := c.follow(id, changed)
	if err != nil {
		return nil, err
	}
	defer f.close()
	if err := f.listen(c.prefix.Result(f.key)); err != nil {
		return nil, err
	}
	for {
		if err := f.look(ctx); err != nil {
			return nil, err
		}
		if f.rests() {
			return f.last, nil
		}
		select {
		case <-f.nudges:
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// follower keeps up with one run. Messages only nudge it to ask a router, since
// a subscriber also sees records that the stream went on to refuse.
type follower struct {
	client  *Client
	key     wire.Key
	changed func(*Run)
	nudges  chan struct{}
	subs    []*nats.Subscription
	last    *Run
}

func (c *Client) follow(id string, changed func(*Run)) (*follower, error) {
	if id == "" || len(id) > wire.MaxNameBytes {
		return nil, ErrBadRequest.With("a run's id has 1 to %d bytes", wire.MaxNameBytes)
	}
	f := &follower{client: c, key: wire.Key{Caller: c.caller, Run: id}, changed: changed, nudges: make(chan struct{}, 1)}
	if changed == nil {
		return f, nil
	}
	return f, f.listen(c.prefix.Trace(f.key))
}

func (f *follower) listen(subject string) error {
	sub, err := f.client.nc.Subscribe(subject, func(*nats.Msg) {
		select {
		case f.nudges <- struct{}{}:
		default:
		}
	})
	if err == nil {
		f.subs = append(f.subs, sub)
	}
	return err
}

func (f *follower) close() {
	for _, sub := range f.subs {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
}

func (f *follower) rests() bool { return f.last != nil && f.last.Status != Running }

// look reads the run. No router, or no run yet, is not an error.
func (f *follower) look(ctx context.Context) error {
	run, err := f.client.Get(ctx, f.key.Run)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrUnavailable) {
		return nil
	}
	if err != nil {
		return err
	}
	if f.changed != nil && (f.last == nil || run.Revision != f.last.Revision || !slices.Equal(run.Notes, f.last.Notes)) {
		f.changed(run)
	}
	f.last = run
	return nil
}
