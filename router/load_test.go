package router_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/policy"
)

var twoCallers = map[string]policy.Caller{"loud": {Namespaces: []string{"lab"}}, "quiet": {Namespaces: []string{"lab"}}}

// turnstile is a decider that makes one plan for each token that it is given.
type turnstile struct {
	decide.Local
	tokens chan struct{}
}

func (d turnstile) Select(ctx context.Context, task decide.Task) (decide.Choice, error) {
	select {
	case <-d.tokens:
		return d.Local.Select(ctx, task)
	case <-ctx.Done():
		return decide.Choice{}, ctx.Err()
	}
}

// gauge reads a metric whose labels have these values.
func gauge(metrics *prometheus.Registry, name string, labels ...string) float64 {
	for _, family := range must(metrics.Gather()) {
		for _, m := range family.GetMetric() {
			var values []string
			for _, label := range m.GetLabel() {
				values = append(values, label.GetValue())
			}
			if family.GetName() == "skillbus_router_"+name && strings.Join(values, " ") == strings.Join(labels, " ") {
				return m.GetGauge().GetValue()
			}
		}
	}
	return -1
}

func TestCallersTakeTurnsAtTheDecider(t *testing.T) {
	decider, metrics := turnstile{tokens: make(chan struct{})}, prometheus.NewRegistry()
	b, _ := start(t, router.Options{Policy: policy.Policy{Callers: twoCallers}, Decider: decider, Thoughts: 1, Metrics: metrics}, echo)
	loud, quiet := b.Client("loud"), b.Client("quiet")
	for range 100 {
		must(loud.Submit(b.Ctx, bus.Request{Text: "repeat after me"}))
	}
	bustest.Eventually(t, "all wait for the decider", func() bool { return gauge(metrics, "backlog", "loud", "decisions") == 100 })
	expect(t, bus.Succeeded, must(quiet.Ask(b.Ctx, bus.Request{Skill: "lab/echo"})))

	id := must(quiet.Submit(b.Ctx, bus.Request{Text: "repeat after me"}))
	bustest.Eventually(t, "the quiet one waits too", func() bool { return gauge(metrics, "backlog", "quiet", "decisions") == 1 })
	for range 99 { // too few, if it stood behind the others
		decider.tokens <- struct{}{}
	}
	expect(t, bus.Succeeded, must(quiet.Wait(b.Ctx, id)))
}

func TestRatePacesAndBacklogRefuses(t *testing.T) {
	callers := map[string]policy.Caller{"loud": {Namespaces: []string{"lab"}, Rate: 0.001}, "quiet": twoCallers["quiet"]}
	b, _ := start(t, router.Options{Policy: policy.Policy{Callers: callers, Limits: policy.Limits{Backlog: 30}}}, echo)
	loud, call := b.Client("loud"), bus.Request{Skill: "lab/echo"}
	var err error
	stored := -1
	for ; err == nil && stored < 100; stored++ {
		_, err = loud.Submit(b.Ctx, call)
	}
	// The one that ran may have left the stream by now.
	if !errors.Is(err, bus.ErrUnavailable) || !strings.Contains(err.Error(), "too many") || stored < 30 || stored > 31 {
		t.Errorf("after %d requests: %v", stored, err)
	}
	expect(t, bus.Succeeded, must(b.Client("quiet").Ask(b.Ctx, call)))
	if runs := must(loud.List(b.Ctx, bus.Query{})).Runs; len(runs) > 1 {
		t.Errorf("%d runs have begun", len(runs))
	}
}

func TestFullStorageRefusesNewWorkAndFinishesOld(t *testing.T) {
	var free, paid atomic.Int64
	free.Store(1000)
	metrics := prometheus.NewRegistry()
	b, client := start(t, router.Options{Metrics: metrics, Storage: func(context.Context) (int64, int64, error) { return free.Load(), 1000, nil }},
		echo, counted(payManifest, &paid))
	waiting := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, pay("1"))))

	free.Store(10)
	nc := b.Conn()
	refuses := func(subject string) bool {
		reply, err := nc.RequestWithContext(b.Ctx, subject, []byte(`{"skill":"lab/echo"}`))
		return err == nil && strings.Contains(string(reply.Data), "storage is nearly full")
	}
	bustest.Eventually(t, "requests are refused", func() bool { return refuses("agent.requests") })
	if _, err := client.Submit(b.Ctx, pay("2")); !errors.Is(err, bus.ErrUnavailable) || !refuses("agent.ask") || gauge(metrics, "accepting") != 0 {
		t.Errorf("a new request gives %v", err)
	}
	must(client.Approve(b.Ctx, onWait(waiting)))
	expect(t, bus.Succeeded, must(client.Wait(b.Ctx, waiting.ID)))

	free.Store(1000)
	bustest.Eventually(t, "requests are taken again", func() bool {
		run, err := client.Ask(b.Ctx, bus.Request{Skill: "lab/echo"})
		return err == nil && run.Status == bus.Succeeded
	})
}

func TestQueueDepthCountsStepsWithNoWorker(t *testing.T) {
	metrics := prometheus.NewRegistry()
	b, client := start(t, router.Options{Metrics: metrics}, bustest.Skill{Manifest: reading("absent", "")})
	if depth := gauge(metrics, "queue_depth", "lab", "test"); depth != 0 {
		t.Errorf("an idle queue has the depth %v", depth)
	}
	for range 3 {
		must(client.Submit(b.Ctx, bus.Request{Skill: "lab/absent"}))
	}
	bustest.Eventually(t, "three steps wait", func() bool { return gauge(metrics, "queue_depth", "lab", "test") == 3 })
}

func TestRepliesStayOutOfOthersInboxes(t *testing.T) {
	b, _ := start(t, router.Options{Policy: policy.Policy{Callers: twoCallers}}, echo)
	nc := b.Conn()
	replies := must(nc.SubscribeSync("_INBOX_agent.>"))
	for _, reply := range []string{"_INBOX_agent.callers.quiet.1", "_INBOX_agent.workers.loud.1", "_INBOX_agent.callers.loud.1"} {
		must(0, nc.PublishMsg(&nats.Msg{Subject: "agent.ask.loud", Reply: reply, Data: []byte(`{"skill":"lab/echo"}`)}))
	}
	if first := must(replies.NextMsgWithContext(b.Ctx)); first.Subject != "_INBOX_agent.callers.loud.1" || len(must(b.Client("loud").List(b.Ctx, bus.Query{})).Runs) != 1 {
		t.Errorf("a reply went to %s", first.Subject)
	}
}
