package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/skillbus/skillbus/skills"
)

// Host is what a running step can reach: the bus, or a test's mocks. It is safe
// for concurrent use.
type Host interface {
	// Invoke runs a skill as a child step, and waits for it.
	Invoke(ctx context.Context, skill string, args skills.Args) (skills.Result, error)
	// Log adds a line to the step's log.
	Log(line string)
}

// CallError is a call of a skill that was refused, or whose step did not succeed.
// A handler that returns it fails for good.
type CallError struct {
	Skill string
	// Code is one of a run's error codes, such as skill_failed or unknown_skill.
	Code, Message string
}

func (e *CallError) Error() string { return e.Message }

type hostKey struct{}

// WithHost returns a context whose calls and log lines go to host.
func WithHost(ctx context.Context, host Host) context.Context {
	return context.WithValue(ctx, hostKey{}, host)
}

// Invoke runs a skill as a child of the handler's step, under the run's grants,
// approvals and caps. A bare name is in the calling skill's namespace. While it
// waits, the step holds no slot and its timeout stands still. An error other than
// a *CallError means that the step itself is being stopped.
func Invoke(ctx context.Context, skill string, args skills.Args) (skills.Result, error) {
	host, ok := ctx.Value(hostKey{}).(Host)
	if !ok {
		return skills.Result{}, errors.New("only a handler's context can call a skill")
	}
	return host.Invoke(ctx, skill, args)
}

// Call is Invoke on Go types.
func Call[In, Out any](ctx context.Context, def skills.Def[In, Out], in In) (out Out, err error) {
	args, err := skills.ArgsOf(in)
	if err != nil {
		return out, err
	}
	result, err := Invoke(ctx, def.Manifest.ID, args)
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(result.Output, &out)
	return out, err
}

// Logf adds a line to the step's log, which goes to the trace with its report and
// shows in the run.
func Logf(ctx context.Context, format string, args ...any) {
	if host, ok := ctx.Value(hostKey{}).(Host); ok {
		host.Log(fmt.Sprintf(format, args...))
	}
}
