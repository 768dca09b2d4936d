package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/tracing"
)

// The signed record of a removal is stored before anything is deleted. A caller's removals
// are appended by compare-and-set, each only once the one before is carried out. So only
// the last can be unfinished, any router can finish it, and no run is listed twice.

// runsPerRemoval keeps a removal short.
const runsPerRemoval = 256

func (r *Router) removalSubject(caller string) string { return r.internal("removals", caller) }

// removal is a stored one.
type removal struct {
	tracing.Removal
	record tracing.Record
}

// removalOf is nil for a message that no router signed.
func (r *Router) removalOf(ctx context.Context, msg *jetstream.RawStreamMsg) (*removal, error) {
	var m removal
	if json.Unmarshal(msg.Data, &m.record) != nil || msg.Subject != r.removalSubject(m.record.Caller) || m.record.Run != "" ||
		!m.record.Signed() || json.Unmarshal(m.record.Body, &m.Removal) != nil {
		return nil, nil
	}
	if trusted, err := r.registry.Trusts(ctx, m.record.Key); !trusted {
		return nil, err
	}
	return &m, nil
}

// lastRemoval returns a caller's, if it has one, and the last sequence on their subject.
func (r *Router) lastRemoval(ctx context.Context, caller string) (last *removal, sequence uint64, err error) {
	msg, err := r.removals.GetLastMsgForSubject(ctx, r.removalSubject(caller))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	if last, err = r.removalOf(ctx, msg); last == nil && err == nil {
		err = fmt.Errorf("message %d of the stream of removals is not one that a router signed; an admin must delete it", msg.Sequence)
	}
	return last, msg.Sequence, err
}

