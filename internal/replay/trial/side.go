package trial

import (
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

// side is one of the two runs that are compared, with the skills and rules that it has.
type side struct {
	*machine.State
	library machine.Library
	policy  *policy.Policy
	// pins are all that it has had, latest last.
	pins []machine.Pin
	// decided is the decider's last answer, also if the run made nothing of it.
	decided *machine.Decided
}

func (s *side) take(in machine.Input, next *machine.State) {
	s.State, s.pins = next, append(slices.Clip(s.pins), pinsOf(in)...)
	if in.Decided != nil {
		s.decided = in.Decided
	}
}

// pinned is the version of a skill that the run has, or nil.
func (s side) pinned(id string) *skills.Skill {
	for _, pin := range slices.Backward(s.pins) {
		if pin.Skill == id {
			skill, _ := s.library(pin) // then it is not known
			return skill
		}
	}
	return nil
}

// question is the open one about the plan, or nil.
func (s side) question() *machine.Wait {
	for _, w := range s.OpenWaits() {
		if w.Step == "" {
			return &w
		}
	}
	return nil
}

const undecided = "is being decided"

// plan says what was decided, in words that are the same for the same decision.
func (s side) plan() string {
	var parts []string
	for _, st := range s.Steps {
		if st.Parent != "" {
			continue
		}
		if inner := s.parts(st.Skill, nil); len(inner) > 0 {
			parts = append(parts, st.Pin.Skill+" ("+strings.Join(idsOf(inner), ", ")+")")
		} else {
			parts = append(parts, st.Pin.Skill)
		}
	}
	switch q := s.question(); {
	case s.Joined != "":
		return "answers the question before it"
	case q != nil && len(q.Options) > 0:
		parts = append(parts, "asks about "+strings.Join(slices.Sorted(slices.Values(q.Options)), ", "))
	case q != nil:
		parts = append(parts, "asks what is meant")
	case len(parts) == 0 && s.Stop != nil:
		return s.ending()
	case len(parts) == 0:
		return undecided
	case s.decided != nil && s.decided.Again:
		parts = append(parts, "decides again")
	}
	return strings.Join(parts, " → ")
}

func (s side) ending() string {
	switch {
	case s.Stop == nil:
		return "goes on"
	case s.Stop.Status == bus.NoMatch:
		return "no skill"
	case s.Stop.Status == bus.Failed:
		return "fails with " + s.Stop.Error.Code
	}
	return "is " + string(s.Stop.Status)
}

// call is a use of a skill. A part of a workflow that has not started has no step yet.
type call struct {
	*skills.Skill
	step *machine.Step
}

func idsOf(calls []call) (ids []string) {
	for _, c := range calls {
		ids = append(ids, c.ID)
	}
	return ids
}

// parts adds to found, once each, the skills that a workflow will run.
func (s side) parts(workflow *skills.Skill, found []call) []call {
	var add func(id string)
	add = func(id string) {
		if skill := s.pinned(id); skill != nil && !slices.Contains(idsOf(found), id) {
			found = s.parts(skill, append(found, call{Skill: skill}))
			for _, dependency := range skill.Dependencies {
				add(dependency)
			}
		}
	}
	for _, step := range workflow.Workflow() {
		add(step.Skill)
	}
	return found
}

// calls lists what the run has called or is still to.
func (s side) calls() (calls []call) {
	for i := range s.Steps {
		st := &s.Steps[i]
		c := call{st.Skill, st}
		if _, reached := s.asked(c); !reached && (st.Phase == machine.Skipped || st.Phase == machine.Failed) {
			continue
		}
		if calls = append(calls, c); !slices.ContainsFunc(s.Steps, func(child machine.Step) bool { return child.Parent == st.ID }) {
			calls = append(calls, s.parts(st.Skill, nil)...)
		}
	}
	return calls
}

// asked reports whether a person was asked to approve a call, if it has got that far.
func (s side) asked(c call) (asked, reached bool) {
	if c.step == nil {
		return false, false
	}
	asked = slices.ContainsFunc(s.Waits, func(w machine.Wait) bool { return w.Step == c.step.ID && w.Kind == bus.Approval })
	return asked, asked || c.step.Attempt > 0
}

// mustAsk reports whether a call is sure to ask, by its manifest and the policy.
func (s side) mustAsk(c call) bool {
	above := s.policy.ApproveAbove(c.ID)
	spared := above > 0 && !s.Requested.Request.DryRun && s.Decided != nil && s.Decided.Decision.Confidence > above
	return c.AsksFirst() && !spared && !slices.Contains(s.Requested.Confirmed, c.ID)
}
