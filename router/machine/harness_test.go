package machine_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

// manifests are the skills of these tests, in the namespace t. Those of version
// 2.0.0 are pinned only where a test says so.
var manifests = []string{
	`{"id":"t/read", "permission_level":"read_only", "parameters":{"q":"string", "data":{}}}`,
	`{"id":"t/read", "version":"2.0.0", "side_effects":["log"], "parameters":{"q":"string", "data":{}}}`,
	`{"id":"t/query", "permission_level":"read_only", "output_type":"table",
	  "parameters":{"region":{"type":"string", "default":"all"}}}`,
	`{"id":"t/report", "permission_level":"read_only", "output_type":"report",
	  "parameters":{"data":{"x-type":"table", "required":true}}}`,
	`{"id":"t/mail", "side_effects":["email"], "parameters":{"to":"email!", "body":{"x-type":"report"}}}`,
	`{"id":"t/mail", "version":"2.0.0", "side_effects":["email"], "parameters":{"to":"email!", "body":{"x-type":"report"}}}`,
	`{"id":"t/write", "permission_level":"normal", "parameters":{"q":"string"}}`,
	`{"id":"t/write", "version":"2.0.0", "permission_level":"normal", "parameters":{"q":"string"}}`,
	`{"id":"t/put", "permission_level":"normal", "idempotent":true}`,
	`{"id":"t/put", "version":"2.0.0", "side_effects":["disk"], "idempotent":true}`,
	`{"id":"t/count", "permission_level":"normal", "output_schema":{"n":"integer!"}}`,
	`{"id":"t/audit", "permission_level":"read_only", "dependencies":["query"]}`,
	`{"id":"t/hen", "permission_level":"read_only", "dependencies":["egg"]}`,
	`{"id":"t/egg", "permission_level":"read_only", "dependencies":["hen"]}`,
	`{"id":"t/orphan", "permission_level":"read_only", "dependencies":["other/secret"]}`,
	`{"id":"t/pure", "side_effects":[]}`,
	`{"id":"t/silent"}`,
	`{"id":"t/sensitive", "permission_level":"sensitive_action"}`,
	`{"id":"t/normal_effect", "permission_level":"normal", "side_effects":["disk"]}`,
	`{"id":"t/upsert", "side_effects":["db"], "idempotent":true}`,
	`{"id":"t/weekly", "parameters":{"region":"string", "to":"email"}, "run":{"workflow":[{"id":"a", "skill":"query"},
	  {"id":"b", "skill":"report"}, {"id":"c", "skill":"mail", "after":["b"]}]}}`,
	`{"id":"t/both", "permission_level":"read_only", "run":{"workflow":[{"skill":"read", "args":{"q":{"$from":"input", "path":"/q"}}}, {"skill":"write"}]}}`,
	`{"id":"t/loop", "run":{"workflow":[{"skill":"read"}, {"skill":"loop"}]}}`,
}

var catalog = func() (all []*skills.Skill) {
	for _, text := range manifests {
		m := parse[skills.Manifest](text)
		m.Description = "A skill for tests."
		skill, err := skills.New(m, skills.Origin{})
		if err != nil {
			panic(err)
		}
		all = append(all, skill)
	}
	return all
}()

func parse[T any](text string) (v T) {
	if err := jsonx.Strict([]byte(text), &v); err != nil {
		panic(fmt.Errorf("%.200s: %w", text, err))
	}
	return v
}

func library(pin machine.Pin) (*skills.Skill, error) {
	if i := slices.IndexFunc(catalog, func(s *skills.Skill) bool { return s.Digest() == pin.Digest }); i >= 0 {
		return catalog[i], nil
	}
	return nil, errors.New("no such digest")
}

func pinsOf(version string) (pins []machine.Pin) {
	for _, s := range catalog {
		if s.Version == version {
			pins = append(pins, machine.Pin{Skill: s.ID, Version: s.Version, Digest: s.Digest(), Queue: "q"})
		}
	}
	return pins
}

func pinOf(skill, version string) machine.Pin {
	pins := pinsOf(version)
	return pins[slices.IndexFunc(pins, func(p machine.Pin) bool { return p.Skill == skill })]
}

var (
	key   = wire.Key{Caller: "default", Run: "r1"}
	epoch = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	alice = policy.Actor{Caller: "default", User: "alice"}
)

// tester lets a random history say which one failed.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// run drives a machine as the router's loop does, and checks after each input
// what must hold of every run.
type run struct {
	*machine.State
	t   tester
	now time.Time
	// folded is the state of another router, which only reads the records.
	folded *machine.State
	// holdChecks leaves cross-checks to the test. Else each passes at once.
	holdChecks bool
}

