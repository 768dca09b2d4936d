package wire

import (
	"context"
	"sync/atomic"
)

// Slots count the messages that a Puller may yet take.
type Slots struct {
	free  atomic.Int64
	freed chan struct{}
}

// NewSlots makes that many.
func NewSlots(count int) *Slots {
	s := &Slots{freed: make(chan struct{}, 1)}
	s.free.Store(int64(count))
	return s
}

// Take never waits. A handler that gave up its slot goes on when it is ready, and
// the puller then rests until it is back under its count.
func (s *Slots) Take() { s.free.Add(-1) }

// Release gives a slot back.
func (s *Slots) Release() {
	s.free.Add(1)
	select {
	case s.freed <- struct{}{}:
	default:
	}
}

// await returns how many are free once any is, or zero once ctx has ended.
func (s *Slots) await(ctx context.Context) int {
	for ctx.Err() == nil {
		if free := s.free.Load(); free > 0 {
			return int(free)
		}
		select {
		case <-s.freed:
		case <-ctx.Done():
		}
	}
	return 0
}
