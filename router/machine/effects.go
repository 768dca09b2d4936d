package machine

import (
	"fmt"
	"slices"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// Effect is something that the run owes the world. Each may be performed any
// number of times. Exactly one field is set.
type Effect struct {
	// Think calls a decider.
	Think *Thought
	// Dispatch queues a step's present attempt, and Abort tells its worker to stop.
	Dispatch, Abort *Step
	// Wake tells the worker of its parent that a called step has ended.
	Wake *Step
	// Publish sends the run to its caller.
	Publish bool
}

// Pending lists the effects of the records after position since that are still
// owed. The loop performs them before it acks an input, so a crash in between
// loses nothing.
func (s *State) Pending(since int) []Effect {
	var effects []Effect
	if s.deciding > since {
		effects = append(effects, Effect{Think: &Thought{Position: s.deciding}})
	}
	for i := range s.Steps {
		switch st := &s.Steps[i]; {
		case st.Phase.thinks() && st.since > since:
			effects = append(effects, Effect{Think: &Thought{st.ID, st.since}})
		case st.Phase == Queued && st.since > since:
			effects = append(effects, Effect{Dispatch: st})
		case st.abortedAt > since:
			effects = append(effects, Effect{Abort: st})
		}
		if st := &s.Steps[i]; st.call != nil && st.Phase.ended() && st.since > since {
			effects = append(effects, Effect{Wake: st})
		}
	}
	// A request that joined another run hears from that one.
	if s.rested > since && s.Joined == "" && (s.Ended != "" || len(s.OpenWaits()) > 0) {
		effects = append(effects, Effect{Publish: true})
	}
	return effects
}

// Rested is the position at which the run last ended or began to wait, or zero.
func (s *State) Rested() int { return s.rested }

// Busy reports whether the run has, or may at any moment get, work in a queue.
func (s *State) Busy() bool {
	return s.Thinking() || slices.ContainsFunc(s.Steps, func(st Step) bool { return st.Phase == Queued || st.Phase == InReview })
}

// Thinking reports whether the run waits for a decider.
func (s *State) Thinking() bool {
	return s.deciding != 0 || slices.ContainsFunc(s.Steps, func(st Step) bool { return st.Phase.thinks() })
}

// AttemptOf names a step's present attempt.
func (s *State) AttemptOf(st *Step) wire.Attempt {
	return wire.Attempt{Caller: s.Key.Caller, Run: s.Key.Run, Step: st.ID, Number: st.Attempt}
}

// Work is the message for a queued step.
func (s *State) Work(st *Step) wire.Step {
	work := wire.Step{
		Attempt: s.AttemptOf(st), Skill: st.Pin.Skill, Version: st.Pin.Version, Digest: st.Pin.Digest,
		User: s.request().User, Time: s.Requested.Time,
		// The time keeps apart the runs of two buses that count from the same number.
		Key:       jsonx.Digest(fmt.Sprint(s.Key.Tokens(), " ", st.ID, " ", s.Created.UnixNano())),
		TimeoutMS: st.Skill.AttemptTimeout().Milliseconds(), Claim: !st.Skill.IsRead(),
	}
	if t := s.Requested.Trace; t != nil {
		work.Traceparent, work.Tracestate = t.OfAttempt(st), t.State
	}
	// They resolved when the step was queued. If they cannot be read now, the worker asks again.
	var err error
	if work.Args, err = s.Whole(st); err != nil || sizeOf(work.Args) > wire.MaxArgsBytes {
		work.Args, work.Large = skills.Args{}, true
	}
	return work
}
