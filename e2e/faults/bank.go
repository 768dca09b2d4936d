//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"net"
	"net/rpc"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

type event string

const (
	// Callers write these: after a PubAck, and before a verb is sent.
	acknowledged event = "acknowledged"
	approved     event = "approved"
	denied       event = "denied"
	// stopped is a reviewer's word that an attempt which has not paid yet must not.
	stopped event = "stopped"

	// Workers cause these. turnedAway is a payment of an attempt that was stopped.
	reserved   event = "reserved"
	paid       event = "paid"
	turnedAway event = "turned away"
)

// entry is one line of the ledger.
type entry struct {
	Time    time.Time `json:"time"`
	Event   event     `json:"event"`
	Order   string    `json:"order"`
	Key     string    `json:"key,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	Version string    `json:"version,omitempty"`
}

// turnstile lets a test keep runs in one state, by locking it.
type turnstile struct {
	sync.RWMutex
	waiting atomic.Int64
}

func (t *turnstile) pass() {
	t.waiting.Add(1)
	t.RLock()
	defer t.RUnlock()
	t.waiting.Add(-1)
}

// bank is the world that steps act on. It lives in the harness, out of the reach of
// faults, and it pays as often as it is asked to: only the bus prevents a second time.
type bank struct {
	listener net.Listener
	// door is where steps come in.
	door turnstile

	mu sync.Mutex
	// ledger has each order's entries, oldest first. file is a copy for people.
	ledger map[string][]entry
	file   *os.File
}

func openBank(path string) (b *bank, err error) {
	b = &bank{ledger: map[string][]entry{}}
	if b.file, err = os.Create(path); err != nil {
		return nil, err
	}
	server := rpc.NewServer()
	b.listener, err = net.Listen("tcp", "127.0.0.1:0")
	if err = errors.Join(err, server.RegisterName("Bank", teller(b.post))); err != nil {
		return nil, errors.Join(err, b.file.Close())
	}
	go func() {
		for {
			conn, err := b.listener.Accept()
			if err != nil {
				return
			}
			go server.ServeConn(conn)
		}
	}()
	return b, nil
}

// Posting is an entry by a name that net/rpc takes.
type Posting entry

type teller func(entry) bool

// Post is what workers call.
func (t teller) Post(p Posting, taken *bool) error {
	*taken = t(entry(p))
	return nil
}

func (b *bank) post(e entry) (taken bool) {
	b.door.pass()
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Event == paid && slices.ContainsFunc(b.ledger[e.Order], func(s entry) bool { return s.Event == stopped && s.Attempt == e.Attempt }) {
		e.Event = turnedAway
	}
	b.write(e)
	return e.Event != turnedAway
}

func (b *bank) note(what event, order string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.write(entry{Event: what, Order: order})
}

// review reports whether an order was paid. If not, it stops the attempt: a worker
// that is only paused could otherwise still pay, after a person has said to retry.
func (b *bank) review(order string, attempt int) (wasPaid bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.ContainsFunc(b.ledger[order], func(e entry) bool { return e.Event == paid }) {
		return true
	}
	b.write(entry{Event: stopped, Order: order, Attempt: attempt})
	return false
}

// write is called with the lock held.
func (b *bank) write(e entry) {
	e.Time = time.Now()
	b.ledger[e.Order] = append(b.ledger[e.Order], e)
	_ = json.NewEncoder(b.file).Encode(e) // the verdict does not rest on the copy
}

func (b *bank) close() { _, _ = b.listener.Close(), b.file.Close() }
