package wire

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Slots count the messages that a Puller may yet start on.
type Slots struct {
	freed chan struct{}
	// quick counts the messages since the last that was not.
	quick atomic.Int64

	mu   sync.Mutex
	free int
	// line has a channel for each message that waits, which is closed to give it a slot.
	line []chan struct{}
}

// NewSlots makes that many.
func NewSlots(count int) *Slots { return &Slots{freed: make(chan struct{}, 1), free: count} }

// Take never waits. A handler that gave up its slot goes on when it is ready, and
// the puller then rests until it is back under its count.
func (s *Slots) Take() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free--
}

// Release gives a slot back.
func (s *Slots) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free++; s.free > 0 && len(s.line) > 0 {
		close(s.line[0])
		s.free, s.line = s.free-1, s.line[1:]
	}
	select {
	case s.freed <- struct{}{}:
	default:
	}
}

// Took says whether a message was over so quickly that others could wait behind it.
func (s *Slots) Took(quickly bool) {
	if quickly {
		s.quick.Add(1)
	} else {
		s.quick.Store(0)
	}
}

// await returns for how many there is room once there is any, or zero once ctx has
// ended. ahead is how many may stand in line, if as many in a row were quick.
func (s *Slots) await(ctx context.Context, ahead int) int {
	for ctx.Err() == nil {
		s.mu.Lock()
		room := s.free + int(min(int64(ahead), s.quick.Load())) - len(s.line)
		s.mu.Unlock()
		if room > 0 {
			return room
		}
		select {
		case <-s.freed:
		case <-ctx.Done():
		}
	}
	return 0
}

// enter takes a slot and returns nil, or else joins the line.
func (s *Slots) enter() chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free > 0 {
		s.free--
		return nil
	}
	s.line = append(s.line, make(chan struct{}))
	return s.line[len(s.line)-1]
}

// wait reports whether a place in line has got its slot. If not, it has left the line.
func (s *Slots) wait(ctx context.Context, place chan struct{}, patience time.Duration) bool {
	select {
	case <-place:
		return true
	case <-time.After(patience):
		s.Took(false)
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.line, place)
	if at >= 0 {
		s.line = slices.Delete(s.line, at, at+1)
	}
	return at < 0
}
