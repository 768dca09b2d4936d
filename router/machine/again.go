package machine

import (
	"slices"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/skills"
)

// Beside a failure, two things have a run decide again: a result that its own
// skill doubts, and a plan that leaves the rest to its results.

// weakBelow is the confidence under which a heavier way to a result is sought.
const weakBelow = 0.6

// isWeak reports whether a step that has just run gave a result that another may better.
func (s *State) isWeak(st *Step) bool {
	return s.decides() && st.Parent == "" && st.Skill.IsRead() && st.Skill.CostLevel != skills.Heavy && s.replans() < s.limits().Replans &&
		st.Result.Confidence != nil && *st.Result.Confidence < weakBelow
}

// replans counts the plans that took the place of another.
func (s *State) replans() int { return s.plans - 1 - s.rounds }

// Doubts reports whether the latest plan has a weak result. Nothing is built on
// that until a decider has found another way, or none.
func (s *State) Doubts() bool {
	return slices.ContainsFunc(s.Steps[s.firstOfPlan:], func(st Step) bool { return st.Weak })
}

// Continues reports whether the latest plan is done, and the decider is to say what follows.
func (s *State) Continues() bool { return s.again && s.done() && !s.Doubts() && !s.request().DryRun }

// conclude says what follows once no step has failed and no more can start.
func (d *draft) conclude() {
	switch {
	case d.Doubts():
		if !slices.ContainsFunc(d.Steps, func(st Step) bool { return st.Phase != Pending && !st.Phase.ended() }) {
			d.emit(Event{Deciding: true})
		}
	case d.Continues() && d.rounds >= d.limits().Rounds:
		d.stop(bus.Failed, bus.ErrLimit.With("the run decided again %d times, which is the limit", d.rounds))
	case d.Continues():
		d.emit(Event{Deciding: true})
	case d.done():
		d.emit(Event{Ended: bus.Succeeded})
	}
}

// takeDecided must see the state in which the decider was called.
func (s *State) takeDecided(c *Decided) {
	weighed := s.failure() == nil && s.Doubts()
	switch {
	case weighed && len(c.Plan) == 0: // the weak results stand, and so does the decision
		for i := s.firstOfPlan; i < len(s.Steps); i++ {
			s.Steps[i].Weak = false
		}
	case len(c.Plan) > 0 && s.Continues():
		s.Decided, s.again, s.rounds = c, c.Again, s.rounds+1
	case len(c.Plan) > 0:
		s.Decided, s.again = c, c.Again || s.again
	default:
		s.Decided, s.again = c, s.again && c.Question != ""
	}
	if s.plans == 0 {
		s.Earlier, s.Constraints = c.Earlier, c.Constraints
	}
	s.pins, s.deciding, s.stall, s.Tokens = c.Pins, 0, "", s.Tokens.Plus(c.Decision.Tokens)
}

// Chain is what the run did or set out to do: its latest plan, after the steps of
// earlier ones that stood.
func (s *State) Chain() []Step {
	stood := slices.DeleteFunc(slices.Clone(s.Steps[:s.firstOfPlan]), func(st Step) bool { return st.Phase != Succeeded || st.Weak })
	return slices.DeleteFunc(append(stood, s.Steps[s.firstOfPlan:]...), func(st Step) bool { return st.Parent != "" })
}
