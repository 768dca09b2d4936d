package runindex

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// skew is how far the routers' clocks may differ, before runs are missed by time.
	skew = time.Hour
	// sealTime is how long a walk works on an index that is behind. What is left
	// it reads from the trace's headers.
	sealTime = 250 * time.Millisecond
	// mostAhead is how many blocks a walk fetches at once.
	mostAhead = 32
)

// Walk goes through the records that pass a filter, the latest first.
type Walk struct {
	// Top is the trace's last sequence when the walk began, and At the one to go
	// on from. That is zero at the end.
	Top, At uint64

	x        *Index
	filter   *Filter
	first    uint64
	tail     scan
	caughtUp bool
	ahead    block
	// replaced is what records outside the sealed blocks say of earlier ones.
	replaced map[uint64]bool
	// entries are those of the block that the last hits came from, if loaded is set.
	block   block
	entries []entry
	loaded  bool
}

// Walk starts at a sequence, or at the end of the trace if that is lower.
func (x *Index) Walk(ctx context.Context, from uint64, filter *Filter) (*Walk, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	first, last, err := x.bounds(ctx)
	if err != nil {
		return nil, err
	}
	if x.tail.block != blockOf(last) {
		x.tail = newScan(blockOf(last))
	}
	if x.tail, err = x.scan(ctx, x.tail, last); err != nil {
		return nil, err
	}
	w := &Walk{Top: last, x: x, filter: filter, first: max(first, 1), tail: x.tail, replaced: setOf(x.tail.replaced)}
	w.goTo(min(from, last))
	return w, nil
}

func (w *Walk) goTo(sequence uint64) {
	if w.At = sequence; sequence < w.first {
		w.At = 0
	}
}

// Next returns the sequences of up to n hits, all of one block. There may be none,
// though the walk has not ended.
func (w *Walk) Next(ctx context.Context, n int) (hits []uint64, err error) {
	if b := blockOf(w.At); !w.loaded || b != w.block {
		if w.entries, err = w.load(ctx, b); err != nil {
			return nil, err
		}
		w.block, w.loaded = b, true
	}
	for i := len(w.entries) - 1; i >= 0; i-- {
		e := &w.entries[i]
		if e.sequence > w.At || e.sequence < w.first || !w.filter.passes(e) || w.replaced[e.sequence] {
			continue
		}
		if hits = append(hits, e.sequence); len(hits) == n {
			w.goTo(e.sequence - 1)
			return hits, nil
		}
	}
	w.goTo(w.block.before())
	if len(w.entries) > 0 && w.entries[0].updated+skew.Milliseconds() < w.filter.since {
		w.At = 0
	}
	return hits, nil
}

func (w *Walk) load(ctx context.Context, b block) ([]entry, error) {
	x := w.x
	if b == w.tail.block {
		return w.tail.entries, nil
	}
	if !w.caughtUp && b >= block(x.sealed.Load()) && x.sealing.TryLock() {
		x.warn(x.catchUp(ctx, w.first, w.Top, time.Now().Add(sealTime)))
		x.sealing.Unlock()
		w.caughtUp = true
	}
	if b < block(x.sealed.Load()) {
		w.readAhead(ctx, b)
		return x.sealedBlock(ctx, b)
	}
	s, err := x.scan(ctx, newScan(b), b.last())
	for _, sequence := range s.replaced {
		w.replaced[sequence] = true
	}
	return s.entries, err
}

// readAhead fetches a block that is not cached together with some before it, the more
// the longer the walk has been. Whatever fails here is tried again in its turn.
func (w *Walk) readAhead(ctx context.Context, b block) {
	x := w.x
	if _, cached := x.cache.GetIfPresent(b); cached {
		return
	}
	w.ahead = min(2*w.ahead+1, mostAhead)
	var reads sync.WaitGroup
	for next := b - min(w.ahead-1, b-blockOf(w.first)); next <= b; next++ {
		if _, cached := x.cache.GetIfPresent(next); !cached {
			reads.Go(func() {
				if entries, _, ok, _ := x.stored(ctx, next); ok {
					x.cache.Set(next, entries)
				}
			})
		}
	}
	reads.Wait()
}

// Mend takes the last hits that a later record of their run has replaced, and whether
// the record of any was gone. The walk then skips the like of them, and so do later ones.
func (w *Walk) Mend(ctx context.Context, replaced []uint64, gone bool) {
	x := w.x
	if gone && w.block == w.tail.block {
		x.mu.Lock()
		x.tail = scan{}
		x.mu.Unlock()
	}
	if w.block >= block(x.sealed.Load()) {
		return
	}
	take := func(entries []entry, ok bool, err error) {
		if x.warn(err); ok {
			w.entries = entries
		}
	}
	if gone {
		take(x.prune(ctx, w.block))
	}
	if len(replaced) > 0 {
		take(x.drop(ctx, w.block, func(sequence uint64) bool { return slices.Contains(replaced, sequence) }))
	}
}
