package machine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// TestRandomHistories adds its own checks to those that run.feed makes.
func TestRandomHistories(t *testing.T) {
	reached := map[string]bool{}
	for seed := range uint64(500) {
		w := &world{
			Rand: rand.New(rand.NewPCG(seed, 0)), approved: map[string]string{}, running: map[string]string{}, done: map[string]bool{},
		}
		w.run = start(seeded{t, seed, w}, w.request())
		for range 40 {
			w.check()
			reached[string(w.Status())] = true
			for _, st := range w.Steps {
				reached[string(st.Phase)] = true
			}
			if w.Ended != "" && w.IntN(3) == 0 {
				break
			}
			w.give(w.input())
		}
	}
	for _, status := range append(bus.Statuses(), "filling", "checking", "backing_off", "parked", "nesting", "skipped", "planned") {
		if !reached[string(status)] {
			t.Errorf("no history reached %s", status)
		}
	}
}

type seeded struct {
	*testing.T
	seed  uint64
	world *world
}

func (s seeded) Fatalf(format string, args ...any) {
	s.Helper()
	for _, in := range s.world.history {
		s.Logf("%.400s", jsonx.Must(in))
	}
	s.T.Fatalf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
}

// world is the deciders, workers and people around a run, with a ledger of their own.
type world struct {
	*run
	*rand.Rand
	history    []machine.Input
	deliveries []machine.Delivery
	// By step: the call that a person approved, the nonce of a claim with no
	// definite end, and whether a worker has reported success.
	approved, running map[string]string
	done              map[string]bool
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) plan() skills.Plan {
	var plan skills.Plan
	for i := range 1 + w.IntN(3) {
		step := parse[skills.PlanStep](oneOf(w, mailBob, write, `{"skill":"t/mail"}`, `{"skill":"t/read"}`, `{"skill":"t/put"}`,
			`{"skill":"t/upsert"}`, `{"skill":"t/count"}`, `{"skill":"t/audit"}`, `{"skill":"t/report"}`, `{"skill":"t/weekly"}`, `{"skill":"t/both"}`))
		if step.ID = fmt.Sprint("p", i); i > 0 && w.IntN(3) == 0 {
			step.Args = step.Args.With(skills.Args{"data": skills.Ref{From: plan[w.IntN(i)].ID}.JSON()})
		}
		plan = append(plan, step)
	}
	return plan
}

func (w *world) request() string {
	request := bus.Request{Text: "do it", DryRun: w.IntN(20) == 0, Timeout: skills.Duration(oneOf(w, 0, 0, time.Hour))}
	if w.IntN(2) == 0 {
		request.Text, request.Plan, request.Confirm = "", w.plan(), w.IntN(3) == 0
	}
	return string(jsonx.Must(request))
}

// input is mostly what the run waits for, and sometimes a mishap or a repeat.
func (w *world) input() machine.Input {
	w.now = w.now.Add(time.Duration(w.IntN(1e8)))
	var choices []machine.Input
	for _, e := range w.Pending(0) {
		if e.Think != nil {
			choices = append(choices, w.answerTo(*e.Think))
		}
	}
	for _, wait := range w.OpenWaits() {
		choices = append(choices, w.verbFor(wait))
	}
	for i := range w.Steps {
		choices = append(choices, w.workOn(&w.Steps[i])...)
	}
	switch roll := w.IntN(40); {
	case roll == 0:
		return cancel
	case roll < 4 && len(w.history) > 0:
		return oneOf(w, w.history...)
	case roll < 8 && len(w.deliveries) > 0:
		return w.reportOn(oneOf(w, w.deliveries...))
	case roll == 8 || len(choices) == 0:
		if w.NextDeadline().After(w.now) {
			w.now = w.NextDeadline()
		}
		return tick
	}
	return oneOf(w, choices...)
}

func (w *world) answerTo(thought machine.Thought) machine.Input {
	if st := w.Step(thought.Step); st != nil && st.Phase == machine.Checking {
		return machine.Input{Checked: &machine.Checked{For: thought}}
	}
	if thought.Step != "" {
		args := oneOf(w, `{}`, `{"to":"bob@example.com", "data":[ 1 ]}`, `{"to":5, "q":{"$from":"s1"}}`)
		return machine.Input{Filled: &machine.Filled{For: thought, Args: parse[skills.Args](args)}}
	}
	if w.IntN(6) == 0 {
		return machine.Input{Decided: &machine.Decided{For: thought, Question: oneOf(w, "Which?", "")}}
	}
	return machine.Input{Decided: &machine.Decided{For: thought, Plan: w.plan(), Pins: pinsOf(skills.Draft), Again: w.IntN(4) == 0}}
}

func (w *world) verbFor(wait machine.Wait) machine.Input {
	switch {
	case wait.Kind == bus.Review:
		return w.verb(machine.Settle, wait.Step, `{"outcome":"`+oneOf(w, "succeeded", "failed", "retry", "retry")+`"}`)
	case w.IntN(10) == 0:
		return w.verb(machine.Deny, wait.Step, `{}`)
	case wait.Kind == bus.Approval:
		return w.verb(machine.Approve, wait.Step, `{}`)
	}
	return w.verb(machine.Answer, wait.Step, oneOf(w, `{"text":"Bob"}`, `{"args":{"to":"eve@example.com"}}`))
}

