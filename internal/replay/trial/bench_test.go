package trial

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/examples/office"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/tracing"
)

var benchRuns = flag.Int("runs", 2000, "how many runs the benchmark's bundle has")

// writeTraffic makes a bundle of dry runs without a broker.
func writeTraffic(b *testing.B, stage router.Rehearsal, path string) {
	file, signer, now := must(os.Create(path)), tracing.NewSigner(), time.Now().UTC()
	out := bufio.NewWriter(file)
	w := tracing.NewWriter(out, signer, tracing.Header{})
	skill, rules := stage.Skill("finance/convert_currency"), &policy.Policy{}
	for i := range *benchRuns {
		key := wire.Key{Caller: wire.DefaultCaller, Run: fmt.Sprint("r", i)}
		run := &tracing.Run{
			Caller: key.Caller, ID: key.Run, Policies: map[string]json.RawMessage{"": jsonx.Must(rules)},
			Manifests: map[string]tracing.Manifest{skill.Digest(): {Manifest: jsonx.Must(skill.Published())}},
		}
		req := bus.Request{Text: fmt.Sprintf("convert %d dollars to euros", i+1), DryRun: true}
		in := machine.Input{Requested: must(stage.Request(b.Context(), key.Caller, &machine.Requested{Request: req, Time: now}))}
		for state, chain := machine.New(key, stage.Library), (tracing.Chain{Caller: key.Caller, Run: key.Run}); ; {
			transition, next, err := state.Advance(in, now)
			var record tracing.Record
			record, chain = chain.Append(signer, now, jsonx.Must(must(transition, err)))
			if run.Records, state = append(run.Records, record), next; !state.Thinking() {
				break
			}
			in = must(stage.Consult(b.Context(), state, *state.Pending(0)[0].Think, nil))
		}
		must(0, w.Write(run))
	}
	must(0, errors.Join(w.Close(), out.Flush(), file.Close()))
}

func BenchmarkBundle(b *testing.B) {
	search := prefilter.New(prefilter.Options{})
	defer search.Close()
	stage, path := router.Rehearse(must(office.Skills()), search), filepath.Join(b.TempDir(), "bundle.jsonl")
	writeTraffic(b, stage, path)

	measure := func(name string, work func(iter.Seq2[*replay.Run, error])) {
		b.Run(name, func(b *testing.B) {
			var heap runtime.MemStats
			var peak, read uint64
			runs := func(yield func(*replay.Run, error) bool) {
				file := must(os.Open(path))
				defer file.Close()
				for run, err := range replay.Bundle(file, nil) {
					if read++; read%500 == 0 {
						runtime.ReadMemStats(&heap)
						peak = max(peak, heap.HeapAlloc)
					}
					if !yield(run, err) {
						return
					}
				}
			}
			for b.Loop() {
				work(runs)
			}
			b.ReportMetric(float64(b.N**benchRuns)/b.Elapsed().Seconds(), "runs/s")
			b.ReportMetric(float64(peak)/1e6, "peak-heap-MB")
		})
	}
	measure("replay", func(runs iter.Seq2[*replay.Run, error]) {
		for run, err := range runs {
			must(0, must(run, err).Check())
		}
	})
	measure("against", func(runs iter.Seq2[*replay.Run, error]) {
		if r := must(Run(b.Context(), runs, Setup{Rehearsal: stage, Decider: decide.Local{}, Timezone: time.UTC})); r.Same != *benchRuns {
			b.Errorf("got %s", jsonx.Must(r))
		}
	})
}
