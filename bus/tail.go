package bus

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/tracing"
)

// TailOptions choose the records that Tail gives.
type TailOptions struct {
	// Run limits them to one run, and starts from its first record.
	Run string
	// All starts from the first record. The default is to start from now.
	All bool
	// Once returns at the last stored record, and does not wait for more.
	Once bool
}

// Tail calls each with the caller's trace records, in order, until ctx ends or
// each fails. It does not verify them. With an auditor's login and no caller in
// Options, it gives the records of all callers.
func (c *Client) Tail(ctx context.Context, opts TailOptions, each func(*tracing.Record) error) error {
	return c.TailStatus(ctx, opts, func(record *tracing.Record, _ Status) error { return each(record) })
}

// TailStatus is Tail, with the status that each record left its run in.
func (c *Client) TailStatus(ctx context.Context, opts TailOptions, each func(*tracing.Record, Status) error) error {
	key := wire.Key{Caller: c.caller, Run: opts.Run}
	if c.everyone {
		key.Caller = "*"
	}
	subject := c.prefix.Trace(key)
	if opts.Run == "" {
		subject += "*"
	}
	opts.All = opts.All || opts.Run != ""
	tail := c.tailAlone
	if c.login.Role == wire.CallerRole {
		tail = c.tailInTurns
	}
	return tail(ctx, subject, opts, func(msg jetstream.Msg) error {
		var record tracing.Record
		if json.Unmarshal(msg.Data(), &record) != nil || record.Signature == "" {
			return nil // not a router's
		}
		return each(&record, Status(msg.Headers().Get(wire.StatusHeader)))
	})
}

const createConsumer = "$JS.API.CONSUMER.CREATE."

// tailAlone reads by a consumer of its own.
func (c *Client) tailAlone(ctx context.Context, subject string, opts TailOptions, each func(jetstream.Msg) error) error {
	config := jetstream.OrderedConsumerConfig{FilterSubjects: []string{subject}}
	if !opts.All {
		config.DeliverPolicy = jetstream.DeliverNewPolicy
	}
	var consumer jetstream.Consumer
	err := c.guarded(ctx, createConsumer+c.prefix.TraceStream(), nil, func(ctx context.Context) (err error) {
		consumer, err = c.js.OrderedConsumer(ctx, c.prefix.TraceStream(), config)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { // else it counts against the stream's limit for minutes
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if info := consumer.CachedInfo(); info != nil {
			_ = c.js.DeleteConsumer(ctx, c.prefix.TraceStream(), info.Name)
		}
	}()
	left := consumer.CachedInfo().NumPending
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for ; !opts.Once || left > 0; left-- {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err == nil {
			err = each(msg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tailInTurns is for a caller of least privilege. A right to pull from consumers of
// any name would reach other callers', so it has the one that bears its own name.
// Its processes take turns at that, a page at a time.
func (c *Client) tailInTurns(ctx context.Context, subject string, opts TailOptions, each func(jetstream.Msg) error) error {
	f := &follower{client: c, nudges: make(chan struct{}, 1)}
	defer f.close()
	if err := f.listen(subject); err != nil {
		return err
	}
	at := position{subject: subject, known: opts.All}
	for began := false; ; began = true {
		page, err := c.turn(ctx, &at)
		for _, msg := range page {
			if err := each(msg); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, jetstream.ErrConsumerExists):
		case err != nil && (!began || opts.Once || c.nc.IsClosed() || errors.Is(err, ErrForbidden)):
			return err
		case err != nil: // an outage
		case at.more:
			continue
		case opts.Once:
			return nil
		default:
			select {
			case <-f.nudges:
			case <-time.After(5 * pollEvery):
			case <-ctx.Done():
			}
		}
		// A nudge comes before its record is stored, and records come in bursts.
		if !wire.Sleep(ctx, pollEvery/5) {
			return ctx.Err()
		}
	}
}

// position is how far the trace has been read on a subject.
type position struct {
	subject string
	// after is a stream sequence. Until it is known, reading starts from now.
	after       uint64
	known, more bool
}

// turn creates the caller's consumer, which fails while another process has it,
// reads a page, and deletes the consumer.
func (c *Client) turn(ctx context.Context, at *position) (page []jetstream.Msg, err error) {
	const batch, pageBytes = 32, 4 << 20
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	config := jetstream.ConsumerConfig{
		Name: c.caller, FilterSubject: at.subject, DeliverPolicy: jetstream.DeliverNewPolicy, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 5 * time.Second,
		Description: NewID(), // creating the very same consumer again would succeed
	}
	if at.known {
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, at.after+1
	}
	var consumer jetstream.Consumer
	err = c.guarded(ctx, createConsumer+c.prefix.TraceStream(), nil, func(ctx context.Context) (err error) {
		consumer, err = c.js.CreateConsumer(ctx, c.prefix.TraceStream(), config)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.js.DeleteConsumer(ctx, c.prefix.TraceStream(), c.caller) }() // else it expires
	if !at.known {
		at.after, at.known = consumer.CachedInfo().Delivered.Stream, true
		return nil, nil
	}
	at.more = consumer.CachedInfo().NumPending > 0
	for size, read := 0, -1; at.more && size < pageBytes && read < len(page); {
		read = len(page)
		fetched, err := consumer.FetchNoWait(batch)
		if err != nil {
			return page, err
		}
		for msg := range fetched.Messages() {
			meta, err := msg.Metadata()
			if err != nil || meta.Sequence.Consumer != uint64(len(page)+1) {
				return page, err // one was lost, so the next turn starts from there
			}
			page, size = append(page, msg), size+len(msg.Data())
			at.after, at.more = meta.Sequence.Stream, meta.NumPending > 0
		}
		if err := fetched.Error(); err != nil {
			return page, err
		}
	}
	return page, nil
}
