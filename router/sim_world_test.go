package router

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/internal/registry"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
)

// This file is the scheduler and the router processes. One goroutine runs at a
// time and every choice comes from the seed, so a schedule is the same each time.

const (
	simPrefix wire.Prefix = "agent"
	// simHorizon is how long after the last fault all runs must have ended. It is
	// far short of the limits at which a run that is stuck would expire.
	simHorizon = time.Hour
)

func simMust[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// simFixture is what the schedules of one shard share, since it is slow to make.
type simFixture struct {
	signers    [2]*tracing.Signer
	registries [2]*registry.Registry
	metrics    *metrics
	policy     string
}

func newSimFixture() *simFixture {
	f, ctx := &simFixture{signers: [2]*tracing.Signer{tracing.NewSigner(), tracing.NewSigner()}}, context.Background()
	var offers wire.Registration
	for _, skill := range simSkills {
		offers.Skills = append(offers.Skills, wire.Offer{Manifest: skill.Published(), Queue: simQueue})
	}
	for i := range f.registries {
		f.registries[i] = simMust(registry.Open(ctx, simBuckets{}, "REGISTRY", "token", 1))
		for i, verdict := range simMust(f.registries[i].Register(ctx, simNamespace, offers)) {
			if verdict.Digest != simSkills[i].Digest() {
				panic(fmt.Sprint(simSkills[i].ID, " was not registered: ", verdict))
			}
		}
		for _, signer := range f.signers {
			f.policy = simMust(f.registries[i].Introduce(ctx, signer.Public(), &policy.Policy{}))
		}
	}
	f.metrics = newMetrics(nil, f.registries[0])
	return f
}

// simWorld is one schedule.
type simWorld struct {
	*simFixture
	rng    *rand.Rand
	bug    simBug
	signed bool
	began  time.Time
	events []*simEvent

	// faultRate is in thousandths, and holds until the budget is used.
	faultRate, budget, faults int
	lastFault                 time.Time
	// upsets are the faults that strike a process.
	upsets []func()

	streams  []*simStream
	restarts uint64
	inboxes  map[string]func(*nats.Msg)
	routers  []*simRouter
	workers  []*simWorker
	runs     []*simRun
	serial   int

	telling bool
	history strings.Builder
	failure string
}

// simEvent is something that can happen from a time on: do, or job on an idle router.
type simEvent struct {
	at  time.Time
	do  func()
	job func(*simRouter)
	// timer marks what does not keep a schedule going once all runs have ended.
	timer, canceled bool
}

func (e *simEvent) cancel() {
	if e != nil {
		e.canceled = true
	}
}

func (w *simWorld) after(delay time.Duration, do func()) *simEvent {
	e := &simEvent{at: time.Now().Add(delay), do: do}
	w.events = append(w.events, e)
	return e
}

func (w *simWorld) onRouter(delay time.Duration, job func(*simRouter)) *simEvent {
	e := w.after(delay, nil)
	e.job = job
	return e
}

func (w *simWorld) chance(percent int) bool { return w.rng.IntN(100) < percent }

func simPick[T any](w *simWorld, choices ...T) T { return choices[w.rng.IntN(len(choices))] }

func (w *simWorld) upTo(most time.Duration) time.Duration {
	return time.Duration(w.rng.Int64N(int64(most)))
}

// delay is spread over the scales at which things race: a call, a backoff, a run's youth, a lease.
func (w *simWorld) delay() time.Duration {
	return w.upTo(simPick(w, time.Millisecond, time.Millisecond, 400*time.Millisecond, 7*time.Second, 15*time.Second))
}

// lag is how long a message is on its way.
func (w *simWorld) lag() time.Duration {
	if w.fault() {
		return w.delay()
	}
	return 0
}

// fault reports whether to inject one here.
func (w *simWorld) fault() bool {
	if w.faults == w.budget || w.rng.IntN(1000) >= w.faultRate {
		return false
	}
	w.faults, w.lastFault = w.faults+1, time.Now()
	return true
}

func (w *simWorld) unique(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

func (w *simWorld) tell(format string, args ...any) {
	if w.telling {
		fmt.Fprintf(&w.history, "%11.6f %s\n", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *simWorld) tellRecord(data []byte) {
	var record tracing.Record
	if w.telling && json.Unmarshal(data, &record) == nil {
		input, events, _ := strings.Cut(strings.TrimPrefix(string(record.Body), `{"input":`), `,"events":`)
		w.tell("  record %d of %s: %.200s => %s", record.Position, record.Run, input, events)
	}
}

// fail keeps the first broken promise.
func (w *simWorld) fail(format string, args ...any) {
	if w.failure == "" {
		w.failure = fmt.Sprintf(format, args...)
		w.tell("BROKEN %s", w.failure)
	}
}

// Write takes the routers' logs of errors, which are those of panics.
func (w *simWorld) Write(line []byte) (int, error) {
	w.fail("panic: %s", line)
	return len(line), nil
}

// play runs the schedule, inside a synctest bubble.
func (w *simWorld) play() {
	w.began, w.lastFault, w.inboxes = time.Now(), time.Now(), map[string]func(*nats.Msg){}
	for i, name := range []string{"A", "B"} {
		r := &simRouter{w: w, index: i, name: name}
		w.routers = append(w.routers, r)
		var stop func()
		r.resume, stop = iter.Pull(r.serve)
		defer stop()
		r.start()
	}
	defer w.dismissWorkers()
	w.startWorkers()
	w.recoverSoon()
	w.planRequests()
	w.faultRate, w.budget = simPick(w, 5, 15, 30, 60, 150), 1+w.rng.IntN(12)
	// Faults that are of one kind meet each other more often.
	kill := func() { simPick(w, w.routers...).die() }
	w.upsets = simPick(w, []func(){w.restartBroker, w.upsetWorker, kill}, []func(){w.restartBroker}, []func(){w.upsetWorker})
	for going := true; going; {
		going = w.step() && w.failure == ""
	}
	w.audit()
	for _, r := range w.routers {
		r.link.dead = true // so that it finishes what it has in hand
	}
}

// step lets one of the things happen that can, and reports false when all is over.
func (w *simWorld) step() bool {
	w.events = slices.DeleteFunc(w.events, func(e *simEvent) bool { return e.canceled })
	now, active := time.Now(), slices.ContainsFunc(w.runs, func(run *simRun) bool { return !run.over })
	idle := slices.DeleteFunc(slices.Clone(w.routers), func(r *simRouter) bool { return r.busy || r.link.dead })
	var chosen *simEvent
	ready, next := 0, w.lastFault.Add(simHorizon)
	for _, e := range w.events {
		switch active = active || !e.timer; {
		case e.at.After(now):
			if e.at.Before(next) {
				next = e.at
			}
		case e.job == nil || len(idle) > 0:
			if ready++; w.rng.IntN(ready) == 0 {
				chosen = e
			}
		}
	}
	switch {
	case !active || now.Sub(w.lastFault) >= simHorizon:
		return false
	case chosen == nil:
		time.Sleep(next.Sub(now))
		return true
	case w.fault():
		simPick(w, w.upsets...)()
		return true
	}
	time.Sleep(1 + w.upTo(100*time.Microsecond))
	if chosen.cancel(); chosen.job == nil {
		chosen.do()
	} else {
		r := simPick(w, idle...)
		r.job, r.busy, r.appended = chosen.job, true, false
		r.resume()
	}
	return true
}

// recoverSoon is what follows a broker's start: both routers' chore finds work, and
// a worker that misses its queue registers again.
func (w *simWorld) recoverSoon() {
	for range w.routers {
		w.untilDone("looks whether the queues are lost", (*Router).recoverQueues)
	}
	w.untilDone("takes a worker's registration", func(r *Router, ctx context.Context) error { return r.ensureQueue(ctx, simNamespace, simQueue) })
}

func (w *simWorld) untilDone(doing string, do func(*Router, context.Context) error) {
	w.onRouter(w.upTo(time.Second), func(r *simRouter) {
		w.tell("%s %s", r.name, doing)
		if link := r.link; do(r.Router, context.Background()) != nil || link.dead {
			w.untilDone(doing, do)
		}
	})
}

// simRouter is a place where a router process runs, as a coroutine that can stop
// at any call of the broker.
type simRouter struct {
	*Router
	w       *simWorld
	index   int
	name    string
	link    *simLink
	pullers []wire.Puller

	job    func(*simRouter)
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	// busy says that it has a job, and appended that the job has added a record.
	busy, appended bool
}

func (r *simRouter) start() {
	w, ctx := r.w, context.Background()
	r.link = &simLink{w: w, r: r}
	log := slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelError}))
	r.Router = &Router{
		Options: Options{Decider: simDecider{r}, Thoughts: 1, Timezone: time.UTC, Log: log},
		nc:      simConn{link: r.link}, js: r.link, notary: w.notary(r.index), prefix: simPrefix, policy: w.policy,
		registry: w.registries[r.index], metrics: w.metrics, runs: otter.Must(&otter.Options[wire.Key, *run]{}),
	}
	r.service.writers = writers{simWriter{r.link}, simWriter{r.link}, simWriter{r.link}}
	r.hearing.since, r.hearing.reconnects = time.Now(), w.restarts
	r.streams, r.pullers = simMust(r.ensureStreams(ctx)), r.Router.pullers(ctx)
}

func (r *simRouter) serve(yield func(struct{}) bool) {
	for r.yield = yield; ; {
		r.job(r)
		r.w.noteCaches(r)
		if r.busy = false; !yield(struct{}{}) {
			return
		}
	}
}

// giveWay lets anything else get in between, for a moment or for a long pause.
func (r *simRouter) giveWay() {
	if pause := r.w.lag(); pause > 0 || r.w.chance(20) {
		r.w.after(pause, func() { r.resume() })
		r.yield(struct{}{})
	}
}

// aside runs what takes no run's lock, whether or not the router has a job.
func (r *simRouter) aside(do func()) {
	busy := r.busy
	r.busy = false
	do()
	r.busy = busy
}

// die cuts the router off. Its job runs on to its end, but nothing of it gets out.
func (r *simRouter) die() {
	if r.link.dead {
		return
	}
	r.w.tell("FAULT %s dies", r.name)
	r.link.dead = true
	var restart func()
	restart = func() {
		if r.busy {
			r.w.after(time.Second, restart)
		} else {
			r.start()
		}
	}
	r.w.after(r.w.delay(), restart)
}

// take gives a stored input to the handler of its lane.
func (r *simRouter) take(m *simMessage) {
	w := r.w
	m.deliveries++
	w.tell("%s takes %s %d (delivery %d) %s", r.name, m.stream.config.Name, m.Sequence, m.deliveries, m.Data)
	if w.deliverAfter(m, m.consumer.AckWait); w.fault() {
		w.tell("FAULT it is delivered twice")
		w.deliverAfter(m, 0)
	}
	if w.bug == bugAckFirst {
		w.ack(m)
	}
	for _, p := range r.pullers {
		if p.Stream == m.stream.config.Name && p.Consumer == m.consumer.Durable {
			p.Handle(&simDelivery{m: m, link: r.link, count: m.deliveries})
		}
	}
}

func (w *simWorld) notary(router int) notary {
	if w.signed {
		return signing{w.signers[router]}
	}
	return unsigned{w.signers[router].Public()}
}

// unsigned chains records without the signatures, which would take most of the time.
type unsigned struct{ key string }

func (u unsigned) append(chain tracing.Chain, at time.Time, body json.RawMessage) (tracing.Record, tracing.Chain) {
	record := tracing.Record{
		Version: tracing.Version, Caller: chain.Caller, Run: chain.Run, Position: chain.Length + 1, Time: at.UTC(),
		Previous: chain.Head, Key: u.key, Signature: "none", Body: body,
	}
	chain.Length, chain.Head = record.Position, record.Hash()
	return record, chain
}

func (unsigned) follow(chain tracing.Chain, record *tracing.Record) (tracing.Chain, error) {
	if record.Position != chain.Length+1 || record.Previous != chain.Head {
		return chain, fmt.Errorf("record %d does not follow record %d", record.Position, chain.Length)
	}
	chain.Length, chain.Head = record.Position, record.Hash()
	return chain, nil
}

// noteCaches keeps the states that a router holds, for the audit to compare with the trace.
func (w *simWorld) noteCaches(r *simRouter) {
	for _, run := range w.runs {
		if held, ok := r.runs.GetIfPresent(run.key); ok && !slices.Contains(run.cached, held.state) {
			run.cached = append(run.cached, held.state)
		}
	}
}

func (w *simWorld) library(pin machine.Pin) (*skills.Skill, error) {
	return w.registries[0].ByDigest(context.Background(), pin.Digest)
}
