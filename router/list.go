package router

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
)

// listTime is how long one page may be looked for. A rare filter then gives a
// short page with a cursor.
const listTime = 2 * time.Second

// list walks the trace backwards, and meets each run at its last record. The
// cursor is the sequence to go on from.
func (r *Router) list(ctx context.Context, caller string, q bus.Query) (*bus.Page, error) {
	if q.Status != "" && q.Status != bus.AnyWaiting && !slices.Contains(bus.Statuses(), q.Status) {
		return nil, bus.ErrBadRequest.With("%.40q is not a status; they are %v", q.Status, bus.Statuses())
	}
	owner := cmp.Or(q.Caller, caller)
	if err := r.checkCaller(owner); err != nil {
		return nil, err
	}
	if q.Inbox {
		owner, q.Status = cmp.Or(q.Caller, "*"), cmp.Or(q.Status, bus.AnyWaiting)
	}
	stream, err := r.js.Stream(ctx, r.prefix.TraceStream())
	if err != nil {
		return nil, err
	}
	stored := stream.CachedInfo().State
	from := stored.LastSeq
	if q.Cursor != "" {
		cursor, err := strconv.ParseUint(q.Cursor, 10, 64)
		if err != nil {
			return nil, bus.ErrBadRequest.With("the cursor must be the next of the page before")
		}
		from = min(from, cursor)
	}

	page, seen := &bus.Page{Runs: []bus.Listing{}}, map[wire.Key]bool{}
	limit, deadline := min(cmp.Or(max(q.Limit, 0), 20), 200), time.Now().Add(listTime)
	for to, window := from, uint64(256); to >= max(stored.FirstSeq, 1); window = min(4*window, 1<<16) {
		below := to - min(to, window)
		marks, err := r.marks(ctx, owner, below+1, to)
		if err != nil {
			return nil, err
		}
		for _, m := range slices.Backward(marks) {
			if seen[m.key] {
				continue
			}
			if len(page.Runs) == limit || time.Now().After(deadline) {
				page.Next = strconv.FormatUint(m.sequence, 10)
				return page, nil
			}
			if seen[m.key] = true; !hasStatus(q.Status, m.status) {
				continue
			}
			t, err := r.with(ctx, m.key, (*turn).read)
			if err != nil && !refused(err) {
				return nil, err
			}
			// A run with a record above the cursor belongs to an earlier page.
			if err == nil && (q.Cursor == "" || t.sequence <= from) && t.matches(caller, q) {
				page.Runs = append(page.Runs, t.state.Listing())
			}
		}
		if to = below; to > 0 && time.Now().After(deadline) {
			page.Next = strconv.FormatUint(to, 10)
			break
		}
	}
	return page, nil
}

func (t *turn) matches(caller string, q bus.Query) bool {
	s, by := t.state, policy.Actor{Caller: caller, User: q.User}
	switch {
	case !hasStatus(q.Status, s.Status()), q.Conversation != "" && s.Requested.Request.Conversation != q.Conversation,
		s.Updated.Before(q.Since), !q.Until.IsZero() && !s.Updated.Before(q.Until),
		q.Skill != "" && !slices.ContainsFunc(s.Steps, func(st machine.Step) bool { return st.Pin.Skill == q.Skill }):
		return false
	case q.Inbox:
		return slices.ContainsFunc(s.OpenWaits(), func(w machine.Wait) bool {
			return t.approves(by, &w) || w.Kind == bus.Question && by.Owns(s.Owner())
		})
	case caller != t.key.Caller:
		return t.shows(by)
	}
	return q.User == "" || s.Owner().User == q.User
}

func hasStatus(wanted, status bus.Status) bool {
	return wanted == "" || wanted == status || wanted == bus.AnyWaiting && status.Waiting()
}

// mark is what a record's subject and headers say.
type mark struct {
	key      wire.Key
	sequence uint64
	status   bus.Status
}

// marks reads those of a caller's records between two sequences.
func (r *Router) marks(ctx context.Context, caller string, first, last uint64) (marks []mark, err error) {
	consumer, err := r.streams.trace.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: r.prefix.Subject("trace", caller, "*"), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: first,
		HeadersOnly: true, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: wire.CallTimeout,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.streams.trace.DeleteConsumer(ctx, consumer.CachedInfo().Name)) }()
	for left := min(consumer.CachedInfo().NumPending, last-first+1); left > 0; {
		batch, err := consumer.Fetch(int(min(left, 1024)), jetstream.FetchContext(ctx))
		if err != nil {
			return nil, err
		}
		for msg := range batch.Messages() {
			left--
			meta, err := msg.Metadata()
			if err != nil || meta.Sequence.Stream > last {
				return marks, err
			}
			if key, ok := wire.KeyOf(msg.Subject()); ok && msg.Headers().Get(statusHeader) != "" {
				marks = append(marks, mark{key, meta.Sequence.Stream, bus.Status(msg.Headers().Get(statusHeader))})
			}
		}
		if err := cmp.Or(batch.Error(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return marks, nil
}
