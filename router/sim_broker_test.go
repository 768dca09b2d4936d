package router

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
)

// This file is the little of JetStream that the loop uses, in memory. Routers
// create the streams, so their real settings hold. The fakes embed nil interfaces:
// a call that is not modelled panics, and fails the schedule.

type simStream struct {
	config    jetstream.StreamConfig
	consumers []jetstream.ConsumerConfig
	messages  []*simMessage
	last      uint64
	ids       map[string]time.Time
}

type simMessage struct {
	jetstream.RawStreamMsg
	stream     *simStream
	consumer   *jetstream.ConsumerConfig
	deliveries uint64
	acked      bool
	// next is its delivery, or the firing of a schedule.
	next *simEvent
}

func subjectMatches(pattern, subject string) bool {
	for {
		literal, rest, wild := strings.Cut(pattern, "*")
		if !wild {
			return pattern == subject
		}
		if !strings.HasPrefix(subject, literal) {
			return false
		}
		pattern, subject = rest, subject[len(literal):]
		subject = subject[strings.IndexByte(subject+".", '.'):]
	}
}

func anyMatches(patterns []string, subject string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return subjectMatches(pattern, subject) })
}

func (w *simWorld) stream(name string) *simStream {
	for _, s := range w.streams {
		if s.config.Name == name {
			return s
		}
	}
	return nil
}

func (s *simStream) lastOn(subject string) *simMessage {
	for _, m := range slices.Backward(s.messages) {
		if m.Subject == subject {
			return m
		}
	}
	return nil
}

func (s *simStream) remove(gone func(*simMessage) bool) {
	s.messages = slices.DeleteFunc(s.messages, func(m *simMessage) bool {
		if !gone(m) {
			return false
		}
		m.acked = true
		m.next.cancel()
		return true
	})
}

// store is a publish. expected is the subject's last sequence, for a compare-and-set.
func (w *simWorld) store(msg *nats.Msg, id string, expected *uint64) (*jetstream.PubAck, error) {
	i := slices.IndexFunc(w.streams, func(s *simStream) bool { return anyMatches(s.config.Subjects, msg.Subject) })
	if i < 0 {
		return nil, jetstream.ErrNoStreamResponse
	}
	s, now := w.streams[i], time.Now()
	if last := s.lastOn(msg.Subject); expected != nil && w.bug != bugNoCompare && (last == nil && *expected != 0 || last != nil && last.Sequence != *expected) {
		return nil, &jetstream.APIError{Code: 400, ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence, Description: "wrong last sequence"}
	}
	if id != "" {
		if seen, ok := s.ids[id]; ok && now.Sub(seen) < s.config.Duplicates {
			return &jetstream.PubAck{Duplicate: true}, nil
		}
		s.ids[id] = now
	}
	at, scheduled := strings.CutPrefix(msg.Header.Get(jetstream.ScheduleHeader), "@at ")
	if scheduled || s.config.MaxMsgsPerSubject == 1 {
		s.remove(func(m *simMessage) bool { return m.Subject == msg.Subject })
	}
	s.last++
	m := &simMessage{stream: s, RawStreamMsg: jetstream.RawStreamMsg{Subject: msg.Subject, Sequence: s.last, Header: msg.Header, Data: msg.Data, Time: now}}
	s.messages = append(s.messages, m)
	switch {
	case scheduled:
		m.next = w.after(time.Until(simMust(time.Parse(time.RFC3339Nano, at))), func() {
			w.tell("the timer %s fires", m.Data)
			s.remove(func(other *simMessage) bool { return other == m })
			simMust(w.store(&nats.Msg{Subject: m.Header.Get(jetstream.ScheduleTargetHeader), Data: m.Data}, "", nil))
		})
		m.next.timer = true
	case s.config.Name == simPrefix.Stream("RESULTS"):
		w.hearResult(m.Data)
	default:
		w.offer(m)
	}
	return &jetstream.PubAck{Sequence: m.Sequence}, nil
}

// offer hands a message to its consumer, if it has one.
func (w *simWorld) offer(m *simMessage) {
	if i := slices.IndexFunc(m.stream.consumers, func(c jetstream.ConsumerConfig) bool { return anyMatches(c.FilterSubjects, m.Subject) }); i >= 0 {
		m.consumer = &m.stream.consumers[i]
		w.deliverAfter(m, 0)
	}
}

func (w *simWorld) deliverAfter(m *simMessage, delay time.Duration) {
	switch m.next.cancel(); {
	case m.acked:
	case m.stream.config.Name == simPrefix.QueueStream(simNamespace):
		m.next = w.after(delay, func() { w.deliverStep(m) })
	default:
		m.next = w.onRouter(delay, func(r *simRouter) { r.take(m) })
	}
}

func (w *simWorld) ack(m *simMessage) {
	m.acked = true
	if m.next.cancel(); m.stream.config.Retention == jetstream.WorkQueuePolicy {
		m.stream.remove(func(other *simMessage) bool { return other == m })
	}
}

