package eval

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// Execution is what came of running a plan's read-only steps.
type Execution struct {
	Steps []Executed `json:"steps,omitempty"`
	// Withheld are the planned skills that were not run.
	Withheld []string `json:"withheld,omitempty"`
	Points   []Point  `json:"points,omitempty"`
}

// Executed is a step that ran to its end.
type Executed struct {
	Skill string `json:"skill"`
	// Error is absent if it succeeded.
	Error *bus.Error `json:"error,omitempty"`
	// Checked says that it gave an output, and that the skill has a schema for it.
	Checked bool `json:"checked"`
}

// Point is a text that a case expects in the output.
type Point struct {
	Text  string `json:"text"`
	Found bool   `json:"found"`
}

// execute sends a written plan and not the case's text: a run from text may
// decide otherwise than the dry run did, or plan again after a failure.
func (r *runner) execute(ctx context.Context, c *Case, dry *bus.Run) (e Execution, err error) {
	var plan skills.Plan
	if dry.Status == bus.Succeeded {
		plan, e.Withheld = r.catalog.readOnlyPart(dry.Planned())
	}
	var said []string
	if len(plan) > 0 {
		if e.Steps, said, err = r.runPlan(ctx, plan); err != nil {
			return e, c.source.Errorf("", "execute: %w", err)
		}
	}
	if slices.ContainsFunc(c.Expect, func(id string) bool { return r.catalog[id].executable }) {
		for _, point := range c.OutputPoints {
			found := slices.ContainsFunc(said, func(text string) bool { return strings.Contains(fold(text), fold(point)) })
			e.Points = append(e.Points, Point{point, found})
		}
	}
	return e, nil
}

// readOnlyPart keeps the executable steps that have their arguments and follow
// only steps that are kept. Steps stand in data-flow order.
func (all catalog) readOnlyPart(steps []bus.Step) (plan skills.Plan, withheld []string) {
	var kept []string
	for _, s := range steps {
		if !all[s.Skill].executable || len(s.Missing) > 0 || len(without(s.After, kept)) > 0 {
			withheld = append(withheld, s.Skill)
			continue
		}
		kept, plan = append(kept, s.ID), append(plan, skills.PlanStep{ID: s.ID, Skill: s.Skill, Args: s.Args, After: s.After})
	}
	return plan, withheld
}

// runPlan approves nothing. It also returns the texts in the steps' results.
func (r *runner) runPlan(ctx context.Context, plan skills.Plan) (steps []Executed, said []string, err error) {
	run, err := r.client.Ask(ctx, bus.Request{Plan: plan, User: r.User, Timeout: skills.Duration(r.Timeout)})
	if err != nil {
		return nil, nil, err
	}
	for _, s := range run.Planned() {
		hasSchema := r.catalog[s.Skill].Skill != nil && len(r.catalog[s.Skill].OutputSchema) > 0
		switch {
		case s.Status == bus.StepSucceeded:
			if s.OutputRef != nil {
				if s.Output, err = r.client.Output(ctx, bus.Action{ID: run.ID, Step: s.ID, User: r.User}); err != nil {
					return nil, nil, err
				}
			}
			steps, said = append(steps, Executed{Skill: s.Skill, Checked: hasSchema}), append(append(said, s.Summary), texts(s.Output)...)
		case s.Error != nil:
			steps = append(steps, Executed{s.Skill, s.Error, errors.Is(s.Error, bus.ErrInvalidOutput)})
		case s.Attempts > 0 && run.Status == bus.Expired:
			steps = append(steps, Executed{Skill: s.Skill, Error: run.Error})
		}
	}
	return steps, said, nil
}

// texts lists the keys and the plain values in JSON, free of its escapes.
func texts(value json.RawMessage) []string {
	if kind := jsonx.Kind(value); kind != "object" && kind != "array" {
		return []string{jsonx.Text(value)}
	}
	var all []string
	for _, m := range jsonx.Members(value) {
		all = append(append(all, m.Key), texts(m.Value)...)
	}
	return all
}
