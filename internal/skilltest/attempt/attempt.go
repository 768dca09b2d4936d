// Package attempt runs a handler once, as a worker would, with no bus.
package attempt

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

// lingering is how long a handler gets to return once its context has ended.
const lingering = time.Second

// Panic is the error of a handler that panicked.
type Panic struct {
	Cause string
	Stack []byte
}

func (p *Panic) Error() string { return "panic: " + p.Cause }

// Run calls the handler within the skill's timeout. ctx carries its step and
// host. A *skills.Failure or *worker.CallError is returned as it is; any other
// error after a timeout becomes that.
func Run(ctx context.Context, skill *skills.Skill, handler worker.Handler, args skills.Args) (skills.Result, error) {
	timeout := skill.AttemptTimeout()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()

	type outcome struct {
		result skills.Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("the handler did not return")}
		defer func() {
			if cause := recover(); cause != nil {
				o.err = &Panic{fmt.Sprint(cause), debug.Stack()}
			}
			done <- o
		}()
		o.result, o.err = handler(ctx, args.JSON())
	}()
	var o outcome
	select {
	case o = <-done:
	case <-ctx.Done():
		select {
		case o = <-done:
		case <-time.After(lingering):
			o.err = ctx.Err()
		}
	}
	if o.err != nil && ctx.Err() != nil && !Definite(o.err) {
		o.err = context.Cause(ctx)
	}
	return o.result, o.err
}

// Definite reports whether a handler's error says what became of the step.
func Definite(err error) bool {
	_, failure := errors.AsType[*skills.Failure](err)
	_, ofCall := errors.AsType[*worker.CallError](err)
	return failure || ofCall
}
