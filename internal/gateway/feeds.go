package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
)

// feedKey is a run and who looks at it. Streams with one key may see the same.
type feedKey struct {
	client          *bus.Client
	id, owner, user string
}

// feeds has one follower for each key, however many streams read it.
type feeds struct {
	mu   sync.Mutex
	open map[feedKey]*feed
}

type feed struct {
	stop    context.CancelFunc
	readers int // guarded by feeds.mu

	mu     sync.Mutex
	latest snapshot
}

// snapshot is a run's events so far, encoded once for all its readers.
type snapshot struct {
	entries []event
	// run is nil until the run has been read.
	run *event
	// over says that no other will follow, and err why, unless the run has ended.
	over bool
	err  error
	// stale is closed once there is a newer one.
	stale chan struct{}
}

type event struct {
	position int
	text     []byte
}

// join returns a key's feed, which follows its run until every reader has left.
func (s *Server) join(key feedKey) (_ *feed, leave func()) {
	s.feeds.mu.Lock()
	defer s.feeds.mu.Unlock()
	f := s.feeds.open[key]
	if f == nil || f.snapshot().err != nil {
		ctx, stop := context.WithCancel(s.life)
		f = &feed{stop: stop, latest: snapshot{stale: make(chan struct{})}}
		s.feeds.open[key] = f
		s.background.Go(func() { f.follow(ctx, key) })
	}
	f.readers++
	return f, func() {
		s.feeds.mu.Lock()
		defer s.feeds.mu.Unlock()
		if f.readers--; f.readers > 0 {
			return
		}
		if f.stop(); s.feeds.open[key] == f {
			delete(s.feeds.open, key)
		}
	}
}

func (f *feed) snapshot() snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

func (f *feed) publish(next snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.latest.stale)
	next.stale = make(chan struct{})
	f.latest = next
}

func (f *feed) follow(ctx context.Context, key feedKey) {
	var state snapshot
	named := bus.Action{ID: key.id, Caller: key.owner, User: key.user}
	rest := named
	err := key.client.Follow(ctx, named, func(run *bus.Run) bool {
		var entries []bus.Entry
		for rest.After < run.Revision {
			entries, state.err = key.client.Timeline(ctx, rest)
			if !errors.Is(state.err, bus.ErrUnavailable) || !wire.Sleep(ctx, time.Second) {
				break
			}
		}
		if state.err != nil {
			return false
		}
		for _, e := range entries {
			if e.Position <= run.Revision { // a later one comes with the run that shows it
				state.entries = append(state.entries, event{e.Position, fmt.Appendf(nil, "id: %d\nevent: entry\ndata: %s\n\n", e.Position, jsonx.Must(e))})
			}
		}
		state.run, rest.After = &event{run.Revision, fmt.Appendf(nil, "event: run\ndata: %s\n\n", jsonx.Must(run))}, max(rest.After, run.Revision)
		f.publish(state)
		return true
	})
	state.over, state.err = true, cmp.Or(err, state.err)
	f.publish(state)
}
