package machine

import (
	"slices"
	"time"

	"github.com/skillbus/skillbus/bus"
)

// claimGrace is how long after its timeout a claimed step's report may take.
const claimGrace = 2 * time.Minute

// earliest ignores zero times, which mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// timeout is when the request's own timeout passes, or zero if it has none.
func (s *State) timeout() time.Time {
	if s.request().Timeout == 0 {
		return time.Time{}
	}
	return s.Requested.Time.Add(s.request().Timeout.Std()).UTC()
}

// deadline is when the run expires as a whole, or zero. A run that waits for a
// person is not idle.
func (s *State) deadline() time.Time {
	if s.Stop != nil || s.Ended != "" {
		return time.Time{}
	}
	if timeout := s.timeout(); !timeout.IsZero() || len(s.OpenWaits()) > 0 {
		return timeout
	}
	return s.Updated.Add(s.limits().Idle.Std())
}

// due is when a step needs a tick, or zero.
func (s *State) due(st *Step) time.Time {
	switch {
	case !st.Held():
		return st.until
	case s.awaitsChild(st): // its timeout stands still meanwhile
		return time.Time{}
	case st.resumed.After(st.Claim.At):
		return st.resumed.Add(st.Skill.AttemptTimeout() + claimGrace)
	}
	return st.Claim.At.Add(st.Skill.AttemptTimeout() + claimGrace)
}

// NextDeadline is the earliest time at which a tick changes the run, or zero.
func (s *State) NextDeadline() time.Time {
	if s.Position == 0 {
		return time.Time{}
	}
	next := s.deadline()
	for _, w := range s.OpenWaits() {
		next = earliest(next, w.Expires)
	}
	for i := range s.Steps {
		next = earliest(next, s.due(&s.Steps[i]))
	}
	return next
}

// Due reports whether a deadline has passed.
func (s *State) Due(now time.Time) bool { return passed(s.NextDeadline(), now) }

func passed(deadline, now time.Time) bool { return !deadline.IsZero() && !deadline.After(now) }

// Paused reports whether the run has ever waited for a person, a backoff or a worker.
func (s *State) Paused() bool { return s.paused }

// ticked gets the run's deadline as it stood before this record, which moves it.
func (d *draft) ticked(t *Ticked, deadline time.Time) {
	for _, w := range d.OpenWaits() {
		if passed(w.Expires, d.Updated) {
			d.stop(bus.Expired, bus.ErrExpired.With("nobody answered in time: %s", w.Prompt))
		}
	}
	if passed(deadline, d.Updated) {
		d.stop(bus.Expired, bus.ErrExpired.With("the run did not finish in time%s", d.holdup()))
	}
	for i := range d.Steps {
		st := &d.Steps[i]
		pin, repinned := t.Repins[st.ID]
		switch due := passed(d.due(st), d.Updated); {
		case st.Held() && slices.Contains(t.Lost, st.ID):
			d.doubt(st, "its worker "+st.Claim.Worker+" was lost")
		case st.Held() && due:
			d.doubt(st, "its worker "+st.Claim.Worker+" never reported")
		case d.Stop != nil:
		case due:
			d.move(st, Moved{To: Queued})
		case repinned && st.Unstarted() && pin.Skill == st.Pin.Skill:
			d.move(st, Moved{To: Pending, Pin: &pin})
		}
	}
}

// holdup says what a run was waiting for.
func (s *State) holdup() string {
	if s.stall != "" {
		return ": " + s.stall
	}
	for _, st := range s.Steps {
		if st.Phase == Queued || st.Phase == Parked {
			return "; it was waiting for " + st.Pin.Skill
		}
	}
	return ""
}
