package machine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// Apply folds a transition that Advance made from this state at that time. It
// fails only if the library does.
func (s *State) Apply(t Transition, at time.Time) (*State, error) {
	n := s.next(at)
	n.take(t.Input)
	for _, e := range t.Events {
		if err := n.apply(e, t.Input); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// take stores what an input brings. What follows from it is for the events.
func (s *State) take(in Input) {
	switch {
	case in.Requested != nil:
		s.Requested, s.pins = in.Requested, in.Requested.Pins
	case in.Decided != nil:
		s.takeDecided(in.Decided)
	case in.Joined != nil:
		s.Joined, s.deciding, s.stall = in.Joined.Run, 0, ""
	case in.Checked != nil:
		s.takeChecked(in.Checked)
	case in.Filled != nil:
		s.takeFilled(in.Filled)
	case in.Stalled != nil:
		s.stall = in.Stalled.Cause
	case in.Claimed != nil:
		st := s.Step(in.Claimed.Step)
		st.Claim = &Claim{in.Claimed.Worker, in.Claimed.Nonce, s.Updated}
		st.worker, st.open = in.Claimed.Worker, plus(st.open, in.Claimed.Nonce)
	case in.Called != nil:
		s.pins = slices.Concat(in.Called.Pins, slices.DeleteFunc(slices.Clone(s.pins), func(p Pin) bool { return p.Skill == in.Called.Skill || slices.Contains(in.Called.Pins, p) }))
	case in.Recalled != nil:
		s.Step(in.Recalled.Step).cachedFrom = in.Recalled.Run
	case in.Reported != nil:
		st := s.Step(in.Reported.Step)
		st.worker, st.reported, st.reportedAt = in.Reported.Worker, in.Reported, s.Position
		if in.Reported.Outcome != wire.Unknown {
			st.open = slices.DeleteFunc(slices.Clone(st.open), func(nonce string) bool { return nonce == in.Reported.Nonce })
		}
	case in.Acted != nil && in.Acted.Verb != Cancel:
		s.takeActed(in.Acted)
	}
}

// takeFilled keeps the values that fit. The others are asked for.
func (s *State) takeFilled(f *Filled) {
	s.stall, s.Tokens = "", s.Tokens.Plus(f.Tokens)
	st := s.Step(f.For.Step)
	given := s.Given(st)
	fresh := skills.Args{}.With(f.Args)
	maps.DeleteFunc(fresh, func(name string, _ json.RawMessage) bool {
		_, declared := st.Skill.Input.Param(name)
		return !declared || given[name] != nil
	})
	bad, cause := s.misfits(st, fresh)
	for _, name := range bad {
		delete(fresh, name)
	}
	st.Args, st.unfilled, st.rejection = st.Args.With(fresh), false, cause
	st.unsure = slices.Concat(bad, f.Unsure)
}

func (s *State) takeActed(a *Acted) {
	w := s.Wait(a.Action.Wait)
	w.Acted, s.Alias = a, cmp.Or(a.Request, s.Alias)
	st := s.Step(w.Step)
	switch {
	case a.Verb == Approve:
		st.approved, st.approvedBy = w.Binding, a.By.String()
	case a.Verb == Settle:
		st.retriedBlind = false
	case a.Verb == Answer && st != nil:
		st.Args, st.confirmed, st.unfilled, st.rejection = st.Args.With(a.Action.Args), false, a.Action.Text != "", ""
	}
}

func (s *State) apply(e Event, in Input) error {
	switch {
	case e.Deciding:
		s.deciding = s.Position
	case e.Planned != nil:
		s.plans, s.firstOfPlan, s.firstWaitOfPlan = s.plans+1, len(s.Steps), len(s.Waits)
		return s.addSteps(e.Planned)
	case e.Added != nil:
		return s.addSteps(e.Added)
	case e.Answers != "":
		child := s.Step(e.Answers)
		child.call, child.calls = in.Called, plus(child.calls, in.Called.key())
	case e.Moved != nil:
		return s.applyMoved(e.Moved, in)
	case e.Opened != nil:
		s.Waits, s.rested, s.paused = append(s.Waits, Wait{Opened: *e.Opened}), s.Position, true
	case e.Closed != "":
		s.Wait(e.Closed).ClosedAt = s.Position
	case e.Stopping != nil:
		s.Stop, s.stopped, s.deciding, s.stall = e.Stopping, s.Position, 0, ""
	case e.Ended != "":
		s.Ended, s.rested = e.Ended, s.Position
	}
	return nil
}

func (s *State) addSteps(planned []PlannedStep) error {
	for _, p := range planned {
		pin, _ := findPin(s.pins, p.Skill)
		skill, err := s.library(pin)
		if err != nil {
			return fmt.Errorf("skill %s: %w", p.Skill, err)
		}
		st := Step{
			ID: p.ID, Pin: pin, Skill: skill, Phase: Pending, Args: p.Args, After: p.After, Hint: p.Hint,
			Parent: p.Parent, since: s.Position,
		}
		if parent := s.Step(p.Parent); parent != nil {
			st.fromCode = parent.fromCode || parent.Skill.Workflow() == nil
		}
		st.unfilled = s.decides() && !st.fromCode
		if p.Written > 0 {
			st.Args = Written(s.request())[p.Written-1].Args.With(p.Args)
			refs, _ := st.Args.Refs() // the plan's checks refused any that are malformed
			st.confirmed = len(refs) == 0 && slices.Contains(s.Requested.Confirmed, p.Skill)
		}
		s.Steps = append(s.Steps, st)
	}
	return nil
}

func findPin(pins []Pin, skill string) (Pin, bool) {
	if i := slices.IndexFunc(pins, func(p Pin) bool { return p.Skill == skill }); i >= 0 {
		return pins[i], true
	}
	return Pin{}, false
}

func (s *State) applyMoved(m *Moved, in Input) error {
	st := s.Step(m.Step)
	if st.Phase == Queued && (m.To == Skipped || m.To == InReview && s.Stop != nil) {
		st.abortedAt = s.Position
	}
	if st.effectful() && (m.To == Queued || m.To.ended()) {
		s.changes++
	}
	if st.Parent != "" && m.To.ended() {
		s.Step(st.Parent).resumed = s.Updated
	}
	st.Phase, st.since, st.until, st.Error, st.missing = m.To, s.Position, m.Until, m.Error, m.Missing
	switch m.To {
	case Queued:
		st.Queued = earliest(st.Queued, s.Updated)
		st.Attempt, st.Claim, st.changes = st.Attempt+1, nil, s.changes
		if st.confirmed && st.Skill.AsksFirst() {
			st.approvedBy = s.Owner().String()
		} else if m.Unasked {
			st.approved, st.approvedBy = st.checkedFor, bus.ByPolicy
		}
	case BackingOff:
		st.failures, s.paused = st.failures+1, true
		st.retriedBlind = st.retriedBlind || st.unreported()
	case Parked:
		s.paused = true
	case Nesting:
		s.paused, st.retriedBlind = s.paused || st.Attempt > 0, st.retriedBlind || st.unreported()
	case Succeeded:
		st.Result, st.Stored = s.resultFor(m, in)
		st.Weak = m.Reuses == "" && s.isWeak(st)
	}
	if m.Pin == nil {
		return nil
	}
	skill, err := s.library(*m.Pin)
	if m.Pin.Digest != st.Pin.Digest {
		st.confirmed, st.approved, st.approvedBy = false, "", ""
	}
	st.Pin, st.Skill = *m.Pin, skill
	return err
}

// resultFor takes a result from where it is recorded: another step, a report, the
// cache or a settlement.
func (s *State) resultFor(m *Moved, in Input) (skills.Result, *wire.Stored) {
	switch {
	case m.Reuses != "":
		return s.Step(m.Reuses).Result, s.Step(m.Reuses).Stored
	case in.Reported != nil && in.Reported.Stored != nil:
		return in.Reported.Result, in.Reported.Stored
	case in.Reported != nil:
		return in.Reported.Completed(), nil
	case in.Recalled != nil:
		return in.Recalled.Result, nil
	}
	return skills.Result{Output: in.Acted.Action.Output, Summary: "settled as done by the caller " + in.Acted.By.String()}.Completed(), nil
}
