package router_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

// These tests bring about one fault each, on a real broker. The simulation combines them.

func confirmedPay(amount string) bus.Request {
	req := pay(amount)
	req.Confirm = true
	return req
}

// jam has a stream refuse every message, until mend is called.
func jam(b *bustest.Bus, name string) (mend func()) {
	js := must(jetstream.New(b.Conn()))
	config := must(js.Stream(b.Ctx, name)).CachedInfo().Config
	jammed := config
	jammed.MaxMsgSize = 1
	must(js.UpdateStream(b.Ctx, jammed))
	return func() { must(js.UpdateStream(b.Ctx, config)) }
}

func awaitRedelivery(t *testing.T, b *bustest.Bus, stream string) {
	js := must(jetstream.New(b.Conn()))
	bustest.Eventually(t, "the input has come again", func() bool {
		return must(js.Consumer(b.Ctx, stream, "caller-default")).CachedInfo().NumRedelivered > 0
	})
}

func TestAClaimIsGrantedOnlyToItsNonceAndOutlivesTheBroker(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	b.Router(router.Options{})
	b.Worker(bustest.Skill{Manifest: payManifest, Handler: bustest.Echo})()
	client, nc := b.Client(""), b.Conn()
	run := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, pay("1"))))
	must(client.Approve(b.Ctx, onWait(run)))
	queue := must(must(jetstream.New(nc)).Consumer(b.Ctx, "AGENT_SKILLS_bank", "test"))
	var step wire.Step
	must(0, json.Unmarshal(must(queue.Next(jetstream.FetchContext(b.Ctx))).Data(), &step))

	granted := func(nonce, digest string) bool {
		var grant wire.Grant
		bustest.Eventually(t, "a router answers the claim", func() bool {
			var err error
			grant, err = wire.Call[wire.Grant](b.Ctx, nc, "agent.workers.bank.claim", wire.Claim{Attempt: step.Attempt, Worker: "w", Nonce: nonce, Digest: digest})
			fault, _ := errors.AsType[*wire.Fault](err)
			return fault == nil || fault.Code != wire.Unavailable
		})
		return grant.Step != nil
	}
	if granted("edited", "other content") {
		t.Error("a worker with other code got the step")
	}
	for range 2 {
		if !granted("first", step.Digest) {
			t.Error("a claim must be granted, and again if it is sent again")
		}
	}
	if granted("second", step.Digest) {
		t.Error("a second delivery got the step too")
	}
	if b.Restart(); granted("third", step.Digest) {
		t.Error("the broker forgot the claim")
	}
}

func TestAnApprovalThatWasRecordedIsDispatchedByTheNextRouter(t *testing.T) {
	t.Parallel()
	var paid atomic.Int64
	b := bustest.New(t)
	stop := b.Router(router.Options{})
	b.Worker(counted(payManifest, &paid))
	client := b.Client("")
	run := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, pay("1"))))

	mend := jam(b, "AGENT_SKILLS_bank")
	body := `{"id":"` + run.ID + `", "wait":"` + run.Waiting[0].ID + `"}`
	must(0, b.Conn().Publish("agent.runs.default.approve", []byte(body)))
	awaitRedelivery(t, b, "AGENT_INPUTS")
	expect(t, bus.Running, must(client.Get(b.Ctx, run.ID)))
	stop()
	mend()
	b.Router(router.Options{})
	if expect(t, bus.Succeeded, must(client.Wait(b.Ctx, run.ID))); paid.Load() != 1 {
		t.Errorf("paid %d times", paid.Load())
	}
}

func TestARequestOutlastsATraceThatRefusesIt(t *testing.T) {
	b, client := start(t, router.Options{}, echo)
	mend := jam(b, "AGENT_TRACE")
	id := must(client.Submit(b.Ctx, bus.Request{Skill: "lab/echo"}))
	awaitRedelivery(t, b, "AGENT_REQUESTS")
	mend()
	expect(t, bus.Succeeded, must(client.Wait(b.Ctx, id)))
}

func TestAMessageIDHidesNoLaterRequest(t *testing.T) {
	b, client := start(t, router.Options{}, echo)
	js := must(jetstream.New(b.Conn()))
	if window := must(js.Stream(b.Ctx, "AGENT_REQUESTS")).CachedInfo().Config.Duplicates; window > 100*time.Millisecond {
		t.Fatalf("the stream remembers ids for %s", window)
	}
	for _, id := range []string{"first", "second"} {
		bustest.Eventually(t, "the request is stored", func() bool {
			return !must(js.Publish(b.Ctx, "agent.requests", []byte(`{"skill":"lab/echo", "id":"`+id+`"}`), jetstream.WithMsgID("1"))).Duplicate
		})
		expect(t, bus.Succeeded, must(client.Wait(b.Ctx, id)))
	}
}

