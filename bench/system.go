package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skillbus/skillbus/internal/load"
)

// system is a started way to run plans durably.
type system interface {
	// prepare returns the call for a plan, and says how the clients reach the system.
	prepare(ctx context.Context, plan load.Plan, clients int) (call load.Call, settings string, err error)
	// held reads the system's own store.
	held(ctx context.Context) (holding, error)
}

// holding counts the runs that a store has recorded to their end, and their bytes.
type holding struct{ runs, bytes int64 }

// errMissing is in the error of a peer that is not installed.
var errMissing = errors.New("is not installed")

// sample is one round of one point.
type sample struct {
	load.Result
	// CPU and Bytes are for each run.
	CPU   float64 `json:"cpu_ms"`
	Bytes float64 `json:"bytes"`
	// Checked is how long after the last answer the store was seen to hold every run.
	Checked  float64 `json:"checked_after_s"`
	Settings string  `json:"settings"`
}

func rate(s sample) float64 { return s.RunsPerS }

// take measures a plan, and fails unless every run succeeded and was recorded.
func take(ctx context.Context, sys system, plan load.Plan, opts load.Options) (s sample, err error) {
	var call load.Call
	if call, s.Settings, err = sys.prepare(ctx, plan, opts.Clients); err != nil {
		return s, err
	}
	before, err := sys.held(ctx)
	if err != nil {
		return s, err
	}
	cpuBefore, err := cpuSeconds()
	if err != nil {
		return s, err
	}
	opts.Patience = 5 * time.Minute
	s.Result = load.Measure(ctx, opts, call)
	ended := time.Now()
	cpuAfter, err := cpuSeconds()
	if err = errors.Join(err, s.Err(), ctx.Err()); err != nil {
		return s, err
	}
	s.CPU = 1000 * (cpuAfter - cpuBefore) / float64(s.Runs)
	err = eventually(ctx, 30*time.Second, func(ctx context.Context) error {
		after, err := sys.held(ctx)
		if recorded := after.runs - before.runs; err == nil && recorded < int64(s.Runs) {
			err = fmt.Errorf("%d runs succeeded, but %d were recorded", s.Runs, recorded)
		}
		s.Bytes = float64(after.bytes-before.bytes) / float64(s.Runs)
		return err
	})
	s.Checked = time.Since(ended).Seconds()
	return s, err
}

// timing is how long and how often a point is measured.
type timing struct {
	Duration time.Duration `help:"How long each point is measured in each round." default:"1.5s"`
	Rounds   int           `help:"How many times each point is measured." default:"3"`
}

func (t timing) Validate() error {
	if t.Duration <= 0 || t.Rounds < 1 {
		return errors.New("--duration and --rounds must be above zero")
	}
	return nil
}

// warm runs a plan on a system that has just started, for a third of a point's time.
func (t timing) warm(ctx context.Context, sys system, plan load.Plan, clients int) error {
	_, err := take(ctx, sys, plan, load.Options{Clients: clients, Duration: t.Duration / 3})
	return err
}

// warmAndTake is one round on a system that has just started.
func (t timing) warmAndTake(ctx context.Context, sys system, plan load.Plan, clients int) (sample, error) {
	if err := t.warm(ctx, sys, plan, clients); err != nil {
		return sample{}, err
	}
	return take(ctx, sys, plan, load.Options{Clients: clients, Duration: t.Duration})
}

// alternate gives each of some sides a new site in each round. The side that goes first changes.
func (t timing) alternate(l *lab, sides int, visit func(s *site, round, side int) error) error {
	for round := range t.Rounds {
		for turn := range sides {
			if err := l.within(func(s *site) error { return visit(s, round, (turn+round)%sides) }); err != nil {
				return err
			}
		}
	}
	return nil
}
