package router

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
)

const (
	requestStream = "REQUESTS"
	inputStream   = "INPUTS"
	thinkStream   = "THINK"
	consumerName  = "routers"

	// youth is how long a request's own message keeps its run alive. Then it is
	// delivered again, and the run gets a timer. Most runs end before, and so
	// never pay for one.
	youth = 5 * time.Second
)

// streams are those that a router reads or trims.
type streams struct{ requests, trace, inputs, turns, think, values, cache jetstream.Stream }

// internal is a subject that only routers use.
func (r *Router) internal(tokens ...string) string {
	return r.prefix.Subject(append([]string{"internal"}, tokens...)...)
}

func (r *Router) ensureStreams(ctx context.Context) (s streams, err error) {
	p := r.prefix
	if s.trace, err = r.ensure(ctx, wire.Log(p.TraceStream(), p.Subject("trace", "*", "*"))); err != nil {
		return s, err
	}
	results := wire.Log(p.Stream("RESULTS"), p.Subject("results", "*", "*"))
	results.Duplicates = 30 * time.Second // only routers write here
	if _, err = r.ensure(ctx, results); err != nil {
		return s, err
	}

	requests := wire.Log(p.Stream(requestStream), p.Subject("requests"), p.Subject("requests", "*"))
	if s.trace.CachedInfo().State.LastSeq > 0 {
		// If the stream has to be made anew, its sequences must not name old runs.
		requests.FirstSeq = uint64(time.Now().UnixMicro())
	}
	if s.requests, err = r.ensure(ctx, requests, wire.Consumer(consumerName, "", youth)); err != nil {
		return s, err
	}

	// Unlike a log's, a work queue's acks survive a crash, so no verb acts twice.
	inputs := wire.Log(p.Stream(inputStream), r.internal("inputs", "*"), r.internal("timers", "*", "*"))
	inputs.Retention, inputs.Discard, inputs.AllowMsgSchedules = jetstream.WorkQueuePolicy, jetstream.DiscardOld, true
	if s.inputs, err = r.ensure(ctx, inputs, wire.Consumer(consumerName, r.internal("inputs", "*"), youth)); err != nil {
		return s, err
	}

	turns := wire.Log(p.Stream("TURNS"), r.internal("turns", "*", "*"))
	turns.MaxMsgsPerSubject = keptTurns
	if s.turns, err = r.ensure(ctx, turns); err != nil {
		return s, err
	}

	if s.values, err = r.ensure(ctx, wire.Log(p.Stream("VALUES"), r.internal("values", "*", "*", "*", "*"))); err != nil {
		return s, err
	}
	if s.cache, err = r.ensure(ctx, r.cacheStream()); err != nil {
		return s, err
	}

	think := wire.WorkQueue(p.Stream(thinkStream), r.internal("think"), r.internal("swept"))
	s.think, err = r.ensure(ctx, think, wire.Consumer(consumerName, r.internal("think"), wire.Lease))
	return s, err
}

// ensureQueue creates a namespace's stream and one of its queues.
func (r *Router) ensureQueue(ctx context.Context, namespace, queue string) error {
	config := wire.WorkQueue(r.prefix.QueueStream(namespace), r.prefix.Queue(namespace, "*"))
	_, err := r.ensure(ctx, config, wire.Consumer(queue, r.prefix.Queue(namespace, queue), wire.Lease))
	return err
}

// ensure creates what is missing, and leaves alone what an operator has tuned.
func (r *Router) ensure(ctx context.Context, config jetstream.StreamConfig, consumers ...jetstream.ConsumerConfig) (jetstream.Stream, error) {
	config.Replicas = r.Replicas
	stream, err := r.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if stream, err = r.js.CreateStream(ctx, config); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = r.js.Stream(ctx, config.Name)
		}
	}
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, nats.ErrNoResponders) {
		return nil, errors.New("the NATS server has no JetStream; start it with -js")
	}
	if err != nil {
		return nil, fmt.Errorf("create the stream %s: %w", config.Name, err)
	}
	for _, consumer := range consumers {
		if _, err := stream.CreateConsumer(ctx, consumer); err != nil && !errors.Is(err, jetstream.ErrConsumerExists) {
			return nil, fmt.Errorf("create the consumer %s of %s: %w", consumer.Durable, config.Name, err)
		}
	}
	return stream, nil
}
