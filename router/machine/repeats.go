package machine

import (
	"maps"
	"slices"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// sameCall finds a finished step with this skill and these arguments whose
// outcome stands for st too.
func (s *State) sameCall(st *Step, args skills.Args) *Step {
	for i := range s.Steps {
		other := &s.Steps[i]
		if other.Pin.Skill != st.Pin.Skill || !s.stands(other, st, i < s.firstOfPlan) {
			continue
		}
		if theirs, err := s.Resolved(other); err == nil && maps.EqualFunc(theirs, args, jsonx.Same) {
			return other
		}
	}
	return nil
}

// stands reports whether other's outcome would hold for st, given the same arguments.
func (s *State) stands(other, st *Step, ofEarlierPlan bool) bool {
	switch {
	case other.Phase == Succeeded && !st.Skill.IsRead():
		// A new plan must not repeat an effect, even through a newer version.
		return ofEarlierPlan
	case other.Pin.Digest != st.Pin.Digest:
		return false
	case other.Phase == Succeeded:
		return other.Attempt > 0 && other.changes == s.changes && !s.changing()
	}
	// Nor may it repeat a failure, unless an effect since then may have cured it.
	return other.Phase == Failed && ofEarlierPlan && st.Parent == "" && !s.changedSince(other.since)
}

// Cacheable reports whether a step's result may be shared between runs: its skill
// allows that, and nothing in this run has changed what it reads.
func (s *State) Cacheable(st *Step) bool {
	return st.Skill.CacheTTL > 0 && st.Skill.IsRead() && s.changes == 0
}

// MayRecall reports whether a step can take such a result now.
func (s *State) MayRecall(st *Step) bool {
	return st.Phase == Queued && st.Attempt == 1 && s.Cacheable(st)
}

// changing reports whether a step that is not a read may be having its effect.
func (s *State) changing() bool {
	return slices.ContainsFunc(s.Steps, func(st Step) bool {
		return st.effectful() && (st.Phase == Queued || st.Phase == InReview)
	})
}

// changedSince reports whether a step that is not a read has run and succeeded after a position.
func (s *State) changedSince(position int) bool {
	return slices.ContainsFunc(s.Steps, func(st Step) bool {
		return st.effectful() && st.Phase == Succeeded && st.Attempt > 0 && st.since > position
	})
}
