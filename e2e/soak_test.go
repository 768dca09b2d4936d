//go:build unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/skills"
)

var soak = flag.Duration("soak", 0, "run TestSoak for this long")

const soakPack = `skills:
  - {name: calls, description: Calls another., permission_level: read_only, run: {python: "calls.py:run"}}
  - {name: fetch, description: Fetches., permission_level: read_only, cache_ttl: 1s, run: {http: {url: "%s/{n}"}}}
  - {name: fails, description: Fails., permission_level: normal, run: {command: ["false"]}}
  - {name: hangs, description: Hangs., permission_level: read_only, run: {command: [sleep, 600]}}
  - {name: write, description: Writes., side_effects: [disk], run: {command: [cat]}}
  - {name: both, description: Does both., run: {workflow: [{skill: calls}, {skill: write}]}}
`

// TestSoak keeps a router and a worker busy with every kind of run, and compares
// their goroutines and heaps early and late.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("a measurement; give -soak 30m")
	}
	m := newMachine(t)
	m.lifetime = *soak + 10*time.Minute
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.URL.Path) }))
	t.Cleanup(api.Close)
	m.write("lab/skills.yaml", fmt.Sprintf(soakPack, api.URL))
	m.write("lab/calls.py", "def run(params, ctx):\n    ctx.log('calling')\n    return ctx.call('text/word_count', {'text': 'a b'})\n")
	client := m.client(m.natsServer("").url(), "")
	services := map[string]*process{
		"router": m.service("router", "--metrics", "127.0.0.1:0"),
		"worker": m.service("skillworker", "--skills", "lab", "--skills", "builtin:office", "--metrics", "127.0.0.1:0"),
	}

	ctx, stop := context.WithTimeout(t.Context(), *soak)
	defer stop()
	var runs atomic.Int64
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				soakOnce(t, client, int(runs.Add(1)))
			}
		})
	}
	samples := map[string][]float64{}
	for ; ctx.Err() == nil; time.Sleep(*soak / 360) {
		for name, p := range services {
			samples[name+" goroutines"] = append(samples[name+" goroutines"], p.metric("go_goroutines"))
			samples[name+" heap MB"] = append(samples[name+" heap MB"], p.metric("go_memstats_heap_alloc_bytes")/1e6)
		}
	}
	callers.Wait()
	t.Logf("%d runs", runs.Load())
	for what, all := range samples {
		// The least of a stretch is what is left after a collection, with no run in hand.
		var floors []float64
		for sixth := range 6 {
			floors = append(floors, slices.Min(all[sixth*len(all)/6:(sixth+1)*len(all)/6]))
		}
		if t.Logf("%s, least in each sixth: %.1f", what, floors); floors[5] > 1.1*floors[1]+2 {
			t.Errorf("%s grew", what)
		}
	}
}

// soakOnce sees the nth run through to the end that its kind has.
func soakOnce(t *testing.T, client *bus.Client, n int) {
	user := fmt.Sprint("user", n)
	kind := []struct {
		bus.Request
		ends bus.Status
	}{
		{countWords, bus.Succeeded},
		{bus.Request{Text: fmt.Sprintf("convert %d dollars to euros", n), Conversation: user}, bus.Succeeded},
		{bus.Request{Text: fmt.Sprint("zebra", n)}, bus.NoMatch},
		{bus.Request{Skill: "lab/calls"}, bus.Succeeded},
		{bus.Request{Skill: "lab/fetch", Args: bustest.Args(fmt.Sprintf(`{"n":%d}`, n))}, bus.Succeeded},
		{bus.Request{Skill: "lab/fails"}, bus.Failed},
		{bus.Request{Skill: "lab/hangs", Timeout: skills.Duration(100 * time.Millisecond)}, bus.Expired},
		{bus.Request{Skill: "lab/both"}, bus.Succeeded},
		{bus.Request{Skill: "lab/write", Args: bustest.Args(fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", n%20_000)))}, bus.Denied},
		{bus.Request{Skill: fmt.Sprint("no/skill", n)}, bus.Failed},
	}[n%10]
	kind.User = user
	run := must(client.Ask(t.Context(), kind.Request))
	if run.Status == bus.NeedsApproval {
		verb := client.Approve
		if kind.ends == bus.Denied {
			verb = client.Deny
		}
		must(verb(t.Context(), bus.Action{ID: run.ID, Wait: run.Waiting[0].ID}))
		run = must(client.Wait(t.Context(), run.ID))
	}
	if run.Status != kind.ends {
		t.Errorf("run %d is %s, not %s: %s", n, run.Status, kind.ends, run.Summary)
	}
}
