// Package runindex finds runs by what they are, without reading them.
//
// Each record's headers carry its run's status and short hashes of its user, skills
// and so on. Once the trace has passed a block of sequences, the headers of the
// records that are their runs' last are stored as one message. A walk goes backwards
// through those, after the headers of the block that is not yet full.
//
// So a run costs no write here, and all of the index can be made again from the
// trace. It may name records that are no longer their run's last, or are gone, but
// never lacks one: a reader checks each hit, and tells the walk of those that fail.
package runindex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
)

// The kinds of message in the index's stream. Each subject keeps its last.
const (
	blocks   = "block"
	heads    = "head"
	removals = "removed"
)

// Stream configures the index's stream, on the subjects that start with base.
func Stream(name, base string) jetstream.StreamConfig {
	config := wire.Log(name, base+".*.*")
	config.MaxMsgsPerSubject, config.AllowDirect = 1, true // a replica's stale answer does no harm
	return config
}

// Index is one router's use of the index that all share.
type Index struct {
	js           jetstream.JetStream
	trace, store jetstream.Stream
	base         string
	log          *slog.Logger
	cache        *otter.Cache[block, []entry]

	// sealed counts the blocks that are known to be stored.
	sealed  atomic.Uint64
	sealing sync.Mutex

	mu sync.Mutex
	// tail is the block that the trace ends in.
	tail scan

	removed removed
}

// New opens the index of a trace, in a stream that Stream has configured. It reads nothing.
func New(js jetstream.JetStream, trace, store jetstream.Stream, base string, log *slog.Logger) *Index {
	return &Index{
		js: js, trace: trace, store: store, base: base, log: log,
		removed: removed{settle: 10 * time.Second},
		cache: otter.Must(&otter.Options[block, []entry]{
			MaximumWeight: 32 << 20,
			Weigher:       func(_ block, entries []entry) uint32 { return uint32(128 + 64*cap(entries)) },
		}),
	}
}

func (x *Index) subject(kind, name string) string { return x.base + "." + kind + "." + name }

// warn is for what only makes the list slower.
func (x *Index) warn(err error) {
	if err != nil {
		x.log.Warn("could not keep up the list's index", "cause", err)
	}
}

// fresh is a handle of its own, since asking a shared one for news is a data race.
func (x *Index) fresh(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	return x.js.Stream(ctx, stream.CachedInfo().Config.Name)
}

// bounds are the trace's first and last sequence. x.mu must be held.
func (x *Index) bounds(ctx context.Context) (first, last uint64, err error) {
	trace, err := x.fresh(ctx, x.trace)
	if err != nil {
		return 0, 0, err
	}
	state := trace.CachedInfo().State
	if state.LastSeq < x.tail.upTo || state.LastSeq < block(x.sealed.Load()).before() { // the trace may have been replaced
		x.tail = scan{}
		x.sealed.Store(0)
		x.cache.InvalidateAll()
	}
	return state.FirstSeq, state.LastSeq, nil
}

// Tend stores the blocks that have become full, and clears out removed runs. Any
// number of routers may do so at once.
func (x *Index) Tend(ctx context.Context) error {
	x.mu.Lock()
	first, last, err := x.bounds(ctx)
	x.mu.Unlock()
	if err != nil {
		return err
	}
	x.sealing.Lock()
	err = x.catchUp(ctx, first, last, time.Time{})
	x.sealing.Unlock()
	return errors.Join(err, x.sweep(ctx, first))
}

// head says how far the index has got.
type head struct {
	Sealed uint64 `json:"sealed"`
	Anchor anchor `json:"anchor"`
}

func (x *Index) headSubject() string { return x.subject(heads, fmt.Sprint(blockFormat)) }

// catchUp seals the full blocks in order, until a time if one is given. x.sealing must be held.
func (x *Index) catchUp(ctx context.Context, first, last uint64, until time.Time) error {
	for block(x.sealed.Load()).last() <= last {
		if err := x.readHead(ctx); err != nil { // another router may be at it too
			return err
		}
		b := max(block(x.sealed.Load()), blockOf(first))
		if b.last() > last || !until.IsZero() && time.Now().After(until) {
			break
		}
		if sealed, err := x.seal(ctx, b); !sealed {
			return err
		}
	}
	return nil
}

// readHead takes over the stored head, or empties an index that is another trace's,
// as after a restore of the trace alone.
func (x *Index) readHead(ctx context.Context) error {
	msg, err := x.store.GetLastMsgForSubject(ctx, x.headSubject())
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	var h head
	if err != nil || json.Unmarshal(msg.Data, &h) != nil || h.Sealed <= x.sealed.Load() {
		return err
	}
	record, err := x.trace.GetMsg(ctx, h.Anchor.Sequence)
	ours := err == nil && record.Time.Equal(h.Anchor.Time)
	if errors.Is(err, jetstream.ErrMsgNotFound) { // removed, unless the trace has not got so far
		var trace jetstream.Stream
		if trace, err = x.fresh(ctx, x.trace); err == nil {
			ours = trace.CachedInfo().State.LastSeq >= h.Anchor.Sequence
		}
	}
	switch {
	case err != nil:
		return err
	case !ours:
		return x.store.Purge(ctx)
	}
	x.sealed.Store(h.Sealed)
	return nil
}

// seal stores a block, and drops what its records replace from the blocks before.
// The head moves last, so the next router does again what a killed one left.
func (x *Index) seal(ctx context.Context, b block) (bool, error) {
	s, err := x.scan(ctx, newScan(b), b.last())
	if err != nil || s.upTo < b.last() {
		return false, err
	}
	if err := x.put(ctx, b, s.latest(), 0); err != nil && !wire.IsConflict(err) {
		return false, err
	}
	replaced, done := setOf(s.replaced), map[block]bool{b: true}
	for _, sequence := range s.replaced {
		if earlier := blockOf(sequence); !done[earlier] {
			done[earlier] = true
			if _, _, err := x.drop(ctx, earlier, func(sequence uint64) bool { return replaced[sequence] }); err != nil {
				return false, err
			}
		}
	}
	if _, err := x.js.Publish(ctx, x.headSubject(), jsonx.Must(head{uint64(b + 1), s.seen})); err != nil {
		return false, err
	}
	x.sealed.Store(uint64(b + 1))
	return true, nil
}
