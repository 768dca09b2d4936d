package runindex

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
)

// removed keeps a router from noting a minute again and again. A note covers the
// removals of the half of settle that follows it, and is acted on after all of settle.
type removed struct {
	settle time.Duration

	mu    sync.Mutex
	since time.Time
	noted map[int64]bool
}

func minuteOf(millis int64) int64 { return millis / time.Minute.Milliseconds() }

// Remove notes that a run which last changed at a time is being removed. Tend then
// clears out that minute's blocks, for many runs at once.
func (x *Index) Remove(ctx context.Context, updated time.Time) error {
	r, minute := &x.removed, minuteOf(updated.UnixMilli())
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) >= r.settle/2 {
		r.since, r.noted = time.Now(), map[int64]bool{}
	}
	if r.noted[minute] {
		return nil
	}
	_, err := x.js.Publish(ctx, x.subject(removals, strconv.FormatInt(minute, 10)), nil)
	r.noted[minute] = err == nil
	return err
}

// sweep acts on the notes that have settled, and then deletes them.
func (x *Index) sweep(ctx context.Context, first uint64) error {
	notes := map[int64]*jetstream.RawStreamMsg{}
	err := wire.Each(ctx, x.store, x.subject(removals, "*"), 0, func(msg *jetstream.RawStreamMsg) error {
		if time.Since(msg.Time) >= x.removed.settle {
			notes[numberOf(msg.Subject)] = msg
		}
		return nil
	})
	if err != nil || len(notes) == 0 {
		return err
	}
	if err := x.purgeBefore(ctx, blockOf(first)); err != nil {
		return err
	}
	latest := slices.Max(slices.Collect(maps.Keys(notes)))
	for b := blockOf(first); b < block(x.sealed.Load()); b++ {
		entries, _, _, err := x.stored(ctx, b)
		if slices.ContainsFunc(entries, func(e entry) bool { return notes[minuteOf(e.updated)] != nil }) {
			_, _, err = x.prune(ctx, b)
		} else if len(entries) > 0 && minuteOf(entries[0].updated-skew.Milliseconds()) > latest {
			break
		}
		if err != nil {
			return err
		}
	}
	for _, note := range notes {
		if err := x.store.Purge(ctx, jetstream.WithPurgeSubject(note.Subject), jetstream.WithPurgeSequence(note.Sequence+1)); err != nil {
			return err
		}
	}
	return nil
}

// purgeBefore deletes the blocks that the trace has left behind.
func (x *Index) purgeBefore(ctx context.Context, first block) error {
	store, err := x.fresh(ctx, x.store)
	if err != nil {
		return err
	}
	info, err := store.Info(ctx, jetstream.WithSubjectFilter(x.subject(blocks, "*")))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		if block(numberOf(subject)) < first {
			err = errors.Join(err, store.Purge(ctx, jetstream.WithPurgeSubject(subject)))
		}
	}
	return err
}

// numberOf is a subject's last token.
func numberOf(subject string) int64 {
	n, _ := strconv.ParseInt(subject[strings.LastIndexByte(subject, '.')+1:], 10, 64) // only routers write here
	return n
}
