package router_test

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/bustest/fill"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/tracing"
)

var auditSizes = flag.String("audit-runs", "10000,100000", "the numbers of runs that BenchmarkAudit exports and verifies")

// BenchmarkAudit has the broker, the router and the client in one process.
func BenchmarkAudit(b *testing.B) {
	for size := range strings.SplitSeq(*auditSizes, ",") {
		b.Run(size, func(b *testing.B) { benchmarkAudit(b, bustest.Must(strconv.Atoi(size))) })
	}
}

func benchmarkAudit(b *testing.B, runs int) {
	url, stop, err := fill.Broker(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	stop = sync.OnceFunc(stop)
	defer stop()
	nc, signer, path := bustest.Must(nats.Connect(url)), tracing.NewSigner(), filepath.Join(b.TempDir(), "bundle")
	defer nc.Close()
	if err := fill.Runs(b.Context(), nc, signer, runs); err != nil {
		b.Fatal(err)
	}
	r, client := bustest.Must(router.Start(b.Context(), nc, router.Options{Signer: signer})), bustest.Must(bus.New(nc, nil))
	export := func(ask bus.Export) func() (int, error) {
		return func() (int, error) {
			file := bustest.Must(os.Create(path))
			defer file.Close()
			counts, err := client.Export(b.Context(), ask, file)
			if err != nil {
				return 0, err
			}
			return counts.Records, nil
		}
	}
	measureAudit(b, "redact", runs, export(bus.Export{Redact: true}))
	measureAudit(b, "export", runs, export(bus.Export{}))
	if _, err := os.Stat(path); err != nil { // -bench chose only verify
		bustest.Must(export(bus.Export{})())
	}
	if err := r.Close(); err != nil {
		b.Fatal(err)
	}
	stop()
	measureAudit(b, "verify", runs, func() (int, error) {
		file := bustest.Must(os.Open(path))
		defer file.Close()
		summary, err := tracing.Verify(file, []string{signer.Public()})
		return summary.Records, err
	})
}

// measureAudit reports the pace, and how far the live heap rose above where it began.
func measureAudit(b *testing.B, name string, runs int, work func() (records int, err error)) {
	live := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	b.Run(name, func(b *testing.B) {
		runtime.GC()
		before, done := live(), make(chan struct{})
		peak := before
		var watching sync.WaitGroup
		watching.Go(func() {
			for ticks := time.Tick(10 * time.Millisecond); ; peak = max(peak, live()) {
				select {
				case <-ticks:
				case <-done:
					return
				}
			}
		})
		for b.Loop() {
			if records, err := work(); err != nil || records != runs*fill.Records {
				b.Errorf("got %d records: %v", records, err)
			}
		}
		close(done)
		watching.Wait()
		b.ReportMetric(float64(b.N*runs*fill.Records)/b.Elapsed().Seconds(), "records/s")
		b.ReportMetric(float64(peak-before)/(1<<20), "heap-MiB")
	})
}
