package router_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/skills"
)

// table is about size bytes of rows.
func table(size int) string {
	const row = `{"city":"上海","sold":1234.5,"note":"<ok>"}`
	return `{"amount":7,"rows":[` + strings.Repeat(row+",", size/(len(row)+1)) + row + `]}`
}

func yielding(name, more, output string) bustest.Skill {
	return bustest.Skill{Manifest: reading(name, more), Handler: func(context.Context, json.RawMessage) (skills.Result, error) {
		return skills.Result{Output: []byte(output)}, nil
	}}
}

func plan(text string) (r bus.Request) {
	must(0, jsonx.Strict([]byte(text), &r.Plan))
	return r
}

const handOn = `[{"id":"a", "skill":"lab/export"}, {"id":"b", "skill":"lab/forward", "args":{"data":{"$from":"a"}}}]`

func TestLargeValuesPassBetweenSteps(t *testing.T) {
	large := table(3 << 20)
	var paid atomic.Int64
	b, client := start(t, router.Options{}, echo, counted(payManifest, &paid),
		yielding("export", `, "output_schema": {"rows": "array!"}`, large), relay(reading("forward", `, "parameters": {"data": "object!"}`), "echo"))
	run := expect(t, bus.Succeeded, must(client.Ask(b.Ctx, plan(handOn))))
	want := `{"data":` + large + `}`
	if run.OutputRef.Bytes != len(want) || !strings.HasPrefix(run.Steps[0].Summary, "amount: 7, rows: ") || len(jsonx.Must(run)) > 4096 {
		t.Fatalf("%.5000s", jsonx.Must(run))
	}
	for _, a := range []bus.Action{{ID: run.ID}, {ID: run.ID, Step: "b", Part: "args"}, {ID: run.ID, Step: "b.1", Part: "args"}} {
		if got := must(client.Output(b.Ctx, a)); string(got) != want {
			t.Errorf("%+v gives %d bytes, want %d", a, len(got), len(want))
		}
	}
	if _, err := wire.Call[json.RawMessage](b.Ctx, b.Conn(), "agent.runs.default.output", bus.Action{ID: run.ID}); err == nil || !strings.Contains(err.Error(), "offset") {
		t.Errorf("a plain read gives %v", err)
	}
	if _, err := client.Output(b.Ctx, bus.Action{ID: run.ID, Caller: "other"}); !errors.Is(err, bus.ErrNotFound) {
		t.Errorf("another caller's read gives %v", err)
	}

	// An approver sees the value, though it comes from inside a stored one.
	run = expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, plan(
		`[{"id":"a", "skill":"lab/export"}, {"skill":"bank/pay", "args":{"amount":{"$from":"a", "path":"/amount"}}}]`))))
	if shown := string(run.Waiting[0].Args.JSON()); shown != `{"amount":7}` {
		t.Errorf("the approval shows %s", shown)
	}
	must(client.Approve(b.Ctx, onWait(run)))
	if run = expect(t, bus.Succeeded, must(client.Wait(b.Ctx, run.ID))); string(run.Output) != `{"amount":7}` {
		t.Errorf("paid %s", run.Output)
	}
}

func TestLargeValuesAreChecked(t *testing.T) {
	large := table(1 << 20)
	b, client := start(t, router.Options{}, yielding("export", "", large), yielding("misfit", `, "output_schema": {"rows": "string"}`, large),
		yielding("torn", "", large[:len(large)-1]), yielding("forward", `, "parameters": {"data": "array"}`, `1`))
	for request, want := range map[string]string{
		`[{"skill":"lab/misfit"}]`: "rows: got array, want string",
		`[{"skill":"lab/torn"}]`:   "not JSON",
		handOn:                     "data: got object, want array",
		`[{"id":"a", "skill":"lab/export"}, {"skill":"lab/forward", "args":{"data":{"$from":"a", "path":"/none"}}}]`: "nothing at /none",
	} {
		if run := expect(t, bus.Failed, must(client.Ask(b.Ctx, plan(request)))); !strings.Contains(run.Error.Message, want) {
			t.Errorf("%s: %v", request, run.Error)
		}
	}
}

// BenchmarkLargeValue times a step's output on its way to the next step, and from there to the caller.
func BenchmarkLargeValue(bench *testing.B) {
	for _, size := range []int{1, 8, 64} {
		bench.Run(fmt.Sprint(size, "MiB"), func(t *testing.B) {
			b := bustest.New(t)
			b.Router(router.Options{})
			b.Worker(yielding("export", `, "output_schema": {"rows": "array!"}`, table(size<<20)),
				bustest.Skill{Manifest: reading("forward", `, "parameters": {"data": "object!"}`), Handler: bustest.Echo})
			client := b.Client("")
			for t.Loop() {
				run := expect(t, bus.Succeeded, must(client.Ask(t.Context(), plan(handOn))))
				t.SetBytes(int64(len(must(client.Output(t.Context(), bus.Action{ID: run.ID})))))
			}
		})
	}
}
