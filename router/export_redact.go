package router

import (
	"slices"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/tracing"
)

// outline is the body of a record in a redacted bundle. It is built from the few fields
// that are known to hold no content, so a field that a record gains stays out of it.
// Even a step's id is whatever a plan's author wrote, so steps are numbered.
type outline struct {
	// Input is the kind of what happened.
	Input string `json:"input"`
	// User, Policy and DryRun are the request's. A verb has a Policy if that has changed since.
	User   string `json:"user,omitempty"`
	Policy string `json:"policy,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`

	Decider    string  `json:"decider,omitempty"`
	Model      string  `json:"model,omitempty"`
	Confidence float64 `json:"confidence,omitempty"`

	Verb machine.Verb `json:"verb,omitempty"`
	By   string       `json:"by,omitempty"`

	Worker  string       `json:"worker,omitempty"`
	Outcome wire.Outcome `json:"outcome,omitempty"`

	// Steps are those that the record moved, as they stood after it.
	Steps []stepOutline `json:"steps,omitempty"`
	// Status is the run's after the record, and Error the code of why it stopped.
	Status bus.Status `json:"status,omitempty"`
	Error  string     `json:"error,omitempty"`
}

type stepOutline struct {
	Step       int            `json:"step"`
	Skill      string         `json:"skill"`
	Version    string         `json:"version"`
	Digest     string         `json:"digest"`
	Status     bus.StepStatus `json:"status"`
	Attempt    int            `json:"attempt,omitempty"`
	ApprovedBy string         `json:"approved_by,omitempty"`
}

// redacted has no hash either: a short body could be guessed, and checked against it.
func (e *tracedEntry) redacted() tracing.Record {
	o := outlineOf(e.Input)
	if s := e.after; s != nil {
		if o.Status = s.Status(); s.Stop != nil && s.Stop.Error != nil && s.Ended != bus.Succeeded {
			o.Error = s.Stop.Error.Code
		}
		for i := range s.Steps {
			st := &s.Steps[i]
			if !slices.ContainsFunc(e.Events, func(event machine.Event) bool { return event.Moved != nil && event.Moved.Step == st.ID }) {
				continue
			}
			step := stepOutline{Step: i + 1, Skill: st.Pin.Skill, Version: st.Pin.Version, Digest: st.Pin.Digest, Status: st.Status(), Attempt: st.Attempt}
			if st.Skill.AsksFirst() && st.Phase == machine.Queued {
				step.ApprovedBy = s.View().Steps[i].ApprovedBy
			}
			o.Steps = append(o.Steps, step)
		}
	}
	return tracing.Record{Version: e.Version, Caller: e.Caller, Run: e.Run, Position: e.Position, Time: e.Time, Body: jsonx.Must(o)}
}

func outlineOf(in machine.Input) outline {
	switch {
	case in.Requested != nil:
		return outline{Input: "requested", User: in.Requested.Request.User, Policy: in.Requested.Policy, DryRun: in.Requested.Request.DryRun}
	case in.Decided != nil:
		d := &in.Decided.Decision
		return outline{Input: "decided", Decider: d.Decider, Model: d.Model, Confidence: d.Confidence}
	case in.Acted != nil:
		return outline{Input: "acted", Verb: in.Acted.Verb, By: in.Acted.By.String(), Policy: in.Acted.Policy}
	case in.Claimed != nil:
		return outline{Input: "claimed", Worker: in.Claimed.Worker}
	case in.Reported != nil:
		return outline{Input: "reported", Worker: in.Reported.Worker, Outcome: in.Reported.Outcome}
	}
	// An input has one field, which is named for its kind.
	if members := jsonx.Members(jsonx.Must(in)); len(members) > 0 {
		return outline{Input: members[0].Key}
	}
	return outline{}
}
