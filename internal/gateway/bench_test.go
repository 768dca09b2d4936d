package gateway

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
)

var streamCount = flag.Int("streams", 1000, "how many event streams the benchmark opens")

// timings are in milliseconds.
type timings []float64

func (all *timings) add(work func()) {
	start := time.Now()
	work()
	*all = append(*all, time.Since(start).Seconds()*1000)
}

func (all timings) median() float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }

func (s *site) fetch(path, body string) {
	resp := must(http.DefaultClient.Do(s.request("shop", path, body).WithContext(s.Context())))
	must(io.Copy(io.Discard, resp.Body))
	if must(0, resp.Body.Close()); resp.StatusCode != http.StatusOK {
		s.Fatal(path, resp.Status)
	}
}

// BenchmarkCall makes the same call by NATS and by HTTP in turn, and compares the medians.
func BenchmarkCall(b *testing.B) {
	s := newSite(b)
	client, req := s.Client("shop"), bus.Request{Skill: "lab/echo", Args: bustest.Args(`{"n": 1}`)}
	id := must(client.Ask(s.Ctx, req)).ID
	compare := func(name string, byNATS, byHTTP func()) {
		b.Run(name, func(b *testing.B) {
			var direct, through timings
			for b.Loop() {
				direct.add(byNATS)
				through.add(byHTTP)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(direct.median(), "nats-ms")
			b.ReportMetric(through.median()-direct.median(), "added-ms")
		})
	}
	compare("run", func() { must(client.Ask(b.Context(), req)) }, func() { s.fetch("/v1/runs?wait=30s", echo) })
	compare("get", func() { must(client.Get(b.Context(), id)) }, func() { s.fetch(runPath(id), "") })
}

// BenchmarkStreams times runs before, while and after streams are open, each on a
// waiting run of its own. It counts what the streams ask of the router meanwhile.
func BenchmarkStreams(b *testing.B) {
	s := newSite(b)
	client, nc := s.Client("shop"), s.Conn()
	for i := range *streamCount {
		bustest.Expect(b, bus.NeedsApproval, must(client.Ask(b.Context(), bus.Request{ID: fmt.Sprint(i), Skill: "lab/send"})))
	}
	var asked atomic.Int64
	must(nc.Subscribe("agent.runs.shop.*", func(*nats.Msg) { asked.Add(1) }))
	measure := func(name string) {
		time.Sleep(3 * time.Second) // a new follower looks more often at first
		b.Run(name, func(b *testing.B) {
			var all timings
			for asked.Store(0); b.Loop(); {
				all.add(func() { s.fetch("/v1/runs?wait=30s", echo) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(all.median(), "run-ms")
			b.ReportMetric(float64(asked.Load())/b.Elapsed().Seconds(), "asks/s")
		})
	}
	measure("before")
	var open []io.Closer
	for i := range *streamCount {
		resp := must(http.DefaultClient.Do(s.request("shop", fmt.Sprint("/v1/runs/", i, "/events"), "").WithContext(b.Context())))
		if open = append(open, resp.Body); resp.StatusCode != http.StatusOK {
			b.Fatal(resp.Status)
		}
	}
	measure("open")
	for _, stream := range open {
		must(0, stream.Close())
	}
	measure("after")
}
