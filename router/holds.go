package router

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
)

// holdFor is how long a sender's reply is kept in mind. No NATS request waits as
// long, and the Go client asks again.
const holdFor = time.Hour

// holds are the requests that this router took, and whose runs have not yet come
// to rest, which they may do on any router.
type holds struct {
	mu      sync.Mutex
	byRun   map[wire.Key]map[uint64]*hold // by the request's sequence
	expired time.Time
}

type hold struct {
	// msg is nil once it has been acked.
	msg   jetstream.Msg
	reply string
	since time.Time
}

func (h *holds) add(key wire.Key, sequence uint64, msg jetstream.Msg, reply string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byRun == nil {
		h.byRun = map[wire.Key]map[uint64]*hold{}
	}
	if h.byRun[key] == nil {
		h.byRun[key] = map[uint64]*hold{}
	}
	h.byRun[key][sequence] = &hold{msg, reply, time.Now()}
}

// drop gives up a message, but not the reply that is owed.
func (h *holds) drop(key wire.Key, sequence uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.byRun[key][sequence]; held != nil {
		if held.msg = nil; held.reply == "" {
			h.remove(key, sequence)
		}
	}
}

func (h *holds) remove(key wire.Key, sequence uint64) {
	if delete(h.byRun[key], sequence); len(h.byRun[key]) == 0 {
		delete(h.byRun, key)
	}
}

// answer gives up the replies that are owed, but not the messages.
func (h *holds) answer(key wire.Key) (replies []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, held := range h.byRun[key] {
		replies, held.reply = append(replies, held.reply), ""
	}
	return replies
}

func (h *holds) take(key wire.Key) map[uint64]*hold {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.byRun[key]
	delete(h.byRun, key)
	return held
}

func (h *holds) expire(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.expired) < time.Minute {
		return
	}
	h.expired = now
	for key, all := range h.byRun {
		for sequence, held := range all {
			if now.Sub(held.since) > holdFor {
				h.remove(key, sequence)
			}
		}
	}
}

// handBack has the held requests delivered again at once, to another router.
func (h *holds) handBack() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, all := range h.byRun {
		for _, held := range all {
			if held.msg != nil {
				_ = held.msg.Nak() // else it comes again when its ack is overdue
			}
		}
	}
	h.byRun = nil
}

// rested hears from any router that a run has ended or waits, and owes nothing.
func (r *Router) rested(msg *nats.Msg) {
	key, ok := wire.KeyOf(msg.Subject)
	if !ok {
		return
	}
	for _, held := range r.holds.take(key) {
		if held.msg != nil {
			r.finish(held.msg, nil)
		}
		r.send(&nats.Msg{Subject: held.reply, Data: msg.Data})
	}
}
