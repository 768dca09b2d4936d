//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/app"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
)

const prefix wire.Prefix = "agent"

// load is the callers and the people behind them. They learn of runs only from
// published results: asking a router would tick the run, and could unstick it.
type load struct {
	*cluster
	// ctx also ends when patience has run out.
	ctx      context.Context
	stop     context.CancelFunc
	patience time.Duration
	watchdog *time.Timer
	apps     []*app.App
	clients  map[string]*bus.Client
	js       jetstream.JetStream
	window   chan struct{}
	started  time.Time
	sent     []order
	ended    atomic.Int64
	people   sync.WaitGroup
	evidence *evidence
	// desk is where people answer waits.
	desk turnstile

	mu      sync.Mutex
	inboxes map[string]*inbox
	reviews map[bus.Settlement]int
	slowest time.Duration
	// surprises are answers that no fault excuses.
	surprises []string
}

func newLoad(ctx context.Context, c *cluster, window int, patience time.Duration) (_ *load, err error) {
	l := &load{
		cluster: c, patience: patience, clients: map[string]*bus.Client{}, window: make(chan struct{}, window), started: time.Now(),
		evidence: newEvidence(c.keys), inboxes: map[string]*inbox{}, reviews: map[bus.Settlement]int{},
	}
	l.ctx, l.stop = context.WithCancel(c.ctx)
	l.watchdog = time.AfterFunc(patience, l.stop)
	for _, caller := range callers {
		if err := l.join(ctx, caller); err != nil {
			l.close()
			return nil, err
		}
	}
	// A subscriber hears at once, and the stream makes up for what it missed.
	go func() {
		_ = read(l.ctx, l.js, prefix.Stream("RESULTS"), 0, func(msg jetstream.Msg) { l.hear(msg.Subject(), msg.Data()) }) // ends with ctx
	}()
	return l, nil
}

