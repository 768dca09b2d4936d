package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

var (
	errStopping = errors.New("the worker is stopping")
	errAborted  = errors.New("the run has stopped")
)

// lingering is how long a handler gets to return once its context has ended.
const lingering = time.Second

// execution is a handler at work on one delivery of a step, and its Host.
type execution struct {
	*Worker
	*source
	offer  *offer
	step   wire.Step
	nonce  string
	cancel context.CancelCauseFunc

	mu  sync.Mutex
	log wire.Logbook
	// timer ends the attempt when the time that was left at since has passed.
	timer *time.Timer
	left  time.Duration
	since time.Time
	// calls counts the calls of skills made, and waiting those under way.
	calls, waiting int
	childEnded     chan struct{}
	over           bool
}

// attempt runs the handler, and completes the report. If the handler ignores its
// context, the outcome is unknown, and the channel gets the report that it ends with.
func (w *Worker) attempt(from *source, o *offer, step wire.Step, report wire.Report) (wire.Report, <-chan wire.Report) {
	ctx, cancel := context.WithCancelCause(from.steps)
	defer cancel(nil)
	e := &execution{Worker: w, source: from, offer: o, step: step, nonce: cmp.Or(report.Nonce, rand.Text()), cancel: cancel}
	w.mu.Lock()
	w.running[e] = true
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, e)
	}()

	args := step.Args.JSON()
	if step.Large {
		var err error
		if args, err = w.fetch(ctx, from.namespace, step.Attempt, ""); err != nil {
			return e.classify(report, skills.Result{}, skills.RetryAfter(0, fmt.Errorf("read the arguments: %w", err)), nil), nil
		}
	}
	timeout := o.skill.AttemptTimeout()
	e.left, e.since = timeout, time.Now()
	e.timer = time.AfterFunc(timeout, func() { cancel(fmt.Errorf("timed out after %s", timeout)) })
	defer e.end()

	done := make(chan wire.Report, 1)
	go e.run(ctx, args, report, done)
	select {
	case report := <-done:
		return report, nil
	case <-ctx.Done():
	}
	select {
	case report := <-done:
		return report, nil
	case <-time.After(lingering):
		return e.classify(report, skills.Result{}, ctx.Err(), context.Cause(ctx)), done
	}
}

// end leaves the slot taken, as the puller expects, whatever calls are still waiting.
func (e *execution) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.timer.Stop()
	if e.over = true; e.waiting > 0 {
		e.slots.Take()
	}
}

// run sends one report, whether the handler returns, panics or ends its goroutine.
func (e *execution) run(ctx context.Context, args []byte, report wire.Report, done chan<- wire.Report) {
	var result skills.Result
	id, step := e.offer.skill.ID, e.step
	ctx, endSpans := e.trace(ctx, args)
	err, started := errors.New("the handler did not return"), time.Now()
	e.metrics.running.Inc()
	defer func() {
		if cause := recover(); cause != nil {
			e.opts.Log.Error("handler panicked", "skill", id, "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
		took := time.Since(started)
		report = e.classify(report, result, err, context.Cause(ctx))
		report.DurationMS = float64(took.Microseconds()) / 1000
		e.metrics.running.Dec()
		e.metrics.steps.WithLabelValues(id, string(report.Outcome)).Inc()
		e.metrics.seconds.WithLabelValues(id).Observe(took.Seconds())
		endSpans(report)
		done <- report
	}()
	result, err = e.offer.handler(WithStep(WithHost(ctx, e), Step{
		Caller: step.Caller, User: step.User, Run: step.Run, ID: step.Step, Attempt: step.Number, Key: step.Key, Time: step.Time,
	}), args)
}

// Log implements Host.
func (e *execution) Log(line string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log.Add(line)
}

// classify picks the outcome. interrupted is why the handler's context ended, if it did.
func (e *execution) classify(report wire.Report, result skills.Result, err, interrupted error) wire.Report {
	_, ofCall := errors.AsType[*CallError](err)
	switch failure, definite := errors.AsType[*skills.Failure](err); {
	case err == nil:
		report.Outcome, report.Result = wire.Succeeded, result
	case definite && failure.Retry:
		report.Outcome, report.Error, report.RetryAfterMS = wire.Retry, err.Error(), failure.After.Milliseconds()
	case definite, ofCall:
		report.Outcome, report.Error, report.Partial = wire.Failed, err.Error(), ofCall && !e.offer.skill.IsRead()
	case interrupted != nil:
		report.Outcome, report.Error = wire.Unknown, interrupted.Error()
	default:
		report.Outcome, report.Error = wire.Unknown, err.Error()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	report.Log = e.log.Lines()
	return report
}

func (w *Worker) withAttempt(attempt wire.Attempt, act func(*execution)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for e := range w.running {
		if e.step.Attempt == attempt {
			act(e)
		}
	}
}
