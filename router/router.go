// Package router is the loop around the machine: it takes inputs from NATS,
// appends one trace record for each transition, and performs what is pending.
// A router holds only caches, so any number can run and any can be killed.
//
// One rule keeps every run moving: until it ends, a run has either an input that
// is not yet acked, or a stored timer. An input is acked only once the effects
// of its transition are performed.
package router

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/maypok86/otter/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/internal/registry"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/tracing"
)

// Options configure a Router. Only Signer is required.
type Options struct {
	// Signer signs this router's records.
	Signer *tracing.Signer
	// Prefix is the first token of the bus's subjects. The default is "agent".
	Prefix string
	// Replicas is for the streams that this router creates. The default is 1.
	Replicas int
	Policy   policy.Policy
	// Decider defaults to decide.Local.
	Decider decide.Decider
	// Prefilter defaults to one on keywords alone. The caller closes its own.
	Prefilter *prefilter.Prefilter
	// Thoughts is how many calls of the decider run at once. The default is 16.
	Thoughts int
	// Timezone is for requests that name none. The default is the local one.
	Timezone *time.Location
	// Alone says that all workers are in this process, so that the router need
	// not wait to hear from others after it starts.
	Alone bool
	// Storage defaults to the limit of the NATS account, if it has one.
	Storage Storage
	// Retention is how long a run is kept after it has ended. The default is for ever.
	Retention time.Duration
	// Log defaults to slog.Default.
	Log *slog.Logger
	// Metrics, if set, gets the router's collectors.
	Metrics prometheus.Registerer
}

// Router is one of any number that serve a bus.
type Router struct {
	Options
	nc       conn
	notary   notary
	js       jetstream.JetStream
	prefix   wire.Prefix
	token    string // of the internal subjects
	streams  streams
	gate     gate
	registry *registry.Registry
	policy   string // the digest
	runs     *otter.Cache[wire.Key, *run]
	values   *otter.Cache[valueKey, json.RawMessage]
	holds    holds
	cacheUse cacheUse
	hearing  hearing
	index    index
	metrics  *metrics
	service  service
	audits   audits
	// removals is the stream of the records which say that runs were removed.
	removals jetstream.Stream
	// sweptAt is the time of the last marker that recoverQueues has seen.
	sweptAt time.Time
	// registered is when a worker last offered skills, in Unix nanoseconds.
	registered atomic.Int64
	// serving says that Serve has been called.
	serving atomic.Bool
}

// Start creates what is missing of the bus's streams, and answers workers and
// callers until Close. It takes no requests and fires no timers until Serve.
func Start(ctx context.Context, nc *nats.Conn, opts Options) (*Router, error) {
	prefix, err := wire.ParsePrefix(opts.Prefix)
	if err = cmp.Or(err, opts.Policy.Check(), CheckServer(nc)); err != nil {
		return nil, err
	}
	if opts.Signer == nil {
		return nil, errors.New("a router needs a signer")
	}
	opts.Log, opts.Timezone = cmp.Or(opts.Log, slog.Default()), cmp.Or(opts.Timezone, time.Local)
	opts.Thoughts, opts.Decider = cmp.Or(opts.Thoughts, 16), cmp.Or[decide.Decider](opts.Decider, decide.Local{})
	if opts.Prefilter == nil {
		opts.Prefilter = prefilter.New(prefilter.Options{})
	}
	r := &Router{Options: opts, nc: nc, notary: signing{opts.Signer}, prefix: prefix, runs: newRunCache(), values: newValueCache()}
	r.audits.open()
	if r.js, err = jetstream.New(nc); err != nil {
		return nil, err
	}
	if r.Storage == nil {
		r.Storage = r.accountStorage
	}
	err = r.patiently(ctx, func(ctx context.Context) (err error) {
		if r.streams, err = r.ensureStreams(ctx); err == nil {
			r.removals, err = r.ensure(ctx, wire.Log(prefix.Stream("REMOVALS"), r.removalSubject("*")))
		}
		if err == nil {
			r.registry, err = registry.Open(ctx, r.js, prefix.Stream("REGISTRY"), r.token, opts.Replicas)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.metrics = newMetrics(opts.Metrics, r.registry)
	if opts.Metrics != nil {
		opts.Metrics.MustRegister(gauges{r})
	}
	r.hearing.since, r.hearing.reconnects = time.Now(), nc.Stats().Reconnects
	err = r.patiently(ctx, func(ctx context.Context) (err error) {
		if r.policy, err = r.registry.Introduce(ctx, opts.Signer.Public(), &opts.Policy); err == nil {
			err = r.tendGate(ctx)
		}
		return err
	})
	if err == nil {
		err = r.listenToAuditors()
	}
	if err == nil {
		err = r.listen()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// patiently repeats a part of the start while the broker is in passing trouble. A
// cluster that is forming or electing a leader leaves calls unanswered, so ctx is
// to have no deadline, which would replace the short one of each call.
func (r *Router) patiently(ctx context.Context, part func(context.Context) error) error {
	for giveUp := time.Now().Add(3 * time.Minute); ; {
		err := part(ctx)
		// A stream that another router is creating has its name before it can be found.
		unborn := errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, nats.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketExists)
		if !unborn && !wire.Passing(err) || ctx.Err() != nil || time.Now().After(giveUp) {
			return err
		}
		r.Log.Warn("waiting for JetStream", "cause", err)
		wire.Sleep(ctx, time.Second)
	}
}

// CheckServer says why a NATS server cannot carry a bus, if it cannot.
func CheckServer(nc *nats.Conn) error {
	if version, err := semver.NewVersion(nc.ConnectedServerVersion()); err == nil && version.LessThan(semver.MustParse("2.12.0-0")) {
		return fmt.Errorf("the NATS server is version %s; skillbus needs 2.12 or later", version)
	}
	if nc.MaxPayload() < wire.MaxMessageBytes {
		return fmt.Errorf("the NATS server's max_payload is %d; skillbus needs the default of 1 MiB or more", nc.MaxPayload())
	}
	return nil
}

// Serve takes requests, verbs and timers until ctx ends, then finishes those in hand.
func (r *Router) Serve(ctx context.Context) {
	r.serving.Store(true)
	var loops sync.WaitGroup
	loops.Go(func() { r.keepIndexed(ctx) })
	r.awaitWorkers(ctx)
	for _, p := range r.pullers(ctx) {
		loops.Go(func() { p.Run(ctx, r.js) })
	}
	loops.Go(func() { r.maintain(ctx) })
	loops.Wait()
}

// awaitWorkers lets the workers that were waiting for a router register, so that
// requests which were waiting too find their skills.
func (r *Router) awaitWorkers(ctx context.Context) {
	const quiet, patience = 250 * time.Millisecond, 5 * time.Second
	for started := time.Now(); !r.Alone && time.Since(started) < patience; {
		if time.Since(time.Unix(0, r.registered.Load())) > quiet && len(r.registry.Offered()) > 0 {
			return
		}
		if !wire.Sleep(ctx, quiet/10) {
			return
		}
	}
}

// Close stops answering, once Serve has returned. It leaves the connection open.
func (r *Router) Close() error {
	r.audits.stop()
	err := r.service.stop()
	r.stopRefusing()
	r.holds.handBack()
	r.runs.StopAllGoroutines()
	r.values.StopAllGoroutines()
	if r.nc.IsConnected() {
		err = errors.Join(err, r.registry.Close(), r.nc.FlushTimeout(2*time.Second))
	}
	return err
}

// bounded is the context of one input. It does not end with Serve's, so that a
// transition that has begun is finished.
func bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), wire.CallTimeout)
}
