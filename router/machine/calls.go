package machine

import (
	"slices"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// callKey names one call of one delivery.
type callKey struct {
	nonce    string
	sequence int
}

func (c *Called) key() callKey { return callKey{c.Nonce, c.Sequence} }

func (c *Called) sameAs(other *Called) bool {
	return c.Skill == other.Skill && jsonx.Digest(c.Args.JSON()) == jsonx.Digest(other.Args.JSON()) && jsonx.Digest(c.Stored) == jsonx.Digest(other.Stored)
}

// Answer finds the child that stands for a call, or returns nil.
func (s *State) Answer(c *Called) *Step {
	if i := slices.IndexFunc(s.Steps, func(st Step) bool { return st.Parent == c.Step && slices.Contains(st.calls, c.key()) }); i >= 0 {
		return &s.Steps[i]
	}
	return nil
}

func (s *State) admitCall(c *Called) error {
	st, err := s.StepOf(c.Step, c.Namespace)
	switch child := s.Answer(c); {
	case err != nil:
		return err
	case c.Nonce == "":
		return bus.ErrBadRequest.With("a call needs a nonce")
	case child != nil:
		return &Stale{child.since - 1}
	case s.Stop != nil:
		return s.Stop.Error
	case st.Phase != Queued || st.Attempt != c.Attempt || !st.Skill.IsRead() && (st.Claim == nil || st.Claim.Nonce != c.Nonce):
		return bus.ErrCanceled.With("this attempt at %s is over", st.ID)
	}
	return nil
}

// called gives a call the child that an earlier delivery had for it, or a new one.
// So a parent that runs again repeats none of its children.
func (d *draft) called(c *Called) {
	unclaimed := slices.DeleteFunc(d.children(d.Step(c.Step)), func(child *Step) bool {
		return child.call == nil || child.Pin.Skill != c.Skill ||
			slices.ContainsFunc(child.calls, func(k callKey) bool { return k.nonce == c.Nonce }) ||
			child.Phase.ended() && child.Phase != Succeeded && !d.hasActed(child)
	})
	if i := slices.IndexFunc(unclaimed, func(child *Step) bool { return child.call.sameAs(c) }); i >= 0 {
		d.emit(Event{Answers: unclaimed[i].ID})
		return
	}
	for _, child := range unclaimed {
		if d.hasActed(child) {
			d.err = bus.ErrConflict.With("an earlier attempt has called %s with other arguments, as %s; a skill that runs again must make the same calls", c.Skill, child.ID)
			return
		}
		if !child.Phase.ended() && !child.Skill.IsRead() {
			d.skip(child)
		}
	}

	p := &planner{State: d.State, parent: d.Step(c.Step)}
	// The planner is to know which arguments are set, and to find no reference in them.
	id, set := p.unusedID(), skills.Args{}
	for name := range c.Args {
		set[name] = []byte("null")
	}
	for name := range c.Stored {
		set[name] = []byte("null")
	}
	var added []PlannedStep
	err := p.add(PlannedStep{ID: id, Skill: c.Skill}, set)
	if err == nil {
		added, err = p.complete()
	}
	if refusal := d.addChildren(added, err); refusal != nil {
		d.err = refusal
	} else if err == nil {
		d.emit(Event{Answers: id})
	}
}

// Child is how a called step stands, for its parent's worker.
func (s *State) Child(st *Step) wire.Child {
	child := wire.Child{ID: st.ID, Done: st.Phase.ended(), Paused: s.awaitsPerson(st)}
	switch {
	case st.Phase == Succeeded:
		child.Result, child.Large = st.Result, st.Stored != nil
	case st.Phase == Failed:
		child.Error = new(wire.Fault(*st.Error))
	case child.Done && s.Stop != nil:
		child.Error = new(wire.Fault(*s.Stop.Error))
	case child.Done:
		child.Error = new(wire.Fault(*bus.ErrCanceled.With("%s was skipped", st.Pin.Skill)))
	}
	return child
}
