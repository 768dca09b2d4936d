// Package trial routes recorded requests over other skills, another policy or
// another model, and says what would change and why. It runs nothing: workers and
// people answer from the record.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/policy"
)

// Setup is the bus as it is to be.
type Setup struct {
	Rehearsal router.Rehearsal
	Decider   decide.Decider
	// Policy is nil to keep each run's own.
	Policy *policy.Policy
	// Timezone is the routers'. A request that was made at another offset keeps that.
	Timezone *time.Location
	// Parallel is how many runs are under way at once. The default is 8.
	Parallel int
	// Timeout is how long the decider may be unavailable.
	Timeout time.Duration
	// Only, if set, picks the runs to try. The others still serve as context.
	Only func(wire.Key) bool
	// Progress, if set, is called after each run.
	Progress func(done, total int)
}

type trial struct {
	Setup
	*survey
	answers *answers
}

// Run goes through the runs twice: to learn what they say of the old catalogue, and
// to try them. It keeps a run only while a later turn of its conversation needs it.
func Run(ctx context.Context, runs iter.Seq2[*replay.Run, error], setup Setup) (*Report, error) {
	if setup.Only == nil {
		setup.Only = func(wire.Key) bool { return true }
	}
	known, err := takeSurvey(ctx, runs, setup.Only)
	if err != nil {
		return nil, err
	}
	t := &trial{setup, known, newAnswers()}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// Findings are taken in the order of their runs, so that the report does not depend on timing.
	queue := make(chan chan *finding, cmp.Or(setup.Parallel, 8)-1)
	go func() {
		defer close(queue)
		err := t.feed(ctx, runs, func(rec *recording) {
			found := make(chan *finding, 1)
			queue <- found
			go func() {
				defer close(found)
				if f, err := t.try(ctx, rec); err != nil {
					stop(fmt.Errorf("the run %.80q: %w", rec.Key().Run, err))
				} else {
					found <- f
				}
			}()
		})
		if err != nil {
			stop(err)
		}
	}()
	tally := newTally()
	for found := range queue {
		if f := <-found; f != nil {
			if tally.add(f); setup.Progress != nil {
				setup.Progress(tally.Runs, known.runs)
			}
		}
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return tally.report(), nil
}

// feed hands on each run once the earlier turns of its conversation have been read. A
// bundle has runs in the order of their ends, so a turn may come after those that follow it.
func (t *trial) feed(ctx context.Context, runs iter.Seq2[*replay.Run, error], try func(*recording)) error {
	held, waiting := map[wire.Key][]replay.Frame{}, map[wire.Key][]*recording{}
	offer := func(rec *recording) {
		if i := slices.IndexFunc(rec.needs, func(key wire.Key) bool { return t.needed[key] > 0 && held[key] == nil }); i >= 0 {
			waiting[rec.needs[i]] = append(waiting[rec.needs[i]], rec)
			return
		}
		for _, key := range rec.needs {
			if t.needed[key] == 0 {
				continue
			}
			rec.turns[key.Run] = held[key]
			if t.needed[key]--; t.needed[key] == 0 {
				delete(held, key)
			}
		}
		try(rec)
	}
	for run, err := range runs {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		rec, key := read(run), run.Key()
		if t.needed[key] > 0 {
			held[key] = rec.frames
		}
		if t.Only(key) {
			offer(rec)
		}
		for _, later := range waiting[key] {
			offer(later)
		}
		delete(waiting, key)
	}
	return nil
}
