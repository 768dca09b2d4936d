package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/skillbus/skillbus/internal/load"
	"github.com/skillbus/skillbus/skills"
)

// pair is the rounds of two sides.
type pair [2][]sample

func (p pair) ratio() float64 { return seriesOf(p[1], rate).median() / seriesOf(p[0], rate).median() }

// row is a side's rate, latency and CPU, under pairHeader.
func (p pair) row(side int, name string) []string {
	return []string{
		name, seriesOf(p[side], rate).String(),
		seriesOf(p[side], func(s sample) float64 { return s.P50 }).String(), seriesOf(p[side], func(s sample) float64 { return s.CPU }).String(),
	}
}

func pairHeader(name string) []string { return []string{name, "Runs/s", "p50, ms", "CPU a run, ms"} }

type workersCmd struct {
	Delay       time.Duration `help:"How long a step takes." default:"20ms"`
	Concurrency int           `help:"Each worker's. Keep it so low that the cores are not the limit." default:"2"`
	timing
}

func (c *workersCmd) Run(ctx context.Context, l *lab) error {
	if err := l.open(ctx, "workers"); err != nil {
		return err
	}
	var result struct {
		Rounds  pair     `json:"one_and_eight"`
		Targets []target `json:"targets"`
	}
	workers := [2]int{1, 8}
	clients := 2 * workers[1] * max(c.Concurrency, 1) // so that a step waits for each free slot
	err := c.alternate(l, 2, func(s *site, _, side int) error {
		url, err := s.served(ctx)
		if err != nil {
			return err
		}
		b, err := s.join(ctx, url, crew{connections: 1, workers: workers[side], concurrency: max(c.Concurrency, 1)})
		if err != nil {
			return err
		}
		got, err := c.warmAndTake(ctx, b, load.Plan{Steps: 1, Delay: skills.Duration(c.Delay)}, clients)
		result.Rounds[side] = append(result.Rounds[side], got)
		return err
	})
	if err != nil {
		return err
	}
	result.Targets = []target{atLeast("rate of eight workers over that of one", result.Rounds.ratio(), 7)}
	out := newPage()
	out.sayf("One step of %v, %d clients, and a concurrency of %d in each worker.", c.Delay, clients, max(c.Concurrency, 1))
	out.table(1, pairHeader("Workers"), [][]string{result.Rounds.row(0, "1"), result.Rounds.row(1, "8")})
	out.targets(result.Targets)
	return publish(l, "workers", result, out, "")
}

// traffic is the load of the commands that compare one bus with another.
type traffic struct {
	Steps   int `help:"Steps in each run." default:"3"`
	Clients int `help:"How many runs are under way at once." default:"256"`
}

func (t traffic) String() string {
	return fmt.Sprintf("Steps in a run: %d. Clients: %d, on one connection", t.Steps, t.Clients)
}

type routersCmd struct {
	traffic
	timing
}

// share is the first router's part of what two did, in percent.
type share struct {
	Runs    float64 `json:"runs_begun"`
	Records float64 `json:"records_written"`
}

func (c *routersCmd) Run(ctx context.Context, l *lab) error {
	if err := l.open(ctx, "routers"); err != nil {
		return err
	}
	var result struct {
		Rounds  pair     `json:"one_and_two"`
		Shares  []share  `json:"first_router_percent"`
		Targets []target `json:"targets"`
	}
	err := c.alternate(l, 2, func(s *site, _, side int) error {
		url, err := s.natsServers(ctx, s.path("nats"))
		metrics := make([]string, side+1)
		for i := 0; err == nil && i < len(metrics); i++ {
			_, metrics[i], err = s.router(ctx, url, s.path(fmt.Sprint("router", i)), 1)
		}
		if err != nil {
			return err
		}
		b, err := s.join(ctx, url, crew{connections: 1, workers: 1})
		if err != nil {
			return err
		}
		got, err := c.warmAndTake(ctx, b, load.Plan{Steps: c.Steps}, c.Clients)
		if result.Rounds[side] = append(result.Rounds[side], got); err != nil || side == 0 {
			return err
		}
		var work [2]share
		for i := range work {
			if work[i], err = workOf(ctx, metrics[i]); err != nil {
				return err
			}
		}
		result.Shares = append(result.Shares, share{100 * work[0].Runs / (work[0].Runs + work[1].Runs), 100 * work[0].Records / (work[0].Records + work[1].Records)})
		return nil
	})
	if err != nil {
		return err
	}
	runs, records := seriesOf(result.Shares, func(s share) float64 { return s.Runs }), seriesOf(result.Shares, func(s share) float64 { return s.Records })
	busier := seriesOf(records, func(percent float64) float64 { return max(percent, 100-percent) })
	result.Targets = []target{
		atLeast("rate of two routers over that of one", result.Rounds.ratio(), 0.9),
		atMost("the busier router's percentage of the records", busier.median(), 60),
	}
	out := newPage()
	out.sayf("A nats-server and each router are processes. %v.", c.traffic)
	out.table(1, pairHeader("Routers"), [][]string{result.Rounds.row(0, "1"), result.Rounds.row(1, "2")})
	out.sayf("Of two, the first began %v%% of the runs and wrote %v%% of the records.", runs, records)
	out.targets(result.Targets)
	return publish(l, "routers", result, out, "")
}

// workOf reads a router's counts from its metrics.
func workOf(ctx context.Context, url string) (share, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return share{}, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return share{}, err
	}
	defer res.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(res.Body)
	if err != nil {
		return share{}, err
	}
	runs, appends := families["skillbus_router_runs_started_total"].GetMetric(), families["skillbus_router_append_seconds"].GetMetric()
	if len(runs) == 0 || len(appends) == 0 {
		return share{}, fmt.Errorf("%s does not count runs and appends", url)
	}
	return share{runs[0].GetCounter().GetValue(), float64(appends[0].GetHistogram().GetSampleCount())}, nil
}
