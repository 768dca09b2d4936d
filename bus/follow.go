package bus

import (
	"context"
	"errors"
	"math/rand/v2"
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

// After a nudge, Follow looks at once and then at growing intervals, since a record
// is heard before it is stored. The longest covers nudges that were lost.
const soonest, idlest = 200 * time.Millisecond, 30 * time.Second

// Follow calls each with the run that a names, and again whenever that changes,
// until each returns false or the run has ended. Unlike Watch it goes on through
// waits, fails if there is no such run, and leaves routers alone while nothing
// happens. Once it has the run, it outlasts routers.
func (c *Client) Follow(ctx context.Context, a Action, each func(*Run) bool) error {
	f, err := c.follow(a.ID, nil)
	if err != nil {
		return err
	}
	defer f.close()
	// A caller has no right to hear another's records, so an approver has to ask.
	own, longest := a.Caller == "" || a.Caller == c.caller, 2*pollEvery
	if own {
		longest, err = idlest, f.listen(c.prefix.Trace(f.key))
	}
	for pause := soonest; err == nil; {
		var run *Run
		switch run, err = c.Show(ctx, a); {
		case f.last != nil && errors.Is(err, ErrUnavailable):
			pause, err = pollEvery, nil
		case err != nil:
			return err
		case f.news(run) && !each(run), run.Status.Ended():
			return nil
		case own && run.ID != f.key.Run: // the request answered that run's question
			f.key.Run = run.ID
			err = f.listen(c.prefix.Trace(f.key))
		}
		select {
		case <-f.nudges:
			pause = soonest
		case <-time.After(pause/2 + rand.N(pause/2)): // so that many followers spread out
			pause = min(8*pause, longest)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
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
	if f.news(run) && f.changed != nil {
		f.changed(run)
	}
	return nil
}

// news takes the run's latest state, and reports whether it differs from the one before.
func (f *follower) news(run *Run) bool {
	before := f.last
	f.last = run
	return before == nil || run.Revision != before.Revision || !slices.Equal(run.Notes, before.Notes)
}