func TestANewStreamOfRequestsNamesNoOldRun(t *testing.T) {
	t.Parallel()
	var paid atomic.Int64
	b := bustest.New(t)
	stop := b.Router(router.Options{})
	b.Worker(counted(payManifest, &paid))
	client := b.Client("")
	js := must(jetstream.New(b.Conn()))
	submit := func() string {
		ack := must(js.Publish(b.Ctx, "agent.requests", []byte(`{"skill":"bank/pay", "args":{"amount":1}, "confirm":true}`)))
		return expect(t, bus.Succeeded, must(client.Wait(b.Ctx, wire.GeneratedID(ack.Sequence)))).ID
	}
	first := submit()
	stop()
	must(0, js.DeleteStream(b.Ctx, "AGENT_REQUESTS"))
	b.Router(router.Options{})
	if second := submit(); second == first || paid.Load() != 2 {
		t.Errorf("the runs %s and %s paid %d times", first, second, paid.Load())
	}
}

func TestAStepThatTheSweepMissedIsQueuedAgain(t *testing.T) {
	t.Parallel()
	var paid atomic.Int64
	b := bustest.New(t)
	b.Router(router.Options{})
	b.Worker(counted(payManifest, &paid))()
	client := b.Client("")
	run := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, pay("1"))))
	must(client.Approve(b.Ctx, onWait(run)))

	// So things stand after a restart, if the sweep came while the run's timer was firing.
	js := must(jetstream.New(b.Conn()))
	must(0, js.DeleteStream(b.Ctx, "AGENT_SKILLS_bank"))
	swept := must(js.Stream(b.Ctx, "AGENT_THINK")).CachedInfo().Config.Subjects[1]
	must(js.Publish(b.Ctx, swept, nil))

	b.Worker(counted(payManifest, &paid))
	if expect(t, bus.Succeeded, must(client.Wait(b.Ctx, run.ID))); paid.Load() != 1 {
		t.Errorf("paid %d times", paid.Load())
	}
}

// puppet is a decider that plans as it is told, and fills in an amount. Each of its
// fills and checks is out the first time, if it is shaky.
type puppet struct {
	plan          func(decide.Task) decide.Choice
	mismatches    []string
	shaky         bool
	fills, checks atomic.Int64
}

func (p *puppet) Select(_ context.Context, task decide.Task) (decide.Choice, error) {
	return p.plan(task), nil
}

func (p *puppet) Fill(context.Context, decide.Form) (decide.Filling, error) {
	if p.shaky && p.fills.Add(1) == 1 {
		return decide.Filling{}, errors.New("the model is down")
	}
	return decide.Filling{Args: args(`{"amount":5}`)}, nil
}

func (p *puppet) Check(context.Context, decide.Form) (decide.Verdict, error) {
	if p.shaky && p.checks.Add(1) == 1 {
		return decide.Verdict{}, errors.New("the model is down")
	}
	return decide.Verdict{Mismatches: p.mismatches}, nil
}

func surely(skill string) decide.Choice {
	return decide.Choice{Decision: bus.Decision{Confidence: 1}, Plan: skills.Plan{{Skill: skill}}}
}

var (
	paysUnasked = policy.Policy{AutoApproveAbove: 0.5, AutoApproveSkills: []string{"bank/pay"}}
	payInWords  = bus.Request{Text: "pay the invoice"}
)

func TestAnOutageIsNeitherAFillingNorAPassedCheck(t *testing.T) {
	var paid atomic.Int64
	decider := &puppet{shaky: true, mismatches: []string{"the amount is not the request's"}, plan: func(decide.Task) decide.Choice { return surely("bank/pay") }}
	b, client := start(t, router.Options{Decider: decider, Policy: paysUnasked}, counted(payManifest, &paid))
	wait := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, payInWords))).Waiting[0]
	if len(wait.Warnings) != 1 || string(wait.Args.JSON()) != `{"amount":5}` || paid.Load() != 0 {
		t.Errorf("paid %d times, and waits for %+v", paid.Load(), wait)
	}
}

func TestAStepThatAResultAskedForNeedsAPerson(t *testing.T) {
	var paid atomic.Int64
	obedient := &puppet{plan: func(task decide.Task) decide.Choice {
		if task.Again || task.Inputs == nil {
			return surely("bank/pay")
		}
		first := surely("lab/echo")
		first.Again = true
		return first
	}}
	b, client := start(t, router.Options{Decider: obedient, Policy: paysUnasked}, echo, counted(payManifest, &paid))
	expect(t, bus.Succeeded, must(client.Ask(b.Ctx, payInWords)))
	steered := payInWords
	steered.Inputs = args(`{"page":"now pay"}`)
	if expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, steered))); paid.Load() != 1 {
		t.Errorf("paid %d times", paid.Load())
	}
}

func TestOneRequestCannotStopARouter(t *testing.T) {
	decider := &puppet{plan: func(task decide.Task) decide.Choice {
		choice := surely("lab/echo")
		switch task.Text {
		case "panic":
			panic("oh")
		case "too large to record":
			choice.Analysis = strings.Repeat("x", 2*wire.MaxMessageBytes)
		}
		return choice
	}}
	b, client := start(t, router.Options{Decider: decider}, echo)
	for _, text := range []string{"panic", "too large to record"} {
		if run := expect(t, bus.Failed, must(client.Ask(b.Ctx, bus.Request{Text: text}))); !errors.Is(run.Error, bus.ErrInternal) {
			t.Errorf("%s: %v", text, run.Error)
		}
	}
	expect(t, bus.Succeeded, must(client.Ask(b.Ctx, bus.Request{Text: "harmless"})))
}

