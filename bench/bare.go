package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/load"
	"github.com/skillbus/skillbus/internal/wire"
)

// Bare JetStream makes the writes of a run, and does nothing else: it parses no JSON,
// checks nothing, signs nothing, and cannot recover. It groups its writes as skillbus
// does. This file has its clients and its worker, and bare_router.go its router.

// Sizes of its messages, near those of skillbus.
const (
	bareRequestBytes = 120 // for each step
	bareRecordBytes  = 600
	bareStepBytes    = 300
	bareReportBytes  = 200
	bareResultBytes  = 300 // and as much again for each step
)

const (
	bareRequests = "bare.requests"
	bareSteps    = "bare.steps"
	bareClaim    = "bare.claim"
	bareReport   = "bare.report"
	bareReplies  = "bare.replies."
	stepStream   = "STEPS"
)

const barePatience = time.Minute

// bareHead starts each message. The rest is padding.
type bareHead struct {
	// Client and Serial are the run's id.
	Client             [8]byte
	Serial             uint64
	Step, Steps        uint8
	FanOut, SideEffect bool
}

var padding = load.Letters(64 << 10)

func (h bareHead) message(subject string, size int) *nats.Msg {
	data, _ := binary.Append(make([]byte, 0, size), binary.BigEndian, h) // its size is fixed
	return &nats.Msg{Subject: subject, Data: append(data, padding[len(data):size]...), Header: nats.Header{}}
}

func headOf(data []byte) (h bareHead) {
	_, _ = binary.Decode(data, binary.BigEndian, &h) // only this program sends them
	return h
}

// bareClient is one connection, whose requests are committed in groups.
type bareClient struct {
	name     [8]byte
	requests *wire.Writer

	mu      sync.Mutex
	serial  uint64
	waiting map[uint64]chan struct{}
}

func newBareClient(nc *nats.Conn) (*bareClient, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	c := &bareClient{name: [8]byte([]byte(rand.Text())), requests: wire.NewWriter(js, 0), waiting: map[uint64]chan struct{}{}}
	_, err = nc.Subscribe(bareReplies+string(c.name[:]), func(msg *nats.Msg) {
		serial := headOf(msg.Data).Serial
		c.mu.Lock()
		defer c.mu.Unlock()
		if ended, ok := c.waiting[serial]; ok {
			close(ended)
			delete(c.waiting, serial)
		}
	})
	return c, err
}

func (c *bareClient) ask(ctx context.Context, plan load.Plan) error {
	ended := make(chan struct{})
	c.mu.Lock()
	c.serial++
	head := bareHead{Client: c.name, Serial: c.serial, Steps: uint8(plan.Steps), FanOut: plan.FanOut, SideEffect: plan.SideEffect}
	c.waiting[c.serial] = ended
	c.mu.Unlock()
	if _, err := c.requests.Publish(ctx, head.message(bareRequests, plan.Steps*bareRequestBytes)); err != nil {
		return err
	}
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// bareWork takes steps until its connection closes.
func bareWork(ctx context.Context, js jetstream.JetStream) error {
	return consume(ctx, js, stepStream, func(msg jetstream.Msg) error {
		head := headOf(msg.Data())
		if head.SideEffect && head.Step == head.Steps-1 {
			if _, err := js.Conn().RequestMsg(head.message(bareClaim, bareReportBytes), barePatience); err != nil {
				return err
			}
		}
		if _, err := js.Conn().RequestMsg(head.message(bareReport, bareReportBytes), barePatience); err != nil {
			return err
		}
		return msg.Ack()
	})
}

// consume handles a stream's messages, all at once.
func consume(ctx context.Context, js jetstream.JetStream, stream string, handle func(jetstream.Msg) error) error {
	consumer, err := js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{Durable: "bare", AckWait: barePatience, MaxAckPending: -1})
	if err == nil {
		_, err = consumer.Consume(func(msg jetstream.Msg) { go func() { warnIfOpen(js.Conn(), handle(msg)) }() })
	}
	return err
}

func warnIfOpen(nc *nats.Conn, err error) {
	if !nc.IsClosed() {
		warn(err)
	}
}

type bare struct {
	js      jetstream.JetStream
	clients []*bareClient
}

func startBare(ctx context.Context, s *site, connections int) (system, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	p, err := s.start(s.command(ctx, self, "bare-server", s.path("data"), loopback(ports[0])))
	if err == nil {
		err = p.says(ctx, "ready")
	}
	if err != nil {
		return nil, err
	}
	b := &bare{}
	for range connections {
		nc, err := s.connect(loopback(ports[0]))
		if err != nil {
			return nil, err
		}
		client, err := newBareClient(nc)
		if err != nil {
			return nil, err
		}
		b.clients = append(b.clients, client)
	}
	nc, err := s.connect(loopback(ports[0]))
	if err != nil {
		return nil, err
	}
	if b.js, err = jetstream.New(nc); err != nil {
		return nil, err
	}
	return b, bareWork(ctx, b.js)
}

func (b *bare) prepare(_ context.Context, plan load.Plan, clients int) (load.Call, string, error) {
	ask := func(ctx context.Context, client int) error { return b.clients[client%len(b.clients)].ask(ctx, plan) }
	return ask, connections(min(clients, len(b.clients))), nil
}

func (b *bare) held(ctx context.Context) (holding, error) { return heldInStreams(ctx, b.js) }
