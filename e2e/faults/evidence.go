//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/tracing"
)

// evidence is what the bus has stored, boiled down to a few words for each run.
type evidence struct {
	keys    []string
	results map[string]result
	chains  map[string]*chain
	replays map[string]replayed
	// unverified is what is wrong with the exported bundle.
	unverified error
	// ended counts the runs that have an ended result.
	ended int
}

// result is a run's latest.
type result struct {
	status   bus.Status
	revision int
	output   string
	cause    *bus.Error
	// earlier is another end that was published for the run, if there was one.
	earlier bus.Status
}

type chain struct {
	tracing.Chain
	// status is what its last record says.
	status bus.Status
	fault  error
}

func newEvidence(keys []string) *evidence {
	return &evidence{keys: keys, results: map[string]result{}, chains: map[string]*chain{}, replays: map[string]replayed{}}
}

func nameIn(subject string) string {
	key, _ := wire.KeyOf(subject)
	return key.Tokens()
}

func (e *evidence) addResult(subject string, data []byte) {
	var run bus.Run
	var output ticket
	if json.Unmarshal(data, &run) != nil {
		return // so the run has no result
	}
	_ = json.Unmarshal(run.Output, &output) // else it names no order
	name := nameIn(subject)
	known, seen := e.results[name]
	switch {
	case seen && known.status.Ended():
		if run.Status.Ended() && run.Status != known.status {
			known.earlier, known.status = known.status, run.Status
			e.results[name] = known
		}
	case run.Revision > known.revision:
		if e.results[name] = (result{status: run.Status, revision: run.Revision, output: output.Order, cause: run.Error}); run.Status.Ended() {
			e.ended++
		}
	}
}

func (e *evidence) addRecord(subject string, status bus.Status, data []byte) {
	key, _ := wire.KeyOf(subject)
	c := e.chains[key.Tokens()]
	if c == nil {
		c = &chain{Chain: tracing.Chain{Caller: key.Caller, Run: key.Run}}
		e.chains[key.Tokens()] = c
	}
	if c.fault != nil {
		return
	}
	var record tracing.Record
	if c.fault = json.Unmarshal(data, &record); c.fault == nil {
		c.Chain, c.fault = c.Follow(&record)
	}
	if c.status = status; c.fault == nil && !slices.Contains(e.keys, record.Key) {
		c.fault = fmt.Errorf("no router has the key of record %d", record.Position)
	}
}

// gather reads the results and the trace from their start. A subscriber hears a
// result before it is stored, so it gives those that were heard time to be.
func (e *evidence) gather(ctx context.Context, js jetstream.JetStream, heard int, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; wire.Sleep(ctx, time.Second) {
		err := readAll(ctx, js, prefix.Stream("RESULTS"), patience, func(msg jetstream.Msg) { e.addResult(msg.Subject(), msg.Data()) })
		if err != nil {
			return err
		}
		if e.ended >= heard || time.Now().After(deadline) {
			break
		}
	}
	return readAll(ctx, js, prefix.TraceStream(), patience, func(msg jetstream.Msg) {
		e.addRecord(msg.Subject(), bus.Status(msg.Headers().Get("Skillbus-Status")), msg.Data())
	})
}

// readAll reads what a stream holds now, unless it gives nothing for too long.
func readAll(ctx context.Context, js jetstream.JetStream, name string, patience time.Duration, each func(jetstream.Msg)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("the stream %s cannot be read to its end", name)) })
	defer watchdog.Stop()
	for {
		// Only a leader is sure to be up to date.
		stream, err := js.Stream(ctx, name)
		if err == nil && (stream.CachedInfo().Cluster == nil || stream.CachedInfo().Cluster.Leader != "") {
			last := stream.CachedInfo().State.LastSeq
			if last == 0 {
				return nil
			}
			return read(ctx, js, name, last, func(msg jetstream.Msg) { watchdog.Reset(patience); each(msg) })
		}
		if !wire.Sleep(ctx, time.Second) {
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// read gives each message of a stream once and in order, up to a sequence, or with
// zero until ctx ends.
func read(ctx context.Context, js jetstream.JetStream, stream string, last uint64, each func(jetstream.Msg)) error {
	next := uint64(1)
	// A session ends when its consumer is in doubt, and the next one goes on from there.
	session := func() (done bool) {
		bounded, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		consumer, err := js.CreateConsumer(bounded, stream, jetstream.ConsumerConfig{
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: next, AckPolicy: jetstream.AckNonePolicy,
			MemoryStorage: true, Replicas: 1, InactiveThreshold: wire.Lease,
		})
		for delivered, flowing := uint64(0), err == nil; flowing && ctx.Err() == nil; {
			batch, err := consumer.Fetch(1000, jetstream.FetchMaxWait(2*time.Second))
			if flowing = false; err != nil {
				break
			}
			for msg := range batch.Messages() {
				meta, err := msg.Metadata()
				if delivered++; err != nil || meta.Sequence.Consumer != delivered {
					return false
				}
				each(msg)
				if next, flowing = meta.Sequence.Stream+1, true; last > 0 && next > last {
					return true
				}
			}
		}
		return false
	}
	for !session() {
		if !wire.Sleep(ctx, 250*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}
