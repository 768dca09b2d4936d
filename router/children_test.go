package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

func reading(name, more string) string {
	return `{"id": "lab/` + name + `", "description": "For tests.", "permission_level": "read_only"` + more + `}`
}

// relay is a skill that hands its arguments to others in turn, and gives the last result.
func relay(manifest string, to ...string) bustest.Skill {
	return bustest.Skill{Manifest: manifest, Handler: func(ctx context.Context, data json.RawMessage) (result skills.Result, err error) {
		for _, skill := range to {
			worker.Logf(ctx, "calling %s", skill)
			if result, err = worker.Invoke(ctx, skill, must(skills.ArgsOf(data))); err != nil {
				break
			}
		}
		return result, err
	}}
}

func TestOneSlotServesNestedCalls(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	b.Router(router.Options{})
	var reads atomic.Int64
	b.Run(b.NewWorkerWith(worker.Options{Concurrency: 1},
		relay(reading("top", ""), "middle"), relay(reading("middle", ""), "leaf", "leaf"), counted(reading("leaf", ""), &reads)))
	client := b.Client("")
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			given := fmt.Sprintf(`{"n":%d}`, i)
			run := must(client.Ask(b.Ctx, bus.Request{Skill: "lab/top", Args: args(given)}))
			if string(run.Output) != given || len(run.Steps) != 4 || run.Steps[3].Parent != "s1.1" || !slices.Equal(run.Steps[0].Log, []string{"calling middle"}) {
				t.Errorf("%+v", run)
			}
		})
	}
	if callers.Wait(); reads.Load() != 8 {
		t.Errorf("8 runs read %d times", reads.Load())
	}
}

func TestSkillsThatCallEachOther(t *testing.T) {
	b, client := start(t, router.Options{}, relay(reading("ping", ""), "pong"), relay(reading("pong", ""), "ping"))
	run := expect(t, bus.Failed, must(client.Ask(b.Ctx, bus.Request{Skill: "lab/ping"})))
	if !strings.Contains(run.Error.Message, "lab/ping → lab/pong → lab/ping") {
		t.Error(run.Error)
	}
}

func TestChildApprovalOutlastsTimeoutAndWorker(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	b.Router(router.Options{})
	var paid atomic.Int64
	b.Worker(counted(payManifest, &paid))
	parent := relay(`{"id": "lab/settle", "description": "d", "permission_level": "normal", "idempotent": true, "retries": 0, "timeout": "1s"}`, "bank/pay")
	stop := b.Worker(parent)
	client := b.Client("")
	run := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, bus.Request{Skill: "lab/settle", Args: args(`{"amount":5}`)})))
	time.Sleep(1200 * time.Millisecond)
	stop()
	b.Worker(parent)
	must(client.Approve(b.Ctx, onWait(run)))
	run = expect(t, bus.Succeeded, must(client.Wait(b.Ctx, run.ID)))
	if paid.Load() != 1 || string(run.Output) != `{"amount":5}` || run.Steps[0].Attempts != 2 {
		t.Errorf("paid %d times: %+v", paid.Load(), run)
	}
}

func TestWorkflowFromWords(t *testing.T) {
	var paid atomic.Int64
	b, client := start(t, router.Options{}, echo, counted(payManifest, &paid), bustest.Skill{Manifest: `{"id": "lab/close",
		"description": "Closes the books for the quarter.", "trigger": ["close the books"], "side_effects": ["transfer"],
		"parameters": {"amount": "number!"}, "run": {"workflow": [
			{"id": "a", "skill": "echo", "args": {"due": {"$from": "input", "path": "/amount"}}},
			{"skill": "bank/pay", "args": {"amount": {"$from": "a", "path": "/due"}}}]}}`})
	request := bus.Request{Text: "close the books", Inputs: args(`{"amount":12}`), DryRun: true}
	if run := expect(t, bus.Succeeded, must(client.Ask(b.Ctx, request))); len(run.Steps) != 3 || len(run.Planned()) != 1 || len(run.Notes) > 1 {
		t.Errorf("%+v", run)
	}
	request.DryRun = false
	run := expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, request)))
	must(client.Approve(b.Ctx, onWait(run)))
	if run = expect(t, bus.Succeeded, must(client.Wait(b.Ctx, run.ID))); string(run.Output) != `{"amount":12}` || paid.Load() != 1 {
		t.Errorf("%+v", run)
	}
}

func TestCacheIsOneUsers(t *testing.T) {
	var reads, paid atomic.Int64
	b, client := start(t, router.Options{}, counted(reading("rates", `, "cache_ttl": "1h"`), &reads),
		counted(reading("ticks", `, "cache_ttl": "1ms"`), &reads), counted(payManifest, &paid))
	ask := func(user, skill, given string, want int64) *bus.Run {
		t.Helper()
		run := expect(t, bus.Succeeded, must(client.Ask(b.Ctx, bus.Request{User: user, Skill: skill, Args: args(given), Confirm: true})))
		if reads.Load() != want || string(run.Output) != given {
			t.Fatalf("%d reads, want %d: %+v", reads.Load(), want, run)
		}
		return run
	}
	first := ask("ann", "lab/rates", `{"n":1}`, 1)
	if second := ask("ann", "lab/rates", `{"n":1}`, 1); second.Steps[0].CachedFrom != first.ID {
		t.Errorf("%+v", second)
	}
	ask("ann", "lab/rates", `{"n":2}`, 2)
	ask("bo", "lab/rates", `{"n":1}`, 3)
	ask("ann", "bank/pay", `{"amount":1}`, 3)
	ask("bo", "lab/rates", `{"n":1}`, 3)
	ask("ann", "lab/rates", `{"n":1}`, 4)
	ask("ann", "lab/rates", `{"n":1}`, 4)
	ask("ann", "lab/ticks", `{}`, 5)
	time.Sleep(2 * time.Millisecond)
	ask("ann", "lab/ticks", `{}`, 6)
}