// restartBroker empties the streams in memory. A lone server forgets them
// altogether, and a cluster makes them anew. A log may forget its acks.
func (w *simWorld) restartBroker() {
	forgets := w.chance(50)
	w.tell("FAULT the broker restarts; it forgets its memory streams: %t", forgets)
	w.restarts++
	w.streams = slices.DeleteFunc(w.streams, func(s *simStream) bool {
		if s.config.Storage == jetstream.MemoryStorage {
			s.remove(func(*simMessage) bool { return true })
			s.last, s.ids = 0, map[string]time.Time{}
			return forgets
		}
		for _, m := range s.messages {
			if m.acked && w.chance(20) {
				m.acked = false
				w.deliverAfter(m, w.delay())
			}
		}
		return false
	})
	w.recoverSoon()
}

// simLink is one router process's connection.
type simLink struct {
	jetstream.JetStream
	w    *simWorld
	r    *simRouter
	dead bool
}

var errSimTimeout = errors.New("timeout")

// call is the point at which faults are injected.
func (l *simLink) call(what, subject string, do func() error) (err error) {
	w := l.w
	if !l.dead && l.r.busy {
		l.r.giveWay()
	}
	if l.dead {
		return nats.ErrConnectionClosed
	}
	fate := "ok"
	if l.r.busy && w.fault() {
		fate = simPick(w, "FAULT fails", "FAULT reply lost", "FAULT dies before", "FAULT dies after")
	}
	if fate != "FAULT fails" && fate != "FAULT dies before" {
		err = do()
	}
	if w.telling && l.r.busy {
		outcome := fate
		if refusal, ok := errors.AsType[jetstream.JetStreamError](err); ok {
			outcome += ", " + cmp.Or(refusal.APIError(), &jetstream.APIError{Description: err.Error()}).Description
		}
		w.tell("  %s %s %s: %s", l.r.name, what, strings.Replace(subject, "internal."+l.r.token+".", "", 1), outcome)
	}
	if strings.HasPrefix(fate, "FAULT dies") {
		l.r.die()
	}
	if fate != "ok" {
		return errSimTimeout
	}
	return err
}

// simOptions applies a client's options, whose struct is not exported.
func simOptions[O ~func(*T) error, T any](opts []O) reflect.Value {
	var applied T
	for _, opt := range opts {
		_ = opt(&applied) // they only set fields
	}
	return reflect.ValueOf(&applied).Elem()
}

func (l *simLink) Publish(ctx context.Context, subject string, data []byte, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return l.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: data}, opts...)
}

