package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/skillbus/skillbus/internal/load"
)

type compareCmd struct {
	Systems []string `help:"Any of ${enum}." enum:"skillbus,skillbus-nats,skillbus-r3,jetstream,dbos,dbos-queue,temporal" default:"skillbus,skillbus-nats,skillbus-r3,jetstream,dbos,dbos-queue,temporal"`
	Plans   []string `help:"3 is three steps in turn, fan5 is five at once, and +claim makes the last a side effect." default:"1,3,fan5,1+claim,3+claim,fan5+claim"`
	Clients []int    `help:"How many runs are under way at once." default:"1,64,256"`
	timing
	TemporalRounds int `help:"Temporal's rounds, since 256 of its runs take long to end." default:"1"`

	Connections int    `help:"How many connections the Go clients of skillbus and of bare JetStream share." default:"1"`
	Concurrency int    `help:"The skillbus worker's concurrency (default: as for any worker)." placeholder:"N"`
	Postgres    string `help:"The folder of initdb and postgres (default: on PATH, or where pg_config says)." type:"existingdir" placeholder:"DIR"`
	Temporal    string `help:"Temporal's command line." default:"temporal" placeholder:"FILE"`
}

// titles name the systems for a reader.
var titles = map[string]string{
	"skillbus":      "skillbus",
	"skillbus-nats": "skillbus, plain NATS clients",
	"skillbus-r3":   "skillbus, three replicas",
	"jetstream":     "bare JetStream",
	"dbos":          "DBOS, in the caller's process",
	"dbos-queue":    "DBOS, through its queue",
	"temporal":      "Temporal, development server",
}

var planName = regexp.MustCompile(`^(fan)?([1-9]|[1-4][0-9])(\+claim)?$`)

func parsePlan(name string) (load.Plan, error) {
	parts := planName.FindStringSubmatch(name)
	if parts == nil {
		return load.Plan{}, fmt.Errorf("%q is not a plan of up to 49 steps, such as 3, fan5 or 1+claim", name)
	}
	steps, err := strconv.Atoi(parts[2])
	return load.Plan{Steps: steps, FanOut: parts[1] != "", SideEffect: parts[3] != ""}, err
}

func (c *compareCmd) Validate() error {
	errs := []error{c.timing.Validate()}
	for _, name := range c.Plans {
		_, err := parsePlan(name)
		errs = append(errs, err)
	}
	if len(c.Plans) == 0 || len(c.Clients) == 0 || min(slices.Min(c.Clients), c.Connections, c.TemporalRounds) < 1 {
		errs = append(errs, errors.New("give at least one plan, client, connection and round"))
	}
	return errors.Join(errs...)
}

func (c *compareCmd) start(ctx context.Context, s *site, name string, tuned tunings) (system, error) {
	switch name {
	case "jetstream":
		return startBare(ctx, s, c.Connections)
	case "dbos", "dbos-queue":
		return startDBOS(ctx, s, c.Postgres, name == "dbos-queue", tuned, c.Duration/3)
	case "temporal":
		return startTemporal(ctx, s, c.Temporal)
	}
	var url string
	var err error
	if name != "skillbus-r3" {
		url, err = s.served(ctx)
	} else if url, err = s.natsServers(ctx, s.path("a"), s.path("b"), s.path("c")); err == nil {
		_, _, err = s.router(ctx, url, s.path("data"), 3)
	}
	if err != nil {
		return nil, err
	}
	ours := crew{connections: c.Connections, workers: 1, concurrency: c.Concurrency}
	if name == "skillbus-nats" {
		ours.connections = 0
	}
	return s.join(ctx, url, ours)
}

func (c *compareCmd) Run(ctx context.Context, l *lab) error {
	if err := l.open(ctx, "compare"); err != nil {
		return err
	}
	all := &comparison{Skipped: map[string]string{}, Failed: map[string]string{}}
	for _, plan := range c.Plans {
		for _, name := range c.Systems {
			for _, clients := range c.Clients {
				all.Points = append(all.Points, &point{System: name, Plan: plan, Clients: clients})
			}
		}
	}
	tuned := tunings{}
	err := c.alternate(l, len(c.Systems), func(s *site, round, side int) error {
		name := c.Systems[side]
		if all.Skipped[name]+all.Failed[name] != "" || name == "temporal" && round >= c.TemporalRounds {
			return nil
		}
		sys, err := c.start(ctx, s, name, tuned)
		if err == nil {
			err = c.round(ctx, sys, name, all.Points)
		}
		// One system's fault must not cost the figures of the others.
		if errors.Is(err, errMissing) {
			all.Skipped[name] = err.Error()
		} else if err != nil && ctx.Err() == nil {
			all.Failed[name] = err.Error()
		}
		warn(err)
		return ctx.Err()
	})
	all.Points = slices.DeleteFunc(all.Points, func(p *point) bool { return len(p.Rounds) == 0 || all.Failed[p.System] != "" })
	all.Targets = all.targets()
	for name := range all.Failed {
		err = errors.Join(err, fmt.Errorf("%s failed", name))
	}
	return errors.Join(err, publish(l, "compare", all, all.page(c.timing), all.chart()))
}

// round adds a sample to each of a system's points.
func (c *compareCmd) round(ctx context.Context, sys system, name string, points []*point) error {
	warmed := false
	for _, p := range points {
		if p.System != name {
			continue
		}
		plan, err := parsePlan(p.Plan)
		if err == nil && !warmed {
			err, warmed = c.warm(ctx, sys, plan, c.Clients[len(c.Clients)/2]), true
		}
		if err != nil {
			return err
		}
		s, err := take(ctx, sys, plan, load.Options{Clients: p.Clients, Duration: c.Duration})
		if err != nil {
			return fmt.Errorf("plan %s with %d clients: %w", p.Plan, p.Clients, err)
		}
		p.Rounds = append(p.Rounds, s)
		notef("round %d  %-13s %-10s %3d clients  %6s runs/s  p50 %5s ms  CPU %5s ms  %s",
			len(p.Rounds), name, p.Plan, p.Clients, figure(s.RunsPerS), figure(s.P50), figure(s.CPU), s.Settings)
	}
	return nil
}