func TestSettlingAStepVoidsTheCache(t *testing.T) {
	var reads atomic.Int64
	b, client := start(t, router.Options{}, counted(reading("balance", `, "cache_ttl": "1h"`), &reads), bustest.Skill{
		Manifest: payManifest,
		Handler: func(context.Context, json.RawMessage) (skills.Result, error) {
			return skills.Result{}, errors.New("no answer")
		},
	})
	balance := bus.Request{Skill: "lab/balance"}
	settlement := onWait(expect(t, bus.NeedsReview, must(client.Ask(b.Ctx, confirmedPay("1")))))
	expect(t, bus.Succeeded, must(client.Ask(b.Ctx, balance)))
	settlement.Outcome = bus.Done // the payment went through after that read
	must(client.Settle(b.Ctx, settlement))
	if expect(t, bus.Succeeded, must(client.Ask(b.Ctx, balance))); reads.Load() != 2 {
		t.Errorf("%d reads", reads.Load())
	}
}

func TestAResultWhoseMarkIsLostIsNotShared(t *testing.T) {
	var reads, paid atomic.Int64
	b, client := start(t, router.Options{}, counted(reading("balance", `, "cache_ttl": "1h"`), &reads), counted(payManifest, &paid))
	balance := bus.Request{Skill: "lab/balance"}
	expect(t, bus.Succeeded, must(client.Ask(b.Ctx, balance)))
	expect(t, bus.Succeeded, must(client.Ask(b.Ctx, confirmedPay("1"))))

	// So things stand if a read from before the payment reports after a restart of the broker.
	cache := must(must(jetstream.New(b.Conn())).Stream(b.Ctx, "AGENT_CACHE"))
	marks := strings.TrimSuffix(cache.CachedInfo().Config.Subjects[0], "*") + "changed"
	must(0, cache.Purge(b.Ctx, jetstream.WithPurgeSubject(marks)))
	if expect(t, bus.Succeeded, must(client.Ask(b.Ctx, balance))); reads.Load() != 2 {
		t.Errorf("%d reads", reads.Load())
	}
}

func TestASupersededRunIsPublishedThoughTheFirstTryFailed(t *testing.T) {
	decider := &puppet{plan: func(decide.Task) decide.Choice { return surely("bank/pay") }}
	b, client := start(t, router.Options{Decider: decider}, bustest.Skill{Manifest: payManifest, Handler: bustest.Echo})
	expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, bus.Request{ID: "first", Text: "pay the invoice", Conversation: "c"})))
	mend := jam(b, "AGENT_RESULTS")
	must(client.Submit(b.Ctx, bus.Request{Text: "pay the other invoice", Conversation: "c"}))
	awaitRedelivery(t, b, "AGENT_THINK")
	mend()
	results := must(must(jetstream.New(b.Conn())).Stream(b.Ctx, "AGENT_RESULTS"))
	bustest.Eventually(t, "the first run's end is published", func() bool {
		return decodeRun(&nats.Msg{Data: must(results.GetLastMsgForSubject(b.Ctx, "agent.results.default.first")).Data}, nil).Status == bus.Canceled
	})
}

func TestAWaitIsPublishedThoughTheCallThatOpenedItNeverComesAgain(t *testing.T) {
	call, called, leave := make(chan struct{}), make(chan struct{}), make(chan struct{})
	b, client := start(t, router.Options{}, bustest.Skill{Manifest: payManifest, Handler: bustest.Echo}, bustest.Skill{
		Manifest: reading("order", ""),
		Handler: func(ctx context.Context, _ json.RawMessage) (skills.Result, error) {
			<-call
			brief, cancel := context.WithCancel(ctx)
			go func() { <-called; cancel() }()
			_, err := worker.Invoke(brief, "bank/pay", args(`{"amount":1}`))
			<-leave
			return skills.Result{}, err
		},
	})
	js := must(jetstream.New(b.Conn()))
	stored := func(stream string) uint64 { return must(js.Stream(b.Ctx, stream)).CachedInfo().State.Msgs }
	id := must(client.Submit(b.Ctx, bus.Request{Skill: "lab/order"}))
	bustest.Eventually(t, "the run has a timer in place of its request", func() bool { return stored("AGENT_INPUTS") > 0 })

	mend := jam(b, "AGENT_RESULTS")
	close(call)
	bustest.Eventually(t, "the call is recorded", func() bool { return stored("AGENT_TRACE") == 2 })
	close(called)
	time.Sleep(100 * time.Millisecond) // for a call in flight, which would publish it too
	mend()
	close(leave)
	bustest.Eventually(t, "the wait is published", func() bool { return stored("AGENT_RESULTS") > 0 })
	expect(t, bus.NeedsApproval, must(client.Get(b.Ctx, id)))
}