func (l *simLink) PublishMsg(_ context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (ack *jetstream.PubAck, err error) {
	options, w := simOptions(opts), l.w
	id, expected := msg.Header.Get(jetstream.MsgIDHeader), (*uint64)(nil)
	if field := options.FieldByName("lastSubjectSeq"); !field.IsNil() {
		expected = new(field.Elem().Uint())
	} else if text := msg.Header.Get(jetstream.ExpectedLastSubjSeqHeader); text != "" {
		expected = new(simMust(strconv.ParseUint(text, 10, 64)))
	}
	if w.bug == bugNoRedo && id != "" && !l.r.appended || w.bug == bugStaleCache && expected == nil && strings.HasSuffix(msg.Subject, ".changed") {
		return &jetstream.PubAck{}, nil
	}
	err = l.call("publishes", msg.Subject, func() error {
		if ack, err = w.store(msg, id, expected); err == nil && strings.HasPrefix(msg.Subject, "agent.trace.") {
			l.r.appended = true
			w.tellRecord(msg.Data)
		}
		return err
	})
	return ack, err
}

// simWriter writes each message alone. To the loop, a batch is the same: each of its
// messages is stored, refused, or has an unknown fate.
type simWriter struct{ link *simLink }

func (w simWriter) Publish(ctx context.Context, msg *nats.Msg) (*jetstream.PubAck, error) {
	return w.link.PublishMsg(ctx, msg)
}

func (l *simLink) Stream(_ context.Context, name string) (jetstream.Stream, error) {
	handle := &simHandle{link: l, name: name}
	return handle, handle.call("finds", name, func(s *simStream) error {
		handle.config = &s.config
		return nil
	})
}

func (l *simLink) CreateStream(_ context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return &simHandle{link: l, name: config.Name, config: &config}, l.call("creates", config.Name, func() error {
		if l.w.stream(config.Name) == nil {
			l.w.streams = append(l.w.streams, &simStream{config: config, ids: map[string]time.Time{}})
		}
		return nil
	})
}

type simHandle struct {
	jetstream.Stream
	link   *simLink
	name   string
	config *jetstream.StreamConfig
}

func (h *simHandle) call(what, subject string, do func(*simStream) error) error {
	return h.link.call(what, subject, func() error {
		if s := h.link.w.stream(h.name); s != nil {
			return do(s)
		}
		return jetstream.ErrStreamNotFound
	})
}

func (h *simHandle) CachedInfo() *jetstream.StreamInfo {
	return &jetstream.StreamInfo{Config: *h.config}
}

func (h *simHandle) CreateConsumer(_ context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return nil, h.call("creates the consumer", config.Durable, func(s *simStream) error {
		if slices.ContainsFunc(s.consumers, func(c jetstream.ConsumerConfig) bool { return c.Durable == config.Durable }) {
			return jetstream.ErrConsumerExists
		}
		s.consumers = append(s.consumers, config)
		for _, m := range s.messages {
			if m.consumer == nil && m.next == nil {
				h.link.w.offer(m)
			}
		}
		return nil
	})
}

func (h *simHandle) find(subject string, look func(*simStream) *simMessage) (*jetstream.RawStreamMsg, error) {
	var found *simMessage
	err := h.call("reads", subject, func(s *simStream) error {
		if found = look(s); found == nil {
			return jetstream.ErrMsgNotFound
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &found.RawStreamMsg, nil
}

func (h *simHandle) GetMsg(_ context.Context, from uint64, opts ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	subject := simOptions(opts).FieldByName("NextFor").String()
	return h.find(subject, func(s *simStream) *simMessage {
		for _, m := range s.messages {
			if m.Sequence >= from && subjectMatches(subject, m.Subject) {
				return m
			}
		}
		return nil
	})
}

func (h *simHandle) GetLastMsgForSubject(_ context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return h.find(subject, func(s *simStream) *simMessage { return s.lastOn(subject) })
}

func (h *simHandle) Purge(_ context.Context, opts ...jetstream.StreamPurgeOpt) error {
	subject := simOptions(opts).FieldByName("Subject").String()
	return h.call("purges", subject, func(s *simStream) error {
		s.remove(func(m *simMessage) bool { return m.Subject == subject })
		return nil
	})
}

// simDelivery is a message in a router's hands.
type simDelivery struct {
	jetstream.Msg
	m     *simMessage
	link  *simLink
	count uint64
}

func (d *simDelivery) Subject() string      { return d.m.Subject }
func (d *simDelivery) Data() []byte         { return d.m.Data }
func (d *simDelivery) Headers() nats.Header { return d.m.Header }

func (d *simDelivery) Metadata() (*jetstream.MsgMetadata, error) {
	return &jetstream.MsgMetadata{Sequence: jetstream.SequencePair{Stream: d.m.Sequence}, NumDelivered: d.count, Timestamp: d.m.Time}, nil
}

func (d *simDelivery) Ack() error {
	return d.link.cast("acks", d.m.Subject, func() { d.link.w.ack(d.m) })
}

func (d *simDelivery) NakWithDelay(delay time.Duration) error {
	return d.link.cast("naks", d.m.Subject, func() { d.link.w.deliverAfter(d.m, delay) })
}

// cast sends what has no reply, so that its sender never learns of a loss.
func (l *simLink) cast(what, subject string, do func()) error {
	_ = l.call(what, subject, func() error {
		do()
		return nil
	})
	return nil
}

// simConn is the link's side that is core NATS.
type simConn struct {
	conn
	link *simLink
}

func (c simConn) IsConnected() bool      { return true }
func (c simConn) Stats() nats.Statistics { return nats.Statistics{Reconnects: c.link.w.restarts} }

func (c simConn) Publish(subject string, data []byte) error {
	return c.PublishMsg(&nats.Msg{Subject: subject, Data: data})
}

func (c simConn) PublishMsg(msg *nats.Msg) error {
	w := c.link.w
	return c.link.cast("sends", msg.Subject, func() {
		if hear := w.inboxes[msg.Subject]; hear != nil {
			w.after(w.lag(), func() { hear(msg) })
		} else if strings.Contains(msg.Subject, ".rested.") {
			for _, r := range w.routers {
				w.after(w.lag(), func() { r.aside(func() { r.rested(msg) }) })
			}
		}
	})
}

// simBucket stands for the registry's bucket. It takes every write, and meets no faults.
type simBucket struct {
	jetstream.KeyValue
	jetstream.KeyWatcher
}

type simBuckets struct{ jetstream.JetStream }

func (simBuckets) KeyValue(context.Context, string) (jetstream.KeyValue, error) {
	return simBucket{}, nil
}

func (simBuckets) Stream(context.Context, string) (jetstream.Stream, error) {
	return &simHandle{config: &jetstream.StreamConfig{}}, nil
}

func (simBucket) Bucket() string { return wire.DefaultCaller }

func (simBucket) Update(context.Context, string, []byte, uint64) (uint64, error) { return 1, nil }

func (b simBucket) WatchAll(context.Context, ...jetstream.WatchOpt) (jetstream.KeyWatcher, error) {
	return b, nil
}

func (simBucket) Updates() <-chan jetstream.KeyValueEntry {
	none := make(chan jetstream.KeyValueEntry)
	close(none)
	return none
}