func (l *load) join(ctx context.Context, caller string) error {
	urls, err := l.connect(nil, "nats")
	if err != nil {
		return err
	}
	a, err := app.Start(ctx, app.Config{Server: strings.Join(urls, ",")}, app.Roles{Service: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	l.apps = append(l.apps, a)
	if l.clients[caller], err = bus.New(a.Conn, &bus.Options{Caller: caller}); err != nil {
		return err
	}
	if l.js, err = jetstream.New(a.Conn); err != nil {
		return err
	}
	_, err = a.Conn.Subscribe(prefix.Subject("results", caller, "*"), func(msg *nats.Msg) { l.hear(msg.Subject, msg.Data) })
	return err
}

func (l *load) close() {
	l.stop()
	l.people.Wait()
	for _, a := range l.apps {
		_ = a.Close() // it only closes a connection
	}
}

// inbox holds the latest revision of a run, until that is read.
type inbox struct {
	runs  chan *bus.Run
	heard int
}

func (l *load) hear(subject string, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	in, run := l.inboxes[nameIn(subject)], new(bus.Run)
	if in == nil || json.Unmarshal(data, run) != nil || run.Revision <= in.heard {
		return
	}
	select {
	case <-in.runs:
	default:
	}
	in.heard = run.Revision
	in.runs <- run
}

// send starts an order once the window has room, or reports that the load has stopped.
func (l *load) send(o order) bool {
	select {
	case l.window <- struct{}{}:
	case <-l.ctx.Done():
		return false
	}
	in := &inbox{runs: make(chan *bus.Run, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent, l.inboxes[o.name()] = append(l.sent, o), in
	l.people.Go(func() {
		started := time.Now()
		l.attend(o, in.runs)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.inboxes, o.name())
		l.slowest = max(l.slowest, time.Since(started))
		<-l.window
	})
	return true
}

// attend sees one order through.
func (l *load) attend(o order, runs <-chan *bus.Run) {
	// After its PubAck a request is never sent again, so the bus alone must keep it.
	for {
		if _, err := l.clients[o.Caller].Submit(l.ctx, o.request()); err == nil {
			break
		}
		if !wire.Sleep(l.ctx, time.Second) {
			return
		}
	}
	l.bank.note(acknowledged, o.name())

	// A person decides once for each wait, and says so until the bus has taken it.
	decided := map[string]func() error{}
	var run *bus.Run
	var again <-chan time.Time
	for pause := time.Second; ; {
		select {
		case <-l.ctx.Done():
			return
		case run = <-runs:
		case <-again:
		}
		if again = nil; run.Status.Ended() {
			l.ended.Add(1)
			l.watchdog.Reset(l.patience)
			return
		}
		for _, w := range run.Waiting {
			if decided[w.ID] == nil {
				l.desk.pass()
				decided[w.ID] = l.decide(o, run, w)
			}
			// A router that has read from a deposed leader may not know the wait yet. If
			// it is over, a late report came first, and the run's next result is on its way.
			err := decided[w.ID]()
			if errors.Is(err, bus.ErrUnavailable) || errors.Is(err, bus.ErrNotWaiting) || errors.Is(err, bus.ErrNotFound) {
				again, pause = time.After(pause), min(2*pause, 30*time.Second)
			} else {
				l.surprise(o, err)
			}
		}
	}
}

// decide notes a person's decision in the ledger, and returns a function that sends it.
func (l *load) decide(o order, run *bus.Run, w bus.Wait) (send func() error) {
	client, action := l.clients[o.Caller], bus.Action{ID: o.Run, Wait: w.ID}
	verb := client.Approve
	switch {
	case w.Kind == bus.Question || jsonx.Text(w.Args["order"]) != o.name():
		l.surprise(o, fmt.Errorf("it waits for something else: %s", w.Prompt))
		verb = client.Cancel
	case w.Kind == bus.Review:
		verb, action.Outcome = client.Settle, bus.TryAgain
		for _, st := range run.Steps {
			if st.ID == w.Step && l.bank.review(o.name(), st.Attempts) {
				action.Outcome, action.Output = bus.Done, jsonx.Must(ticket{o.name()})
			}
		}
		l.mu.Lock()
		l.reviews[action.Outcome]++
		l.mu.Unlock()
	case o.deny:
		verb = client.Deny
		l.bank.note(denied, o.name())
	default:
		l.bank.note(approved, o.name())
	}
	return func() error { _, err := verb(l.ctx, action); return err }
}

func (l *load) surprise(o order, err error) {
	if err != nil && l.ctx.Err() == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.surprises = append(l.surprises, fmt.Sprintf("%s: %v", o.name(), err))
	}
}

// finish waits for the runs, and judges them.
func (l *load) finish() (*report, error) {
	l.people.Wait()
	took, gaveUp := time.Since(l.started), l.ctx.Err() != nil
	l.stop()
	l.log.Printf("%d runs sent, %d ended; reading the results and the trace", len(l.sent), l.ended.Load())
	if err := l.evidence.gather(l.cluster.ctx, l.js, int(l.ended.Load()), l.patience); err != nil {
		return nil, errors.Join(context.Cause(l.cluster.ctx), err)
	}
	auditor, err := bus.New(l.js.Conn(), nil)
	if err == nil {
		err = l.evidence.replayAll(l.cluster.ctx, auditor, l.path("logs", "trace.jsonl"), l.patience)
	}
	if err != nil {
		return nil, errors.Join(context.Cause(l.cluster.ctx), err)
	}
	l.bank.mu.Lock()
	defer l.bank.mu.Unlock()
	r := judge(l.sent, l.bank.ledger, l.evidence)
	if r.Objections = append(r.Objections, l.surprises...); gaveUp {
		r.Objections = append(r.Objections, fmt.Sprintf("no run ended for %s", l.patience))
	}
	r.Passed, r.Reviews, r.Seconds, r.SlowestSeconds = len(r.Objections) == 0, l.reviews, took.Seconds(), l.slowest.Seconds()
	return r, nil
}
