package router

import (
	"context"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/internal/registry"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/skills"
)

// Rehearsal makes the inputs that a router would give the machine, over a fixed
// set of skills. It has no connection, so it can store and run nothing.
type Rehearsal struct{ r *Router }

// Rehearse indexes the skills in search. The rehearsal decides locally, for one team.
func Rehearse(all []*skills.Skill, search *prefilter.Prefilter) Rehearsal {
	r := &Router{Options: Options{Prefilter: search, Decider: decide.Local{}, Timezone: time.Local}, registry: registry.Fixed(all)}
	r.reindex()
	return Rehearsal{r}
}

// With is a rehearsal over the same skills and index, with other settings.
func (h Rehearsal) With(p policy.Policy, d decide.Decider, zone *time.Location) Rehearsal {
	r := &Router{Options: Options{Prefilter: h.r.Prefilter, Policy: p, Decider: d, Timezone: zone}, registry: h.r.registry}
	r.index.generation = r.registry.Generation()
	return Rehearsal{r}
}

// Skill is the version that a new step would get, or nil.
func (h Rehearsal) Skill(id string) *skills.Skill {
	if choice, _ := h.r.registry.Choose(context.Background(), id); choice != nil { // a fixed registry does not fail
		return choice.Skill
	}
	return nil
}

// Library is the machine's.
func (h Rehearsal) Library(pin machine.Pin) (*skills.Skill, error) {
	return h.r.registry.ByDigest(context.Background(), pin.Digest)
}

// Request takes a recorded request again, at its own time.
func (h Rehearsal) Request(ctx context.Context, caller string, recorded *machine.Requested) (*machine.Requested, error) {
	return h.r.readRequest(ctx, caller, arrival{data: jsonx.Must(recorded.Request), sequence: recorded.Sequence, time: recorded.Time})
}

// Pins are those for one skill's call of another.
func (h Rehearsal) Pins(ctx context.Context, caller, skill string) ([]machine.Pin, error) {
	return h.r.pins(ctx, caller, skills.Plan{{Skill: skill}})
}

// Consult answers a call of the decider. earlier are the runs before s in its
// conversation, oldest first, and stay as they are. An error is an outage.
func (h Rehearsal) Consult(ctx context.Context, s *machine.State, thought machine.Thought, earlier []*machine.State) (machine.Input, error) {
	switch st := s.Step(thought.Step); {
	case st == nil:
		return h.plan(ctx, s, thought, earlier)
	case st.Phase == machine.Checking:
		return h.r.check(ctx, s, st, thought)
	default:
		return h.r.fill(ctx, s, st, thought)
	}
}

func (h Rehearsal) plan(ctx context.Context, s *machine.State, thought machine.Thought, earlier []*machine.State) (machine.Input, error) {
	task := h.r.task(s)
	var ids []string
	for _, run := range earlier {
		task.Turns, ids = append(task.Turns, h.turnOf(run)), append(ids, run.Key.Run)
	}
	if len(earlier) > 0 && s.Decided == nil && !s.Requested.Request.DryRun {
		last := earlier[len(earlier)-1]
		if in, settled, err := reply(ctx, task, last, thought); settled || err != nil {
			return in, err
		}
	}
	// With no conversation the router looks for no turns, and the decider brings them.
	alone, requested := *s, *s.Requested
	alone.Requested, requested.Request.Conversation = &requested, ""
	in, err := h.With(h.r.Policy, withTurns{h.r.Decider, task.Turns}, h.r.Timezone).r.plan(ctx, &alone, thought)
	if err == nil {
		in.Decided.Turns = ids
	}
	return in, err
}

// turnOf tells a recorded turn in terms of today's manifests.
func (h Rehearsal) turnOf(run *machine.State) decide.Turn {
	turn := turnOf(run)
	for i, step := range turn.Steps {
		if skill := h.Skill(step.Skill.ID); skill != nil {
			turn.Steps[i].Skill = skill
		}
	}
	return turn
}

// reply settles a text that only answers or dismisses the run that waits before it.
func reply(ctx context.Context, task decide.Task, last *machine.State, thought machine.Thought) (in machine.Input, settled bool, err error) {
	if status := last.Status(); status != bus.NeedsInput && status != bus.NeedsApproval {
		return in, false, nil
	}
	for _, w := range last.OpenWaits() {
		if w.Kind != bus.Question {
			continue
		}
		if answers, err := decide.Answers(ctx, task, w.Wait); answers || err != nil {
			return machine.Input{Joined: &machine.Joined{For: thought, Run: last.Key.Run}}, true, err
		}
	}
	return machine.Input{Decided: &machine.Decided{For: thought, Decision: bus.Decision{Decider: "local"}}}, decide.Dismisses(task.Text), nil
}

type withTurns struct {
	decide.Decider
	turns []decide.Turn
}

func (w withTurns) Select(ctx context.Context, task decide.Task) (decide.Choice, error) {
	task.Turns = w.turns
	return w.Decider.Select(ctx, task)
}