func requested(request string) *machine.Requested {
	r := &machine.Requested{
		Request: parse[bus.Request](request), Sequence: 1, Digest: jsonx.Digest(request), Time: epoch, Pins: pinsOf(skills.Draft),
	}
	if r.Request.Confirm {
		r.Confirmed = []string{"t/mail"}
	}
	return r
}

func start(t tester, request string) *run {
	t.Helper()
	return startWith(t, policy.Limits{}, request)
}

func startWith(t tester, limits policy.Limits, request string) *run {
	t.Helper()
	in := requested(request)
	in.Limits = limits
	return begin(t, in)
}

func begin(t tester, in *machine.Requested) *run {
	t.Helper()
	r := &run{machine.New(key, library), t, epoch, machine.New(key, library), false}
	r.must(machine.Input{Requested: in})
	return r
}

// snapshot is all that the loop can learn from a state.
func snapshot(s *machine.State) string {
	if s.Position == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s %s", jsonx.Must(s.View()), effects(s, 0), s.NextDeadline().UTC())
}

func effects(s *machine.State, since int) string {
	var all []string
	for _, e := range s.Pending(since) {
		switch {
		case e.Think != nil:
			all = append(all, strings.TrimSpace("think "+e.Think.Step))
		case e.Dispatch != nil:
			all = append(all, fmt.Sprintf("dispatch %s#%d", e.Dispatch.ID, e.Dispatch.Attempt))
		case e.Abort != nil:
			all = append(all, "abort "+e.Abort.ID)
		case e.Wake != nil:
			all = append(all, "wake "+e.Wake.ID)
		case e.Publish:
			all = append(all, "publish")
		}
	}
	return strings.Join(all, ", ")
}

func (r *run) feed(in machine.Input) error {
	r.t.Helper()
	before := snapshot(r.State)
	transition, next, err := r.Advance(in, r.now)
	if after := snapshot(r.State); after != before {
		r.t.Fatalf("Advance changed the old state\nfrom %s\n  to %s", before, after)
	}
	if err != nil {
		return err
	}
	record := string(jsonx.Must(transition))
	if r.folded, err = r.folded.Apply(parse[machine.Transition](record), r.now); err != nil {
		r.t.Fatalf("apply %s: %v", record, err)
	}
	r.State = next
	if advanced, folded := snapshot(next), snapshot(r.folded); advanced != folded {
		r.t.Fatalf("the records give another run\nadvanced %s\n  folded %s", advanced, folded)
	}
	return nil
}

func (r *run) must(in machine.Input) {
	r.t.Helper()
	if err := r.feed(in); err != nil {
		r.t.Fatalf("%.300s: %v; the run is %s", jsonx.Must(in), err, r.brief())
	}
	for i := 0; i < len(r.Steps) && !r.holdChecks; i++ {
		if st := r.Steps[i]; st.Phase == machine.Checking {
			r.check(st.ID, `{}`)
		}
	}
}

// check answers the call for a cross-check with a machine.Checked in JSON.
func (r *run) check(step, answer string) {
	r.t.Helper()
	c := parse[machine.Checked](answer)
	c.For = r.thought(step)
	r.must(machine.Input{Checked: &c})
}

func (r *run) refuses(in machine.Input, want error) {
	r.t.Helper()
	if err := r.feed(in); !errors.Is(err, want) {
		r.t.Fatalf("%.300s: got %v, want %v", jsonx.Must(in), err, want)
	}
}

// ignores returns the effects that the loop would perform again.
func (r *run) ignores(in machine.Input) string {
	r.t.Helper()
	err := r.feed(in)
	stale, ok := errors.AsType[*machine.Stale](err)
	if !ok {
		r.t.Fatalf("%.300s: got %v, want it to change nothing", jsonx.Must(in), err)
	}
	return effects(r.State, stale.Since)
}

// brief is the status and each step's phase, like "running: s1 queued, s2 pending".
func (r *run) brief() string {
	var steps []string
	for _, st := range r.Steps {
		steps = append(steps, st.ID+" "+string(st.Phase))
	}
	return strings.TrimSuffix(string(r.Status())+": "+strings.Join(steps, ", "), ": ")
}

func (r *run) is(want string) {
	r.t.Helper()
	if got := r.brief(); got != want {
		r.t.Fatalf("the run is %q (%s), want %q", got, r.View().Summary, want)
	}
}

// owes checks the effects of the last record.
func (r *run) owes(want string) {
	r.t.Helper()
	equal(r.t, effects(r.State, r.Position-1), want)
}

func (r *run) stoppedBy(kind *bus.Error, words string) {
	r.t.Helper()
	if err := r.View().Error; r.Ended == "" || err == nil || !errors.Is(err, kind) || !strings.Contains(err.Message, words) {
		r.t.Fatalf("the run is %s with %v, want it ended by %s with %q", r.brief(), err, kind.Code, words)
	}
}

