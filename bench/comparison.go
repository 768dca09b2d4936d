package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// point is one system on one plan with a number of clients.
type point struct {
	System  string   `json:"system"`
	Plan    string   `json:"plan"`
	Clients int      `json:"clients"`
	Rounds  []sample `json:"rounds"`
}

func (p *point) rate() series { return seriesOf(p.Rounds, rate) }
func (p *point) p50() series  { return seriesOf(p.Rounds, func(s sample) float64 { return s.P50 }) }

// comparison is the result of compare.
type comparison struct {
	Points  []*point `json:"points"`
	Targets []target `json:"targets"`
	// Skipped and Failed give the cause, by system.
	Skipped map[string]string `json:"skipped"`
	Failed  map[string]string `json:"failed"`
}

// distinct lists a field's values in the order of the points.
func (c *comparison) distinct(field func(*point) string) (values []string) {
	for _, p := range c.Points {
		if !slices.Contains(values, field(p)) {
			values = append(values, field(p))
		}
	}
	return values
}

func (c *comparison) plans() []string { return c.distinct(func(p *point) string { return p.Plan }) }

// best is the point with the highest median rate that any of the systems has on a plan, or nil.
func (c *comparison) best(plan string, systems ...string) (best *point) {
	for _, p := range c.Points {
		if p.Plan == plan && slices.Contains(systems, p.System) && (best == nil || p.rate().median() > best.rate().median()) {
			best = p
		}
	}
	return best
}

// alone is a system's point with one client, or nil.
func (c *comparison) alone(plan, system string) *point {
	if i := slices.IndexFunc(c.Points, func(p *point) bool { return p.Plan == plan && p.System == system && p.Clients == 1 }); i >= 0 {
		return c.Points[i]
	}
	return nil
}

// targets are those for which both sides were measured.
func (c *comparison) targets() (targets []target) {
	for _, system := range []string{"skillbus", "skillbus-nats"} {
		for _, plan := range []string{"1", "3"} {
			what := fmt.Sprintf("%s, %s: ", titles[system], describe(plan))
			ours := c.best(plan, system)
			if peer := c.best(plan, "dbos", "dbos-queue"); ours != nil && peer != nil {
				targets = append(targets, atLeast(what+"best rate over DBOS's best", ours.rate().median()/peer.rate().median(), 2))
			}
			if bare := c.best(plan, "jetstream"); ours != nil && bare != nil {
				targets = append(targets, atLeast(what+"best rate over bare JetStream's best", ours.rate().median()/bare.rate().median(), 0.5))
			}
			if ours, peer := c.alone(plan, system), c.alone(plan, "dbos-queue"); ours != nil && peer != nil {
				targets = append(targets, atMost(what+"one client's p50 over that of DBOS's queue", ours.p50().median()/peer.p50().median(), 0.5))
			}
		}
	}
	return targets
}

// describe spells out a plan's name.
func describe(name string) string {
	plan, _ := parsePlan(name) // the flags were checked
	words := fmt.Sprint(plan.Steps, " steps")
	if plan.Steps == 1 {
		words = "1 step"
	}
	if plan.FanOut {
		words += " at once"
	}
	if plan.SideEffect {
		words += ", with a side effect"
	}
	return words
}

func (c *comparison) page(t timing) *page {
	out := newPage()
	out.sayf("Medians of rounds of %v, with the least and the most. Every run succeeded and was recorded.", t.Duration)
	for _, plan := range c.plans() {
		var rows [][]string
		for _, p := range c.Points {
			if p.Plan != plan {
				continue
			}
			median := func(value func(sample) float64) string { return figure(seriesOf(p.Rounds, value).median()) }
			rows = append(rows, []string{
				titles[p.System], p.Rounds[0].Settings, fmt.Sprint(p.Clients), p.rate().String(), p.p50().String(),
				median(func(s sample) float64 { return s.P99 }), median(func(s sample) float64 { return s.CPU }),
				median(func(s sample) float64 { return s.Bytes }), fmt.Sprint(len(p.Rounds)),
			})
		}
		out.sayf("### %s", describe(plan))
		out.table(2, []string{"System", "Settings", "Clients", "Runs/s", "p50, ms", "p99, ms", "CPU a run, ms", "Bytes a run", "Rounds"}, rows)
	}
	out.targets(c.Targets)
	for _, name := range slices.Sorted(maps.Keys(titles)) {
		if cause := c.Skipped[name]; cause != "" {
			out.sayf("Skipped %s: %s.", titles[name], cause)
		} else if cause := c.Failed[name]; cause != "" {
			out.sayf("**%s failed**, so it has no rows: %s", titles[name], strings.TrimSpace(cause))
		}
	}
	return out
}
