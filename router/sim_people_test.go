package router

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// This file is the callers, the people and the decider. People know of a run only
// what is published, so a wait that is not leaves its run stuck.

// simStories are the requests of one schedule, by their fields.
var simStories = [][]string{
	{`"skill":"t/read", "args":{"tag":"a"}`},
	{`"skill":"t/pay", "args":{"tag":"a"}`},
	{`"skill":"t/pay", "args":{"tag":"a"}, "confirm":true`},
	{`"skill":"t/pay", "args":{"tag":"a"}, "timeout":"6s"`},
	{`"skill":"t/pay"`},
	{`"skill":"t/write", "args":{"tag":"a"}`},
	{`"skill":"t/put", "args":{"tag":"a"}`},
	{`"skill":"t/flow", "args":{"tag":"a"}`},
	{`"skill":"t/order", "args":{"tag":"a"}`},
	{`"skill":"t/once", "args":{"tag":"a"}`},
	{`"skill":"t/browse", "args":{"tag":"a"}`},
	{`"plan":[{"id":"a", "skill":"t/pay", "args":{"tag":"a"}}, {"skill":"t/pay", "args":{"tag":"b"}, "after":["a"]}]`},
	{`"plan":[{"skill":"t/write", "args":{"tag":"a"}}, {"skill":"t/pay", "args":{"tag":"b"}}]`},
	{`"plan":[{"skill":"t/read", "args":{"tag":"a"}}, {"skill":"t/put", "args":{"tag":"b"}}]`},
	{`"text":"pay"`},
	{`"text":"write read"`},
	{`"text":"? write"`},
	{`"text":"once read"`},
	{`"text":"pay", "conversation":"c"`, `"text":"read", "conversation":"c"`},
	{`"skill":"t/write", "args":{"tag":"a"}`, `"skill":"t/balance", "args":{"tag":"a"}`, `"skill":"t/balance", "args":{"tag":"a"}`},
}

func (w *simWorld) planRequests() {
	for _, fields := range simPick(w, simStories...) {
		run := &simRun{key: wire.Key{Caller: wire.DefaultCaller}, fields: fields}
		w.runs = append(w.runs, run)
		w.after(w.delay(), func() { w.submit(run) })
	}
}

func (w *simWorld) submit(run *simRun) {
	body, named := run.fields, w.chance(70)
	if run.confirmed = strings.Contains(body, "confirm"); w.bug == bugConfirmAll && !run.confirmed && strings.HasPrefix(body, `"skill"`) {
		body += `, "confirm":true`
	}
	if named {
		run.key.Run = w.unique("run")
		body += `, "id":"` + run.key.Run + `"`
	}
	send := func() uint64 {
		w.tell("a caller submits {%s}", body)
		return simMust(w.store(&nats.Msg{Subject: simPrefix.Subject("requests"), Data: []byte("{" + body + "}")}, "", nil)).Sequence
	}
	if sequence := send(); !named {
		run.key.Run = wire.GeneratedID(sequence)
	} else if w.chance(20) {
		w.after(w.delay(), func() { send() })
	}
	run.knownBefore = w.knownEffects()
	if w.chance(12) {
		w.after(w.delay(), func() { w.act(run, machine.Cancel, bus.Action{}) })
	}
	if w.chance(10) {
		w.after(w.delay(), func() { w.act(run, "get", bus.Action{}) })
	}
}

func (w *simWorld) run(id string) *simRun {
	return w.runs[slices.IndexFunc(w.runs, func(run *simRun) bool { return run.key.Run == id })]
}

func (w *simWorld) hearResult(data []byte) {
	view := simDecode[*bus.Run](data)
	run := w.run(view.ID)
	run.results, run.over = append(run.results, view), run.over || view.Status.Ended()
	for _, wait := range view.Waiting {
		if !slices.Contains(run.waits, wait.ID) {
			run.waits = append(run.waits, wait.ID)
			w.after(w.delay(), func() { w.respond(run, view, wait) })
		}
	}
}

// respond is a person's word on a wait, which the ledger has from then on.
func (w *simWorld) respond(run *simRun, view *bus.Run, wait bus.Wait) {
	var step bus.Step
	if i := slices.IndexFunc(view.Steps, func(st bus.Step) bool { return st.ID == wait.Step }); i >= 0 {
		step = view.Steps[i]
	}
	action := bus.Action{Wait: wait.ID}
	switch {
	case wait.Kind == bus.Review:
		action.Outcome = simPick(w, bus.Done, bus.NotDone, bus.TryAgain, bus.TryAgain)
		entry := run.entry(step.Skill, step.Args)
		if entry.settled = true; action.Outcome == bus.TryAgain {
			entry.retries++
		}
		w.act(run, machine.Settle, action)
	case w.chance(10):
		w.act(run, machine.Deny, action)
	case wait.Kind == bus.Approval:
		entry := run.entry(step.Skill, wait.Args)
		entry.approved = append(entry.approved, step.Version)
		w.act(run, machine.Approve, action)
	default:
		action.Text = "go on"
		w.act(run, machine.Answer, action)
	}
}

// act sends a verb until it is answered, and sometimes once more.
func (w *simWorld) act(run *simRun, verb machine.Verb, action bus.Action) {
	action.ID = run.key.Run
	msg := &nats.Msg{Subject: simPrefix.Subject("runs", run.key.Caller, string(verb)), Reply: w.unique("_INBOX."), Data: jsonx.Must(action)}
	var again *simEvent
	var send func()
	send = func() {
		w.tell("a person sends %s %s", verb, msg.Data)
		again.cancel()
		again = w.after(wire.CallTimeout, send)
		w.onRouter(w.lag(), func(r *simRouter) { _ = r.handle(r.verb, msg) }) // no reply, so it is sent again
		if verb == "get" {
			again.cancel()
		}
	}
	w.inboxes[msg.Reply] = func(reply *nats.Msg) {
		again.cancel()
		if verb == machine.Cancel || verb == machine.Deny {
			_, err := wire.Decode[json.RawMessage](reply)
			run.canceled = run.canceled || err == nil
		}
	}
	if send(); w.chance(15) {
		w.after(w.delay(), send)
	}
}

// simDecider plans a step for each word of the text, again and again if it is
// asked to, and puts a question first for a "?".
type simDecider struct{ r *simRouter }

func (d simDecider) ask(what string) error {
	return d.r.link.call("asks the decider to", what, func() error { return nil })
}

func (d simDecider) Select(_ context.Context, task decide.Task) (choice decide.Choice, err error) {
	choice.Decider, choice.Confidence = "script", 1
	for word := range strings.FieldsSeq(task.Text) {
		if word != "?" {
			choice.Plan = append(choice.Plan, skills.PlanStep{Skill: "t/" + word})
		} else if len(task.Answers)+len(task.Earlier) == 0 {
			choice.Question = "Which?"
			break
		}
	}
	return choice, d.ask("plan")
}

func (d simDecider) Fill(context.Context, decide.Form) (decide.Filling, error) {
	return decide.Filling{Args: skills.Args{"tag": json.RawMessage(`"a"`)}}, d.ask("fill")
}

func (d simDecider) Check(context.Context, decide.Form) (decide.Verdict, error) {
	return decide.Verdict{}, d.ask("check")
}
