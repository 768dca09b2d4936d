//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skillbus/skillbus/bus"
)

// faultRun does one whole run with the programs in bin. Its error says that it
// could not; a broken promise is in the report.
func faultRun(ctx context.Context, bin, dir string, o options, progress io.Writer) (*report, error) {
	c, err := startCluster(ctx, bin, dir, shape{servers: 3, routers: 2, workers: 4, concurrency: 64}, progress)
	if err != nil {
		return nil, err
	}
	defer c.close()
	l, err := newLoad(ctx, c, o.window, o.patience)
	if err != nil {
		return nil, err
	}
	defer l.close()

	faults, inject := schedule(o, c), newInjector(c)
	for i, order := range orders(o.seed, o.runs) {
		for ; len(faults) > 0 && faults[0].before == i; faults = faults[1:] {
			c.log.Printf("%d runs sent, %d ended", i, l.ended.Load())
			inject.start(l.ctx, faults[0])
		}
		if !l.send(order) {
			break
		}
	}
	inject.wait()
	r, err := l.finish()
	if err == nil {
		r.Seed, r.Faults = o.seed, inject.counts
	}
	return r, err
}

// report is the counts and the verdict.
type report struct {
	Passed bool   `json:"passed"`
	Seed   uint64 `json:"seed"`
	// Acknowledged counts the requests that got their PubAck, and Runs what became of them.
	Acknowledged int                `json:"acknowledged"`
	Runs         map[bus.Status]int `json:"runs"`
	// Faults counts by role, then by kind.
	Faults  map[role]map[faultKind]int `json:"faults"`
	Reviews map[bus.Settlement]int     `json:"reviews"`
	// Entries counts the ledger's by what they say.
	Entries map[event]int `json:"ledger"`
	// Repeats counts the times that an idempotent step came again with its key.
	Repeats        int     `json:"idempotent_repeats"`
	Chains         int     `json:"chains"`
	Records        int     `json:"records"`
	Replayed       int     `json:"replayed"`
	Seconds        float64 `json:"seconds"`
	SlowestSeconds float64 `json:"slowest_run_seconds"`
	// Objections are the broken promises.
	Objections []string `json:"objections"`
}

func (r *report) String() string {
	var b strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&b, "%-9s%s\n", name, fmt.Sprintf(format, args...))
	}
	row("seed", "%d", r.Seed)
	row("runs", "%s", tally(r.Runs))
	total := 0
	for _, kinds := range r.Faults {
		total += sum(kinds)
	}
	row("faults", "%d", total)
	for _, role := range slices.Sorted(maps.Keys(r.Faults)) {
		row("", "%s %s", role, tally(r.Faults[role]))
	}
	row("reviews", "%s", tally(r.Reviews))
	row("ledger", "%s; %d idempotent repeats", tally(r.Entries), r.Repeats)
	row("trace", "%d records in %d chains; %d runs replayed from an export", r.Records, r.Chains, r.Replayed)
	row("time", "%s under load, %.0f runs a second; the slowest run took %.0fs",
		time.Duration(r.Seconds)*time.Second, float64(r.Acknowledged)/r.Seconds, r.SlowestSeconds)
	const shown = 30
	for _, objection := range r.Objections[:min(len(r.Objections), shown)] {
		row("broken", "%s", objection)
	}
	if r.Passed {
		row("PASS", "no run lost or stuck, no effect twice or unapproved, every result stored, every chain verified and replayed")
	} else {
		row("FAIL", "%d objections", len(r.Objections))
	}
	return b.String()
}

func sum[K comparable](counts map[K]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func tally[K ~string](counts map[K]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.TrimSuffix(fmt.Sprint(sum(counts), ": ", strings.Join(parts, ", ")), ": ")
}