func (w *world) workOn(st *machine.Step) []machine.Input {
	claim := w.claiming(st.ID, fmt.Sprint(len(w.history)))
	versions := []string{skills.Draft}
	if slices.ContainsFunc(pinsOf("2.0.0"), func(p machine.Pin) bool { return p.Skill == st.Pin.Skill }) {
		versions = append(versions, "2.0.0")
	}
	switch {
	case (st.Held() || st.Phase == machine.Queued && st.Skill.IsRead()) && w.IntN(3) == 0:
		d := w.delivery(st.ID, "")
		if st.Held() {
			d = w.delivery(st.ID, st.Claim.Nonce)
		}
		skill := oneOf(w, "t/mail", "t/read", "t/write", "t/put", "t/audit", "t/weekly", "t/both")
		return []machine.Input{calling(d, w.IntN(3), skill, oneOf(w, `{}`, `{"to":"bob@example.com"}`))}
	case st.Held():
		return []machine.Input{w.reportOn(w.delivery(st.ID, st.Claim.Nonce)), oneOf(w, lost(st.ID), claim, claim)}
	case st.Phase == machine.Parked || st.Phase == machine.Queued && w.IntN(6) == 0:
		return []machine.Input{w.repinning(st.ID, oneOf(w, versions...)), outcome(w.delivery(st.ID, ""), wire.NotHere)}
	case st.Phase == machine.Queued && st.Skill.IsRead():
		return []machine.Input{w.reportOn(w.delivery(st.ID, ""))}
	case st.Phase == machine.Queued:
		return []machine.Input{claim}
	}
	return nil
}

func (w *world) reportOn(d machine.Delivery) machine.Input {
	if w.IntN(2) == 0 {
		return success(d, oneOf(w, `{"n": 1}`, `{"n": 1, "confidence": 0.2}`, `[ "<a>", 2 ]`, ``))
	}
	return outcome(d, oneOf(w, wire.Failed, wire.Retry, wire.Unknown))
}

func (w *world) call(step string) string { return w.Step(step).Pin.Digest + w.args(step) }

// give feeds an input, and enters it in the ledger if the run took it.
func (w *world) give(in machine.Input) {
	w.history = append(w.history, in)
	before := w.State
	err := w.feed(in)
	if errors.Is(err, machine.ErrDue) {
		w.must(tick) // else the router's loop would spin
		equal(w.t, w.Due(w.now), false)
		return
	}
	switch {
	case err != nil:
	case before.Ended != "" && w.brief() != (&run{State: before}).brief():
		w.t.Fatalf("a run that had ended became %s", w.brief())
	case in.Claimed != nil:
		step := in.Claimed.Step
		if w.running[step] != "" && !w.Step(step).Skill.Repeatable() || w.done[step] {
			w.t.Fatalf("%s was claimed a second time", step)
		}
		w.running[step], w.deliveries = in.Claimed.Nonce, append(w.deliveries, in.Claimed.Delivery)
	case in.Reported != nil && in.Reported.Outcome != wire.Unknown && w.running[in.Reported.Step] == in.Reported.Nonce:
		w.done[in.Reported.Step] = in.Reported.Outcome == wire.Succeeded
		delete(w.running, in.Reported.Step)
	case in.Acted != nil && in.Acted.Verb == machine.Settle:
		delete(w.running, w.Wait(in.Acted.Action.Wait).Step)
	case in.Acted != nil && in.Acted.Verb == machine.Approve:
		step := w.Wait(in.Acted.Action.Wait).Step
		w.approved[step] = (&world{run: &run{State: before}}).call(step)
	}
}

func (w *world) check() {
	moving := w.Ended != "" || len(w.OpenWaits()) > 0 ||
		slices.ContainsFunc(w.Pending(0), func(e machine.Effect) bool { return e.Think != nil || e.Dispatch != nil })
	for _, st := range w.Steps {
		// The run's own deadline does not count: waiting for it is being stuck.
		moving = moving || st.Phase == machine.Parked || st.Phase == machine.BackingOff && !w.NextDeadline().IsZero()
		confirmed := w.Requested.Request.Confirm && st.Pin == pinOf("t/mail", skills.Draft) && w.args(st.ID) == `{"to":"bob@example.com"}`
		if st.Phase == machine.Queued && st.Skill.AsksFirst() && !confirmed && w.approved[st.ID] != w.call(st.ID) {
			w.t.Fatalf("%s is queued without approval", st.ID)
		}
		if w.Ended != "" && st.Status() == bus.StepRunning {
			w.t.Fatalf("%s outlives its run", st.ID)
		}
		if st.Phase == machine.Skipped && w.running[st.ID] != "" {
			w.t.Fatalf("%s was dropped, though it may have had its effect", st.ID)
		}
	}
	if !moving {
		w.t.Fatalf("the run is stuck: %s", w.brief())
	}
	if w.Ended != "" && (len(w.OpenWaits()) > 0 || w.Busy() || !w.NextDeadline().IsZero()) {
		w.t.Fatalf("the run has ended but is not at rest: %s", w.brief())
	}
}
