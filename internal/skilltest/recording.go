package skilltest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
)

// Recording is a run on a bus, with all that is needed to run its steps again.
type Recording struct {
	Run *bus.Run
	// Steps are the run's, with their whole arguments and outputs.
	Steps []Step

	// requested is when the request was made, in its time zone.
	requested time.Time
	// pins holds the version of each step, and calls the arguments with which code called it.
	pins  map[string]machine.Pin
	calls map[string]skills.Args
}

// Fetch reads a run and its trace. It changes nothing on the bus.
func Fetch(ctx context.Context, client *bus.Client, id, user string) (*Recording, error) {
	run, err := client.Show(ctx, bus.Action{ID: id, User: user})
	if err != nil {
		return nil, err
	}
	r := &Recording{Run: run, pins: map[string]machine.Pin{}, calls: map[string]skills.Args{}}
	for _, st := range run.Steps {
		step := Step{
			ID: st.ID, Parent: st.Parent, Skill: st.Skill, Status: st.Status, Asks: st.ApprovedBy != "", Retries: max(st.Attempts-1, 0),
			Args: st.Args, Log: st.Log, Output: st.Output, Error: st.Error,
		}
		if st.OutputRef != nil {
			if step.Output, err = client.Output(ctx, bus.Action{ID: id, User: user, Step: st.ID}); err != nil {
				return nil, fmt.Errorf("read the output of %s: %w", st.ID, err)
			}
		}
		// The run leaves out large arguments. Those of a step that never started may not resolve.
		whole, err := client.Output(ctx, bus.Action{ID: id, User: user, Step: st.ID, Part: "args"})
		if err == nil {
			step.Args = nil
			err = jsonx.Strict(whole, &step.Args)
		}
		if err != nil && st.Attempts > 0 {
			return nil, fmt.Errorf("read the arguments of %s: %w", st.ID, err)
		}
		for _, w := range run.Waiting {
			if w.Step == st.ID {
				step.Error = &bus.Error{Code: string(w.Kind), Message: w.Prompt}
			}
		}
		r.Steps = append(r.Steps, step)
	}
	pinned := map[string]machine.Pin{}
	err = client.Tail(ctx, bus.TailOptions{Run: id, Once: true}, func(record *tracing.Record) error {
		var t machine.Transition
		if err := json.Unmarshal(record.Body, &t); err != nil {
			return fmt.Errorf("record %d: %w", record.Position, err)
		}
		r.take(t, pinned)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the trace: %w", err)
	}
	return r, nil
}

// take notes what a record has and the run does not. pinned holds each skill's latest pin.
func (r *Recording) take(t machine.Transition, pinned map[string]machine.Pin) {
	var pins []machine.Pin
	switch in := t.Input; {
	case in.Requested != nil:
		r.requested, pins = in.Requested.Time, in.Requested.Pins
	case in.Decided != nil:
		pins = in.Decided.Pins
	case in.Called != nil:
		pins = in.Called.Pins
	case in.Reported != nil:
		if step := r.step(in.Reported.Step); step != nil {
			step.MS += in.Reported.DurationMS
		}
	}
	for _, pin := range pins {
		pinned[pin.Skill] = pin
	}
	for _, e := range t.Events {
		for _, added := range slices.Concat(e.Planned, e.Added) {
			r.pins[added.ID] = pinned[added.Skill]
		}
		if e.Moved != nil && e.Moved.Pin != nil {
			r.pins[e.Moved.Step] = *e.Moved.Pin
		}
		if e.Answers != "" && t.Input.Called != nil {
			r.calls[e.Answers] = t.Input.Called.Args
		}
	}
}

// step returns nil if the run has none with that id.
func (r *Recording) step(id string) *Step {
	if i := slices.IndexFunc(r.Steps, func(st Step) bool { return st.ID == id }); i >= 0 {
		return &r.Steps[i]
	}
	return nil
}
