package console_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/bustest/fill"
	"github.com/skillbus/skillbus/tracing"
)

var (
	runCount   = flag.Int("runs", 100_000, "how many runs the benchmark's bus has had")
	skillCount = flag.Int("skills", 10_000, "how many skills it offers")
)

// manySkills have descriptions of made-up words, in 50 namespaces.
func manySkills(count int) (all []bustest.Skill) {
	random := rand.New(rand.NewPCG(1, 2))
	words := func(n int) string {
		var text strings.Builder
		for range n {
			fmt.Fprintf(&text, " w%dx", random.IntN(1+random.IntN(5000)))
		}
		return text.String()
	}
	for i := range count {
		all = append(all, bustest.Skill{Handler: bustest.Echo, Manifest: fmt.Sprintf(
			`{"id": "team%d/skill_%d", "description": "Finds%s.", "trigger": ["find%s"], "permission_level": "read_only", "parameters": {"query": "string"}}`,
			i%50, i, words(25), words(4))})
	}
	return all
}

// BenchmarkPages times each page until it is painted with its data: loaded afresh from
// its address, and reached from another page. Each figure is the median, by the browser's clock.
func BenchmarkPages(b *testing.B) {
	data := b.TempDir()
	url, stop, err := fill.Broker(data)
	nc := must(nats.Connect(must(url, err)))
	err = fill.Runs(b.Context(), nc, must(tracing.OpenSigner(filepath.Join(data, "trace.key"))), *runCount)
	nc.Close()
	stop()
	d := newDesk(b, must(data, err))
	d.offer(manySkills(*skillCount)...)
	var waiting *bus.Run
	for range 10 {
		waiting = d.ask(bus.NeedsApproval, bus.Request{Text: weekly})
	}
	d.signIn()

	const painted = `performance.getEntriesByName("painted")[0]?.startTime`
	for _, page := range [][2]string{
		{"inbox", "inbox"}, {"runs", "runs"}, {"failed-runs", "runs?status=failed"}, {"run", "run?id=" + waiting.ID}, {"old-run", "run?id=" + fill.ID(1)},
		{"try", "try"}, {"skills", "skills"}, {"filtered-skills", "skills?filter=w4000x"}, {"skill", "skill?id=team1/skill_1"}, {"findings", "findings"},
	} {
		b.Run(page[0], func(b *testing.B) {
			var loads, moves []float64
			for b.Loop() {
				d.do(chromedp.Navigate("about:blank"), chromedp.Navigate(d.app.Gateway.URL+"/#/"+page[1]))
				d.until(painted)
				loads = append(loads, eval[float64](d, painted))
				if eval[bool](d, `Boolean(document.querySelector("main > .narrow > [role=alert]"))`) {
					b.Fatal(eval[string](d, "document.body.innerText"))
				}
				d.open(page[1])
				moves = append(moves, eval[float64](d, painted+" - window.opened"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Sorted(slices.Values(loads))[len(loads)/2], "load-ms")
			b.ReportMetric(slices.Sorted(slices.Values(moves))[len(moves)/2], "move-ms")
		})
	}
}
