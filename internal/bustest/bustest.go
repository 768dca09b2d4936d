// Package bustest runs a real broker, routers and workers inside a test.
package bustest

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/broker"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
	"github.com/skillbus/skillbus/worker"
)

// Patience bounds whatever a test waits for. It only ends a test that has failed.
const Patience = time.Minute

// Bus is a broker on a loopback port. All that it starts stops with the test.
type Bus struct {
	URL string
	// Ctx ends after Patience.
	Ctx context.Context

	t      testing.TB
	dir    string
	broker *broker.Broker
	log    *slog.Logger
}

// Must returns the value, and panics on the error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// New starts a broker with no streams.
func New(t testing.TB) *Bus {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	b := &Bus{Ctx: ctx, t: t, dir: t.TempDir(), log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	b.listen("127.0.0.1:0")
	t.Cleanup(func() { b.check(b.broker.Close()) })
	return b
}

func (b *Bus) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Error(err)
	}
}

func (b *Bus) listen(address string) {
	b.broker = Must(broker.Start(b.Ctx, broker.Options{Dir: b.dir, Listen: address, Log: b.log}))
	b.URL = b.broker.URL()
}

// Restart stops the broker and starts it again, which empties its queues.
func (b *Bus) Restart() {
	b.check(b.broker.Close())
	b.listen(b.URL[len("nats://"):])
}

// Conn is a new connection.
func (b *Bus) Conn() *nats.Conn {
	nc := Must(nats.Connect(b.URL, nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond)))
	b.t.Cleanup(nc.Close)
	return nc
}

// Client is a caller on a connection of its own. Empty means the default one.
func (b *Bus) Client(caller string) *bus.Client {
	return Must(bus.New(b.Conn(), &bus.Options{Caller: caller}))
}

// serve runs work until the test ends or stop is called.
func (b *Bus) serve(work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() { b.check(work(ctx)) })
	stop = func() {
		cancel()
		done.Wait()
	}
	b.t.Cleanup(stop)
	return stop
}

// Router starts one.
func (b *Bus) Router(opts router.Options) (stop func()) {
	opts.Signer, opts.Log = tracing.NewSigner(), b.log
	r := Must(router.Start(b.Ctx, b.Conn(), opts))
	return b.serve(func(ctx context.Context) error {
		r.Serve(ctx)
		return r.Close()
	})
}

// Skill is a manifest in JSON, and its handler, which may be nil.
type Skill struct {
	Manifest string
	Handler  worker.Handler
}

// Echo is a handler whose output is its arguments.
func Echo(_ context.Context, args json.RawMessage) (skills.Result, error) {
	return skills.Result{Output: args}, nil
}

// NewWorker makes one that does not run yet.
func (b *Bus) NewWorker(offered ...Skill) *worker.Worker {
	return b.NewWorkerWith(worker.Options{}, offered...)
}

// NewWorkerWith is NewWorker with options.
func (b *Bus) NewWorkerWith(opts worker.Options, offered ...Skill) *worker.Worker {
	opts.Name, opts.Log, opts.Grace = "test", b.log, time.Second
	w := Must(worker.New(b.Conn(), opts))
	for _, s := range offered {
		var m skills.Manifest
		b.check(jsonx.Strict([]byte(s.Manifest), &m))
		b.check(w.Add(Must(skills.New(m, skills.Origin{Source: "a test"})), s.Handler))
	}
	return w
}

// Run starts a worker, and returns once a router has taken its skills.
func (b *Bus) Run(w *worker.Worker) (stop func()) {
	stop = b.serve(w.Run)
	select {
	case <-w.Ready():
	case <-b.Ctx.Done():
		b.t.Fatal("the worker never got ready")
	}
	return stop
}

// Worker makes and runs one.
func (b *Bus) Worker(offered ...Skill) (stop func()) { return b.Run(b.NewWorker(offered...)) }

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Expect fails the test unless a run has a status, and returns the run.
func Expect(t testing.TB, status bus.Status, run *bus.Run) *bus.Run {
	t.Helper()
	if run.Status != status {
		t.Fatalf("want %s, got %s", status, jsonx.Must(run))
	}
	return run
}

// Args reads a JSON object.
func Args(object string) skills.Args { return Must(skills.ArgsOf(json.RawMessage(object))) }
