package router

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// refill queues a run's work again, once for each time that the broker has lost its
// queues since the run was requested. The sweep of recoverQueues finds runs by
// their timers, so it misses one whose timer has just fired or is only now being
// set. This comes after the timer is stored, so that one of the two sees each loss.
func (t *turn) refill() error {
	if !t.armed || !t.state.Busy() {
		return nil
	}
	swept, err := t.lastOn(t.streams.think, t.internal("swept"))
	if err != nil || swept != nil && swept.Time.Before(t.state.Requested.Time) {
		return err
	}
	if swept == nil { // a sweep is due, and may have got past this run
		return t.requeueAll()
	}
	// The note spares a long queue a copy of each step at each look. Losing it costs one copy.
	subject, sweep := t.internal("cache", "refilled", jsonx.Digest(t.key)), swept.Time.UTC().Format(time.RFC3339Nano)
	if note, err := t.lastOn(t.streams.cache, subject); err != nil || note != nil && string(note.Data) == sweep {
		return err
	}
	if err := t.requeueAll(); err != nil {
		return err
	}
	if _, err := t.js.Publish(t.ctx, subject, []byte(sweep), jetstream.WithRetryAttempts(0)); err != nil {
		t.Log.Warn("could not note that a run's work is queued", "run", t.key.Run, "cause", err)
	}
	return nil
}

func (t *turn) requeueAll() error {
	for _, effect := range t.state.Pending(0) {
		if err := t.queue(effect); err != nil {
			return fmt.Errorf("queue work again: %w", err)
		}
	}
	return nil
}

// lastOn reads a stream in memory. It returns nil if the message, or the stream, is not there.
func (t *turn) lastOn(stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	msg, err := stream.GetLastMsgForSubject(t.ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	return msg, err
}
