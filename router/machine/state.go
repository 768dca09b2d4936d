// Package machine is a run as a pure state machine. Advance decides what follows
// from an input, Apply folds a recorded transition, and Pending lists what the
// state still owes the world. Nothing here reads a clock or does I/O, so a run
// is the fold of its records, and feeding their inputs again gives the same ones.
package machine

import (
	"cmp"
	"slices"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

// Library returns the skill that a pin names. A digest's content never changes,
// so this keeps the machine pure.
type Library func(Pin) (*skills.Skill, error)

// State is a run after some number of records. Advance and Apply return a new
// State and leave the old one as it is, so a State can be shared.
type State struct {
	Key wire.Key
	// Position counts the records. It is zero before the run has begun.
	Position         int
	Created, Updated time.Time
	Requested        *Requested
	Steps            []Step
	Waits            []Wait
	// Decided is the latest answer of a decider, and Tokens the sum of all.
	Decided *Decided
	Tokens  bus.Tokens
	Stop    *Stop
	// Ended is empty until the run is over.
	Ended bus.Status
	// Earlier and Constraints are what the first plan took from the conversation.
	Earlier, Constraints []string
	// Joined is the run whose question this request answered, and Alias the id of
	// the last request that answered one of this run's.
	Joined, Alias string

	library Library
	values  Values
	pins    []Pin
	// deciding is the position of the record that called for a plan, until one comes.
	deciding int
	// plans counts the plans made. The steps of the latest start at firstOfPlan,
	// and the waits since then at firstWaitOfPlan.
	plans, firstOfPlan, firstWaitOfPlan int
	// again says that the decider is to see the latest plan's results, and rounds
	// counts the plans that came of that.
	again  bool
	rounds int
	// stall says why the decider has not answered.
	stall string
	// stopped and rested are the positions at which the run began to stop, and
	// last ended or opened a wait.
	stopped, rested int
	// changes counts the starts and ends of steps that are not reads.
	changes int
	// paused is set once the run has waited for a person, a backoff or a worker.
	paused bool
}

// Step is one call of a skill.
type Step struct {
	ID    string
	Pin   Pin
	Skill *skills.Skill
	Phase Phase
	// Args may hold references. The request's inputs and the defaults are not among them.
	Args  skills.Args
	After []string
	Hint  string
	// Parent is empty for a step of the run's own plan.
	Parent string

	// Attempt counts dispatches. Claim is the present attempt's, if it has one.
	Attempt int
	Claim   *Claim
	// Queued is when the first attempt was.
	Queued time.Time
	Result skills.Result
	// Stored stands for an output that Result leaves out for its size.
	Stored *wire.Stored
	Error  *bus.Error
	// Weak says that the skill doubts its result, and that another way to it is
	// sought or was found.
	Weak bool

	// call holds the arguments of a child that was called, and calls are all that
	// it answers, from each delivery of its parent.
	call  *Called
	calls []callKey
	// fromCode means that a skill's code gave rise to the step, and not the request.
	fromCode bool
	// resumed is when a child last ended.
	resumed    time.Time
	cachedFrom string

	// since is the position of the record that set Phase.
	since    int
	until    time.Time
	failures int
	worker   string
	// unfilled means that a decider has yet to read the arguments. unsure are
	// those that it could not, and rejection why its values did not fit.
	unfilled  bool
	unsure    []string
	rejection string
	missing   []string
	// confirmed means that the request approved the arguments as they stand.
	confirmed bool
	// approved is the binding of the approval that the step has.
	approved, approvedBy string
	// check is the last cross-check, and checkedFor its binding.
	check      *Checked
	checkedFor string
	// open are the nonces of claims that have had no definite report.
	open []string
	// retriedBlind means that an attempt of unknown outcome was followed by a retry,
	// and that nobody has settled the step since.
	retriedBlind bool
	// reported is the last report, and the position of its record.
	reported   *Reported
	reportedAt int
	// abortedAt is the position at which its worker was to be told to stop.
	abortedAt int
	// changes is the run's count when the step was queued.
	changes int
}

// Claim is a worker's leave to run an attempt.
type Claim struct {
	Worker, Nonce string
	At            time.Time
}

// Wait is a wait that is or was open.
type Wait struct {
	Opened
	// ClosedAt is the position of the record that closed it, or zero.
	ClosedAt int
	// Acted is the verb that closed it, if one did.
	Acted *Acted
}

// New is a run before its first record.
func New(key wire.Key, library Library) *State { return &State{Key: key, library: library} }

// WithValues is the state of a run that can read its stored values.
func (s *State) WithValues(values Values) *State {
	n := *s
	n.values = values
	return &n
}

// next is the copy that one transition changes.
func (s *State) next(now time.Time) *State {
	n := *s
	n.Steps, n.Waits = slices.Clone(s.Steps), slices.Clone(s.Waits)
	n.Position, n.Updated = s.Position+1, now.UTC()
	if s.Position == 0 {
		n.Created = n.Updated
	}
	return &n
}

// Step finds a step by id, or returns nil.
func (s *State) Step(id string) *Step {
	if i := slices.IndexFunc(s.Steps, func(st Step) bool { return st.ID == id }); i >= 0 {
		return &s.Steps[i]
	}
	return nil
}

// Wait finds a wait by id, open or not, or returns nil.
func (s *State) Wait(id string) *Wait {
	if i := slices.IndexFunc(s.Waits, func(w Wait) bool { return w.ID == id }); i >= 0 {
		return &s.Waits[i]
	}
	return nil
}

// OpenWaits lists the waits that are open, oldest first.
func (s *State) OpenWaits() []Wait {
	return slices.DeleteFunc(slices.Clone(s.Waits), func(w Wait) bool { return w.ClosedAt != 0 })
}

// Owner is who made the request.
func (s *State) Owner() policy.Actor {
	return policy.Actor{Caller: s.Key.Caller, User: s.Requested.Request.User}
}

// Status is where the run stands. A review goes before other waits.
func (s *State) Status() bus.Status {
	if w := s.leadingWait(); w != nil {
		return w.Kind.Status()
	}
	return cmp.Or(s.Ended, bus.Running)
}

// leadingWait is the oldest open review, else the oldest open wait, else nil.
func (s *State) leadingWait() *Wait {
	open := s.OpenWaits()
	if len(open) == 0 {
		return nil
	}
	return &open[max(slices.IndexFunc(open, func(w Wait) bool { return w.Kind == bus.Review }), 0)]
}

func (s *State) request() *bus.Request { return &s.Requested.Request }
func (s *State) limits() policy.Limits { return s.Requested.Limits.WithDefaults() }

// decides reports whether a decider makes the plans, not the caller.
func (s *State) decides() bool { return s.request().Text != "" }

// Written is the plan that a request holds, if it names a skill or a plan.
func Written(r *bus.Request) skills.Plan {
	if r.Skill != "" {
		return skills.Plan{{Skill: r.Skill, Args: r.Args}}
	}
	return r.Plan
}

// Awaits reports whether the run still needs that call of a decider.
func (s *State) Awaits(t Thought) bool {
	if t.Step == "" {
		return s.deciding != 0 && s.deciding == t.Position
	}
	st := s.Step(t.Step)
	return st != nil && st.Phase.thinks() && st.since == t.Position
}

// Answered lists the questions about a step that were answered in words, or with
// no step, those about the plan to come.
func (s *State) Answered(step string) []Wait {
	waits := s.Waits
	if step == "" {
		waits = waits[s.firstWaitOfPlan:]
	}
	return slices.DeleteFunc(slices.Clone(waits), func(w Wait) bool {
		return w.Step != step || w.Acted == nil || w.Acted.Verb != Answer || w.Acted.Action.Text == ""
	})
}

// Unstarted reports whether the step waits for a worker, and so may be pinned again.
func (st *Step) Unstarted() bool { return st.Phase == Parked || st.Phase == Queued && st.Claim == nil }

// Held reports whether a worker has claimed the step and not yet reported.
func (st *Step) Held() bool { return st.Phase == Queued && st.Claim != nil }

// Ran reports whether a worker's report gave the step its result.
func (st *Step) Ran() bool { return st.Phase == Succeeded && st.reportedAt == st.since }

// MayReport reports whether a worker's word on the step would still be recorded.
func (st *Step) MayReport() bool { return st.Phase == Queued || len(st.open) > 0 }

// unreported reports whether the present attempt has a claim and no definite report.
func (st *Step) unreported() bool { return st.Claim != nil && slices.Contains(st.open, st.Claim.Nonce) }

// inDoubt reports whether an earlier attempt at an idempotent step may have had its
// effect. Such a step can be neither dropped nor left to a new step with another key.
func (st *Step) inDoubt() bool { return st.retriedBlind && len(st.open) > 0 && !st.Skill.IsRead() }

// effectful reports whether the step itself can change anything. A workflow only
// has its steps do that.
func (st *Step) effectful() bool { return !st.Skill.IsRead() && st.Skill.Workflow() == nil }

// plus appends without touching a backing array that an earlier State shares.
func plus[T any](list []T, more ...T) []T { return append(slices.Clip(list), more...) }
