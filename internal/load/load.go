// Package load measures with closed-loop clients, and has the skills and plans
// that `skillbus bench` and the benchmarks put on a bus.
package load

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Call does one run for a client, counted from 0, and returns nil if it succeeded.
type Call func(ctx context.Context, client int) error

// Options shape a measurement.
type Options struct {
	// Clients each begin a run as soon as their last has ended.
	Clients int
	// Warmup comes first, and only its failures are counted.
	Warmup time.Duration
	// No run begins after Duration, or after the first Runs. Zero is no bound, so set one.
	Duration time.Duration
	Runs     int
	// Patience is how long to wait while no run ends. The default is a minute.
	Patience time.Duration
}

// Result is a measurement. The rate and the times are those of runs that succeeded.
type Result struct {
	RunsPerS float64 `json:"runs_per_s"`
	P50      float64 `json:"p50_ms"`
	P99      float64 `json:"p99_ms"`
	Max      float64 `json:"max_ms"`
	Runs     int     `json:"runs"`
	Failed   int     `json:"failed"`
	Seconds  float64 `json:"seconds"`
	// Failure is the cause of the first that failed.
	Failure string `json:"failure,omitempty"`
}

// Measure runs the clients. The clock runs until the last run has ended, so slow
// runs are never cut from the figures. When ctx ends no more runs begin, and those
// under way are still awaited.
func Measure(ctx context.Context, opts Options, call Call) Result {
	var warm Result
	if opts.Warmup > 0 {
		warm = Measure(ctx, Options{Clients: opts.Clients, Duration: opts.Warmup, Patience: opts.Patience}, call)
	}
	patience := cmp.Or(opts.Patience, time.Minute)
	calls, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	stall := time.AfterFunc(patience, func() { giveUp(fmt.Errorf("no run has ended for %v", patience)) })
	defer stall.Stop()

	var (
		result  = Result{Failed: warm.Failed, Failure: warm.Failure}
		took    []time.Duration
		mu      sync.Mutex
		begun   atomic.Int64
		clients sync.WaitGroup
		started = time.Now()
	)
	ended := func(after time.Duration, err error) {
		mu.Lock()
		defer mu.Unlock()
		if stall.Reset(patience); err == nil {
			took = append(took, after)
		} else if result.Failed++; result.Failure == "" {
			result.Failure = cmp.Or(context.Cause(calls), err).Error()
		}
	}
	for client := range opts.Clients {
		clients.Go(func() {
			for ctx.Err() == nil && calls.Err() == nil && (opts.Runs == 0 || begun.Add(1) <= int64(opts.Runs)) {
				began := time.Now()
				err := call(calls, client)
				if ended(time.Since(began), err); opts.Duration > 0 && time.Since(started) >= opts.Duration {
					return
				}
			}
		})
	}
	clients.Wait()
	result.Runs, result.Seconds = len(took), time.Since(started).Seconds()
	if len(took) > 0 {
		slices.Sort(took)
		result.RunsPerS = float64(len(took)) / max(result.Seconds, 1e-9)
		result.P50, result.P99, result.Max = percentile(took, 50), percentile(took, 99), percentile(took, 100)
	}
	return result
}

// percentile is by nearest rank, in milliseconds.
func percentile(sorted []time.Duration, percent float64) float64 {
	rank := int(math.Ceil(float64(len(sorted)) * percent / 100))
	return float64(sorted[rank-1].Microseconds()) / 1000
}

// Err is nil unless a run failed.
func (r Result) Err() error {
	if r.Failed == 0 {
		return nil
	}
	return fmt.Errorf("%d runs failed; the first: %s", r.Failed, r.Failure)
}
