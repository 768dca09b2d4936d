package load

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFiguresLeaveOutTheWarmup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		got := Measure(t.Context(), Options{Clients: 1, Warmup: time.Second, Runs: 100}, func(context.Context, int) error {
			if calls++; calls == 1 {
				time.Sleep(time.Second)
			} else {
				time.Sleep(time.Duration(calls-1) * time.Millisecond)
			}
			return nil
		})
		if got.Runs != 100 || got.P50 != 50 || got.P99 != 99 || got.Max != 100 || got.Seconds != 5.05 || got.Err() != nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestRunsThatOutlastTheDurationCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := Measure(t.Context(), Options{Clients: 8, Duration: time.Second}, func(context.Context, int) error {
			time.Sleep(4 * time.Second)
			return nil
		})
		if got.Runs != 8 || got.RunsPerS != 2 || got.P50 != 4000 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestFailuresCountInTheWarmupAndNotInTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := Measure(t.Context(), Options{Clients: 2, Warmup: time.Second, Duration: 2 * time.Second}, func(_ context.Context, client int) error {
			time.Sleep(time.Second)
			return []error{nil, errors.New("broken")}[client]
		})
		if got.Runs != 2 || got.RunsPerS != 1 || got.Failed != 3 || got.Failure != "broken" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAStallEndsTheMeasurement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := Measure(t.Context(), Options{Clients: 3, Duration: time.Hour}, func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return ctx.Err()
		})
		if got.Failed != 3 || got.Seconds != 60 || !strings.Contains(got.Failure, "no run has ended") {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAnInterruptLetsRunsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer interrupt()
		got := Measure(ctx, Options{Clients: 1, Duration: time.Hour}, func(ctx context.Context, _ int) error {
			time.Sleep(time.Second)
			return ctx.Err()
		})
		if got.Runs != 2 || got.Failed != 0 {
			t.Errorf("got %+v", got)
		}
	})
}
