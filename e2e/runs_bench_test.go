//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/bustest/fill"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

var listedRuns = flag.String("listed-runs", "10000,100000", "how many runs BenchmarkRuns stores, as a list of sizes")

const (
	runsEcho = `{"id": "lab/echo", "description": "Repeats a phrase like a parrot.", "permission_level": "read_only", "run": {"command": ["cat"]}}`
	runsPay  = `{"id": "bank/pay", "description": "Pays an invoice by bank transfer.", "side_effects": ["transfer"], "run": {"command": ["cat"]}}`
)

// BenchmarkRuns times runs list and runs show against skillbus serve, as a command and
// through a client. In one store all runs succeeded but ten that wait and ten that
// failed, and in the other all wait. first-ms is for the first such query of the server.
func BenchmarkRuns(b *testing.B) {
	for size := range strings.SplitSeq(*listedRuns, ",") {
		count := must(strconv.Atoi(size))
		b.Run(size+"/succeeded", func(b *testing.B) {
			benchmarkRuns(b, count, func(index int) string {
				return []string{"waits", "fails", "succeeds"}[min(index%(count/10), 2)]
			}, []runsQuery{
				{"latest", bus.Query{}, 20}, {"waiting", bus.Query{Status: bus.AnyWaiting}, 10}, {"failed", bus.Query{Status: bus.Failed}, 10},
				{"inbox", bus.Query{Inbox: true}, 10}, {"user", bus.Query{User: fill.User(7)}, 20}, {"no-such-user", bus.Query{User: "nobody"}, 0},
				{"rare-skill", bus.Query{Skill: "bank/pay"}, 10},
			})
		})
		b.Run(size+"/waiting", func(b *testing.B) {
			benchmarkRuns(b, count, func(int) string { return "waits" }, []runsQuery{
				{"waiting", bus.Query{Status: bus.AnyWaiting}, 20}, {"inbox", bus.Query{Inbox: true}, 20},
				{"empty-inbox", bus.Query{Inbox: true, User: "nobody"}, 0}, {"failed", bus.Query{Status: bus.Failed}, 0},
			})
		})
	}
}

type runsQuery struct {
	name string
	bus.Query
	want int
}

func benchmarkRuns(b *testing.B, count int, original func(index int) string, queries []runsQuery) {
	m := newMachine(b)
	m.lifetime = time.Hour
	storeRuns(m, count, original)
	_, url := m.serve("--skills", "pack")
	nc := must(nats.Connect(url))
	defer nc.Close()
	client := must(bus.New(nc, nil))
	measure := func(name string, ask func()) {
		b.Run(name, func(b *testing.B) {
			started := time.Now()
			ask()
			first := time.Since(started)
			for b.Loop() {
				ask()
			}
			b.ReportMetric(first.Seconds()*1000, "first-ms")
		})
	}
	for _, q := range queries {
		check := func(page *bus.Page) {
			// A short page may also have the original.
			if got := len(page.Runs); got != q.want && (q.want == 20 || got != q.want+1) {
				panic(fmt.Sprintf("%s: want %d runs, got %d", q.name, q.want, got))
			}
		}
		measure("list/"+q.name+"/client", func() { check(must(client.List(b.Context(), q.Query))) })
		measure("list/"+q.name+"/command", func() {
			check(decode[*bus.Page](m.skillbus(0, "runs", "list", "--json", "--status", string(q.Status), "--user", q.User, "--skill", q.Skill, fmt.Sprint("--inbox=", q.Inbox))))
		})
	}
	index := 0
	another := func() string { // from all over the store
		index += 7919
		return fill.ID(index % count)
	}
	measure("show/client", func() {
		run := must(client.Get(b.Context(), another()))
		must(client.Timeline(b.Context(), bus.Action{ID: run.ID}))
	})
	measure("show/command", func() { m.skillbus(0, "runs", "show", another()) })
}

// storeRuns leaves a data folder with the copies of real runs, and their index.
func storeRuns(m *machine, count int, original func(index int) string) {
	m.write("pack/echo/skill.json", runsEcho)
	m.write("pack/pay/skill.json", runsPay)
	url, stop, err := fill.Broker(m.path("data"))
	if err != nil {
		m.Fatal(err)
	}
	defer stop()
	nc := must(nats.Connect(url))
	defer nc.Close()
	router, worker := m.start("router", "--server", url), m.start("skillworker", "--server", url, "--skills", "pack")
	defer router.signal(syscall.SIGTERM)
	defer worker.signal(syscall.SIGTERM)
	worker.await("msg=ready")
	client, ctx := must(bus.New(nc, nil)), m.Context()
	for id, plan := range map[string]skills.Plan{
		"succeeds": {{Skill: "lab/echo"}, {Skill: "lab/echo", Args: bustest.Args(`{"data":{"$from":"s1"}}`)}, {Skill: "lab/echo", Args: bustest.Args(`{"report":{"$from":"s2"}}`)}},
		"waits":    {{Skill: "bank/pay"}},
		"fails":    {{Skill: "no/such"}},
	} {
		must(client.Ask(ctx, bus.Request{ID: id, User: "original", Plan: plan}))
	}
	used := []*skills.Skill{bustest.Parse(runsEcho), bustest.Parse(runsPay)}
	must(0, fill.Copies(ctx, nc, used, count, func(index int) wire.Key { return wire.Key{Caller: wire.DefaultCaller, Run: original(index)} }))
	// The copies came faster than runs do, so the index has to catch up.
	js := must(jetstream.New(nc))
	full := must(js.Stream(ctx, "AGENT_TRACE")).CachedInfo().State.LastSeq / 2048
	for must(js.Stream(ctx, "AGENT_LIST")).CachedInfo().State.Msgs < full {
		must(client.List(ctx, bus.Query{User: "nobody"}))
	}
}