// finishRemovals carries out the last removal of each caller.
func (r *Router) finishRemovals(ctx context.Context) error {
	stream, err := r.js.Stream(ctx, r.prefix.Stream("REMOVALS"))
	if err != nil || stream.CachedInfo().State.Msgs == 0 {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(r.removalSubject("*")))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		key, _ := wire.KeyOf(subject) // its last token is the caller
		last, _, failure := r.lastRemoval(ctx, key.Run)
		if last != nil {
			failure = r.carryOut(ctx, &last.Removal, nil)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// beingRemoved reports whether that is why a run's first records were missing.
func (r *Router) beingRemoved(ctx context.Context, t *traced) (bool, error) {
	last, _, err := r.lastRemoval(ctx, t.Caller)
	if err != nil || last != nil && slices.ContainsFunc(last.Runs, func(run tracing.Removed) bool { return run.Sequence == t.last().sequence }) {
		return true, err
	}
	there, err := r.stillThere(ctx, t)
	return !there, err
}

func (r *Router) stillThere(ctx context.Context, t *traced) (bool, error) {
	_, err := r.streams.trace.GetMsg(ctx, t.last().sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	}
	return err == nil, err
}

// remover removes ended runs for one cause, and counts them.
type remover struct {
	*Router
	ctx   context.Context
	cause tracing.Cause
	note  string
	// patience is how long to wait for a run's request to be acked.
	patience      time.Duration
	runs, records int
	// finished is the sequence of the last removal that this has carried out.
	finished uint64
}

func (rm *remover) count(t *traced) { rm.runs, rm.records = rm.runs+1, rm.records+len(t.entries) }

// remove returns the runs that it left, since a request for each may yet be delivered.
// With the run gone, that would begin it again.
func (rm *remover) remove(runs []*traced) (left []*traced, err error) {
	byCaller := map[string][]*traced{}
	for _, t := range runs {
		byCaller[t.Caller] = append(byCaller[t.Caller], t)
	}
	for caller, runs := range byCaller {
		waiting, err := rm.dropRequests(caller, runs)
		for giveUp := time.Now().Add(rm.patience); len(waiting) > 0 && err == nil && time.Now().Before(giveUp) && wire.Sleep(rm.ctx, rm.patience/30); {
			waiting, err = rm.dropRequests(caller, runs)
		}
		if err != nil {
			return left, err
		}
		var free []*traced
		for _, t := range runs {
			if waiting[t.Run] {
				left = append(left, t)
			} else {
				free = append(free, t)
			}
		}
		for batch := range slices.Chunk(free, runsPerRemoval) {
			for err = rm.removeBatch(caller, batch); wire.IsConflict(err) && wire.Sleep(rm.ctx, 10*time.Millisecond); {
				err = rm.removeBatch(caller, batch)
			}
			if err != nil {
				return left, err
			}
		}
	}
	return left, nil
}

// dropRequests deletes those for the runs that are acked and not yet trimmed, since a broker
// that crashes can forget an ack. It returns the ids of the runs that have others.
func (rm *remover) dropRequests(caller string, runs []*traced) (waiting map[string]bool, err error) {
	span, err := rm.spanOf(rm.ctx, rm.prefix.Stream(requestStream), "")
	if err != nil || span.stream.CachedInfo().State.Msgs == 0 {
		return nil, err
	}
	var acked uint64
	if lane, err := span.stream.Consumer(rm.ctx, laneName(caller)); err == nil {
		acked = lane.CachedInfo().AckFloor.Stream
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	byID := map[string]*traced{}
	for _, t := range runs {
		byID[t.Run] = t
	}
	// In a folder that is open only for reading, no router can have a request in hand.
	idle := rm.Alone && !rm.serving.Load()
	waiting = map[string]bool{}
	for _, span.subject = range rm.requestsOf(caller) {
		err = errors.Join(err, span.scan(rm.ctx, func(msg *jetstream.RawStreamMsg) error {
			req, _ := bus.ParseRequest(msg.Data)
			for _, id := range []string{req.ID, wire.GeneratedID(msg.Sequence)} {
				switch t := byID[id]; {
				case t == nil:
				case msg.Sequence <= acked, idle && msg.Sequence == t.state.Requested.Sequence:
					return deleteMsg(rm.ctx, span.stream, msg.Sequence, rm.cause)
				default:
					waiting[id] = true
				}
			}
			return nil
		}))
	}
	return waiting, err
}

func (rm *remover) removeBatch(caller string, runs []*traced) error {
	last, sequence, err := rm.lastRemoval(rm.ctx, caller)
	if err != nil {
		return err
	}
	chain := tracing.Chain{Caller: caller}
	if last != nil {
		chain.Length, chain.Head = last.record.Position, last.record.Hash()
	}
	if last != nil && sequence != rm.finished {
		if err := rm.carryOut(rm.ctx, &last.Removal, nil); err != nil {
			return err
		}
	}
	next, listed := tracing.Removal{Cause: rm.cause, Note: rm.note}, map[uint64]*traced{}
	for _, t := range runs {
		if there, err := rm.stillThere(rm.ctx, t); err != nil {
			return err
		} else if !there { // another router was first
			continue
		}
		if began := t.state.Created; next.Runs == nil || began.Before(next.First) {
			next.First = began
		}
		if began := t.state.Created; began.After(next.Last) {
			next.Last = began
		}
		end := t.last()
		next.Runs, listed[end.sequence] = append(next.Runs, tracing.Removed{Seal: end.Seal(), Records: len(t.entries), Sequence: end.sequence}), t
	}
	if next.Runs == nil {
		return nil
	}
	record, _ := chain.Append(rm.Signer, time.Now(), jsonx.Must(next))
	ack, err := rm.js.Publish(rm.ctx, rm.removalSubject(caller), jsonx.Must(record), jetstream.WithExpectLastSequencePerSubject(sequence))
	if err != nil {
		return fmt.Errorf("record a removal: %w", err)
	}
	if err := rm.carryOut(rm.ctx, &next, listed); err != nil {
		return err
	}
	for _, t := range listed {
		rm.count(t)
	}
	rm.finished = ack.Sequence
	return nil
}
