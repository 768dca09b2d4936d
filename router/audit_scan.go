package router

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// span is a part of a stream.
type span struct {
	stream  jetstream.Stream
	subject string
	// since may be zero. through is the last sequence.
	since   time.Time
	through uint64
}

// errEnough ends a scan early, and is no failure.
var errEnough = errors.New("the scan has read enough")

// spanOf is what a stream holds now on a subject.
func (r *Router) spanOf(ctx context.Context, name, subject string) (span, error) {
	stream, err := r.js.Stream(ctx, name)
	if err != nil {
		return span{}, err
	}
	return span{stream: stream, subject: subject, through: stream.CachedInfo().State.LastSeq}, nil
}

// scan is wire.Each for many messages: it reads through a consumer, a few megabytes ahead.
func (s span) scan(ctx context.Context, visit func(*jetstream.RawStreamMsg) error) error {
	config := jetstream.OrderedConsumerConfig{FilterSubjects: []string{s.subject}, InactiveThreshold: time.Minute, MaxResetAttempts: 5}
	if !s.since.IsZero() {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &s.since
	}
	consumer, err := s.stream.OrderedConsumer(ctx, config)
	if err != nil {
		return err
	}
	created := consumer.CachedInfo()
	defer func() { _ = s.stream.DeleteConsumer(context.WithoutCancel(ctx), created.Name) }() // else it expires
	if created.NumPending == 0 {
		return nil
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 << 20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for after := created.Delivered.Stream; after < s.through && err == nil; err = ctx.Err() {
		var stored *jetstream.RawStreamMsg
		if stored, err = s.next(ctx, messages, after); err != nil || stored == nil {
			return err
		}
		if after = stored.Sequence; after > s.through {
			return nil
		}
		if err := visit(stored); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return err
}

// next returns nil if the stream has nothing more. The consumer's own count of what is
// left is no proof of that, so whenever it has nothing at hand the stream is asked.
func (s span) next(ctx context.Context, messages jetstream.MessagesContext, after uint64) (*jetstream.RawStreamMsg, error) {
	for wait := 5 * time.Millisecond; ; wait = time.Second {
		msg, err := messages.Next(jetstream.NextMaxWait(wait))
		if err == nil {
			meta, err := msg.Metadata()
			if err != nil {
				return nil, err
			}
			return &jetstream.RawStreamMsg{Subject: msg.Subject(), Sequence: meta.Sequence.Stream, Time: meta.Timestamp, Data: msg.Data()}, nil
		}
		if !errors.Is(err, nats.ErrTimeout) {
			return nil, err
		}
		due, err := s.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(s.subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && due.Sequence > s.through {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
}
