package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A lone server stages a batch in files of its own, which costs about as many
	// syncs as leastBatch messages do. It takes 1,000 messages in one at most.
	leastBatch, mostBatch = 12, 512
	// largestEntry keeps out the messages that it would not pay to write twice.
	largestEntry = 16 << 10
	// stall is how long a write that gets no answer holds up the next.
	stall = 250 * time.Millisecond
)

// Writer publishes to one stream with group commit: what has queued up during one
// write goes out as one atomic batch, which the server syncs once. A lone message
// waits for nothing. It is safe for concurrent use, and needs no closing.
type Writer struct {
	js   jetstream.JetStream
	rest time.Duration

	mu      sync.Mutex
	queue   []*write
	writing bool
}

type write struct {
	ctx  context.Context
	msg  *nats.Msg
	done chan written
}

type written struct {
	ack *jetstream.PubAck
	err error
}

// NewWriter makes a Writer that rests after each batch, and so under load makes
// fewer and larger ones.
func NewWriter(js jetstream.JetStream, rest time.Duration) *Writer {
	return &Writer{js: js, rest: rest}
}

// Publish is JetStream's PublishMsg, with any options in the message's headers.
// A message that is refused does not affect the others.
func (w *Writer) Publish(ctx context.Context, msg *nats.Msg) (ack *jetstream.PubAck, err error) {
	if len(msg.Data) > largestEntry {
		return w.js.PublishMsg(ctx, msg)
	}
	w.mu.Lock()
	if !w.writing {
		w.writing = true
		w.mu.Unlock()
		w.turn(func() { ack, err = w.js.PublishMsg(ctx, msg) })
		return ack, err
	}
	queued := &write{ctx, msg, make(chan written, 1)}
	w.queue = append(w.queue, queued)
	w.mu.Unlock()
	select {
	case outcome := <-queued.done:
		return outcome.ack, outcome.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// turn makes one write, and starts the next once that is done or has stalled.
func (w *Writer) turn(send func()) {
	stalled := time.AfterFunc(stall, w.next)
	if send(); stalled.Stop() {
		w.next()
	}
}

func (w *Writer) next() {
	w.mu.Lock()
	defer w.mu.Unlock()
	var group []*write
	for len(w.queue) > 0 && len(group) < mostBatch {
		if queued := w.queue[0]; queued.ctx.Err() == nil {
			group = append(group, queued)
		}
		w.queue[0], w.queue = nil, w.queue[1:]
	}
	if w.writing = group != nil; w.writing {
		go w.turn(func() {
			if len(group) >= leastBatch && w.together(group) {
				time.Sleep(w.rest)
			} else {
				w.singly(group)
			}
		})
	}
}

func (w *Writer) singly(group []*write) {
	var all sync.WaitGroup
	for _, each := range group {
		all.Go(func() {
			ack, err := w.js.PublishMsg(each.ctx, each.msg)
			each.done <- written{ack, err}
		})
	}
	all.Wait()
}

// together reports false if the server has stored none of the group, as when one
// compare-and-set fails. With no answer, nobody knows, and each gets the error.
func (w *Writer) together(group []*write) bool {
	var ack *jetstream.PubAck
	var err error
	id, last := rand.Text()[:6], len(group)-1
	for i := 0; i <= last && err == nil; i++ {
		msg := &nats.Msg{Subject: group[i].msg.Subject, Data: group[i].msg.Data, Header: nats.Header{
			"Nats-Batch-Id": {id}, "Nats-Batch-Sequence": {strconv.Itoa(i + 1)},
		}}
		if maps.Copy(msg.Header, group[i].msg.Header); i < last {
			err = w.js.Conn().PublishMsg(msg)
			continue
		}
		msg.Header.Set("Nats-Batch-Commit", "1")
		ack, err = w.js.PublishMsg(context.Background(), msg, jetstream.WithRetryAttempts(0))
	}
	if _, refused := errors.AsType[*jetstream.APIError](err); refused || errors.Is(err, jetstream.ErrNoStreamResponse) {
		return false
	}
	for i, each := range group {
		if err != nil {
			each.done <- written{nil, err}
		} else {
			each.done <- written{&jetstream.PubAck{Stream: ack.Stream, Sequence: ack.Sequence - uint64(last-i)}, nil}
		}
	}
	return true
}
