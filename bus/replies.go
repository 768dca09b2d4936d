package bus

import (
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
)

// replies gives each waiting request an inbox under one subscription, which lasts
// while any waits. So a Client needs no closing.
type replies struct {
	mu      sync.Mutex
	sub     *nats.Subscription
	prefix  string
	count   uint64
	waiting map[string]chan *nats.Msg
}

func (r *replies) await(nc *nats.Conn) (inbox string, reply chan *nats.Msg, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sub == nil {
		r.prefix, r.waiting = nc.NewInbox()+".", map[string]chan *nats.Msg{}
		if r.sub, err = nc.Subscribe(r.prefix+"*", r.deliver); err != nil {
			return "", nil, err
		}
		// Each request has one reply coming, however large they are together.
		_ = r.sub.SetPendingLimits(-1, -1) // fails only on a closed connection
	}
	r.count++
	inbox, reply = r.prefix+strconv.FormatUint(r.count, 36), make(chan *nats.Msg, 1)
	r.waiting[inbox] = reply
	return inbox, reply, nil
}

func (r *replies) deliver(msg *nats.Msg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.waiting[msg.Subject] <- msg:
	default:
	}
}

func (r *replies) release(inbox string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.waiting, inbox); len(r.waiting) == 0 {
		_ = r.sub.Unsubscribe() // fails only on a closed connection
		r.sub = nil
	}
}