func equal[T comparable](t tester, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t tester, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%q lacks %q", got, want)
	}
}

// args are what a step's worker gets.
func (r *run) args(step string) string { return string(r.Work(r.Step(step)).Args.JSON()) }

func (r *run) delivery(step, nonce string) machine.Delivery {
	return machine.Delivery{Step: step, Attempt: r.Step(step).Attempt, Namespace: "t", Worker: "worker-" + nonce, Nonce: nonce}
}

func (r *run) claiming(step, nonce string) machine.Input {
	return machine.Input{Claimed: &machine.Claimed{Delivery: r.delivery(step, nonce), Digest: r.Step(step).Pin.Digest}}
}

// pickUp does what a worker does before it runs a step.
func (r *run) pickUp(step string) machine.Delivery {
	r.t.Helper()
	if !r.Work(r.Step(step)).Claim {
		return r.delivery(step, "")
	}
	in := r.claiming(step, fmt.Sprint(r.Position))
	r.must(in)
	return in.Claimed.Delivery
}

func calling(d machine.Delivery, sequence int, skill, args string) machine.Input {
	d.Nonce = cmp.Or(d.Nonce, fmt.Sprint("read", d.Attempt))
	return machine.Input{Called: &machine.Called{Delivery: d, Sequence: sequence, Skill: skill, Args: parse[skills.Args](args), Pins: pinsOf(skills.Draft)}}
}

func success(d machine.Delivery, output string) machine.Input {
	return machine.Input{Reported: &machine.Reported{Delivery: d, Outcome: wire.Succeeded, Result: skills.Result{Output: json.RawMessage(output)}}}
}

func outcome(d machine.Delivery, o wire.Outcome) machine.Input {
	return machine.Input{Reported: &machine.Reported{Delivery: d, Outcome: o, Error: "boom"}}
}

func (r *run) succeed(step, output string) {
	r.t.Helper()
	r.must(success(r.pickUp(step), output))
}

func (r *run) end(step string, o wire.Outcome) {
	r.t.Helper()
	r.must(outcome(r.pickUp(step), o))
}

// verb is aimed at the latest wait of a step, or with no step, of the plan.
func (r *run) verb(verb machine.Verb, step, action string) machine.Input {
	a := parse[bus.Action](action)
	for _, w := range r.Waits {
		if w.Step == step {
			a.Wait = w.ID
		}
	}
	return machine.Input{Acted: &machine.Acted{Verb: verb, By: alice, Action: a}}
}

func (r *run) act(verb machine.Verb, step, action string) {
	r.t.Helper()
	r.must(r.verb(verb, step, action))
}

func (r *run) approve(step string) {
	r.t.Helper()
	r.act(machine.Approve, step, `{}`)
}

var (
	cancel = machine.Input{Acted: &machine.Acted{Verb: machine.Cancel, By: alice}}
	tick   = machine.Input{Ticked: &machine.Ticked{}}
)

func lost(step string) machine.Input {
	return machine.Input{Ticked: &machine.Ticked{Lost: []string{step}}}
}

func (r *run) repinning(step, version string) machine.Input {
	return machine.Input{Ticked: &machine.Ticked{Repins: map[string]machine.Pin{step: pinOf(r.Step(step).Pin.Skill, version)}}}
}

// sleep goes to the next deadline, and returns how far off it was.
func (r *run) sleep() time.Duration {
	r.t.Helper()
	slept := r.NextDeadline().Sub(r.now)
	r.now = r.NextDeadline()
	r.must(tick)
	return slept
}

func (r *run) thought(step string) machine.Thought {
	r.t.Helper()
	for _, e := range r.Pending(0) {
		if e.Think != nil && e.Think.Step == step {
			return *e.Think
		}
	}
	r.t.Fatalf("no decider is called for %q; the run is %s", step, r.brief())
	return machine.Thought{}
}

// decide answers the call for a plan with a machine.Decided in JSON.
func (r *run) decide(answer string) {
	r.t.Helper()
	d := parse[machine.Decided](answer)
	d.For, d.Pins = r.thought(""), append(d.Pins, pinsOf(skills.Draft)...)
	r.must(machine.Input{Decided: &d})
}

func (r *run) fill(step, args string, unsure ...string) {
	r.t.Helper()
	r.must(machine.Input{Filled: &machine.Filled{For: r.thought(step), Args: parse[skills.Args](args), Unsure: unsure}})
}

const (
	mailBob = `{"skill":"t/mail", "args":{"to":"bob@example.com"}}`
	inWords = `{"text":"do it"}`
)
