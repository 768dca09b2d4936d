package machine

import (
	"errors"
	"slices"

	"github.com/skillbus/skillbus/bus"
)

// A step has children if it is a workflow, or if its skill calls others. They are
// steps of the run like any, with ids such as s1.2, so that grants, approvals,
// caps and cancelling hold for them too.

// children lists a step's, in the order of their adding.
func (s *State) children(parent *Step) (children []*Step) {
	for i := range s.Steps {
		if s.Steps[i].Parent == parent.ID {
			children = append(children, &s.Steps[i])
		}
	}
	return children
}

// lineage lists the skills from the run's own plan down to a step, which may be nil.
func (s *State) lineage(st *Step) []string {
	if st == nil {
		return nil
	}
	return append(s.lineage(s.Step(st.Parent)), st.Pin.Skill)
}

// anyUnder reports whether something holds of a step or of one below it.
func (s *State) anyUnder(st *Step, holds func(*Step) bool) bool {
	return holds(st) || slices.ContainsFunc(s.children(st), func(child *Step) bool { return s.anyUnder(child, holds) })
}

func (s *State) awaitsChild(st *Step) bool {
	return slices.ContainsFunc(s.children(st), func(child *Step) bool { return !child.Phase.ended() })
}

// awaitsPerson reports whether a step, or one below it, has an open wait.
func (s *State) awaitsPerson(st *Step) bool {
	return s.anyUnder(st, func(st *Step) bool { return st.Phase == Asking || st.Phase == Approving || st.Phase == InReview })
}

// hasActed reports whether a step, or one below it, has had an effect or may have.
func (s *State) hasActed(st *Step) bool {
	return s.anyUnder(st, func(st *Step) bool {
		return st.mayHaveActed() || st.effectful() && st.Phase == Succeeded && st.Attempt > 0
	})
}

// addChildren records the outcome of planning under a step. A cycle or a cap ends
// the run, and any other refusal is returned.
func (d *draft) addChildren(added []PlannedStep, err error) *bus.Error {
	refusal, refused := errors.AsType[*bus.Error](err)
	switch {
	case errors.Is(err, bus.ErrLimit), errors.Is(err, bus.ErrInvalidPlan):
		d.stop(bus.Failed, refusal)
	case refused:
		return refusal
	case err != nil:
		d.err = err
	default:
		d.emit(Event{Added: added})
	}
	return nil
}

// tend looks after a child that has not ended, and reports whether it may start.
func (d *draft) tend(st *Step) (mayStart bool) {
	parent := d.Step(st.Parent)
	if parent.Phase.ended() {
		if !st.Held() && st.Phase != InReview {
			d.skip(st)
		}
		return false
	}
	if parent.Skill.Workflow() != nil {
		return d.failedChild(parent) == nil
	}
	for _, id := range st.After {
		if needed := d.Step(id); needed.Phase == Failed {
			d.fail(st, needed.Error, needed.Error.Message)
			return false
		}
	}
	return true
}

func (s *State) failedChild(parent *Step) *Step {
	children := s.children(parent)
	if i := slices.IndexFunc(children, func(child *Step) bool { return child.Phase == Failed }); i >= 0 {
		return children[i]
	}
	return nil
}

// resume takes a step on from Nesting, if its children let it.
func (d *draft) resume(st *Step) {
	if st.Skill.Workflow() != nil {
		d.finishWorkflow(st)
	} else if !d.awaitsChild(st) {
		d.move(st, Moved{To: Queued})
	}
}
