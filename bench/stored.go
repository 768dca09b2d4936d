package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/load"
)

type storedCmd struct {
	Runs int    `help:"How many runs the full bus holds. Each is a real run of one step." default:"1000000"`
	Keep string `help:"Keep the full bus in this folder, and add only the runs that it lacks. Its filling can then be done beforehand." type:"path" placeholder:"DIR"`
	traffic
	timing
}

// storedSide is the rounds of the empty bus, or of the full one.
type storedSide struct {
	// AfterStop and AfterKill are the seconds from starting `serve` to its first answer.
	AfterStop series `json:"start_after_stop_s"`
	AfterKill series `json:"start_after_kill_s"`
	RouterMB  series `json:"router_mb"`
	ServeMB   series `json:"serve_mb"`
}

type storedResult struct {
	Runs   int64         `json:"stored_runs"`
	Rounds pair          `json:"empty_and_full"`
	Sides  [2]storedSide `json:"sides"`
	// Bytes are those of a three-step run by stream, and Own those of its arguments and outputs.
	Bytes   map[string]float64 `json:"bytes_by_stream"`
	Own     int                `json:"own_bytes"`
	Targets []target           `json:"targets"`
}

func (c *storedCmd) Run(ctx context.Context, l *lab) error {
	if err := l.open(ctx, "stored"); err != nil {
		return err
	}
	r := &storedResult{}
	err := l.within(func(home *site) error {
		full := cmp.Or(c.Keep, home.path("data"))
		if err := l.within(func(s *site) error { return c.fill(ctx, s, full, r) }); err != nil {
			return err
		}
		return c.alternate(l, 2, func(s *site, round, side int) error {
			notef("round %d, the %s bus", round+1, []string{"empty", "full"}[side])
			data := []string{s.path("data"), full}[side]
			return errors.Join(c.restart(ctx, s, data, r, side), l.within(func(s *site) error { return c.weighRouter(ctx, s, data, &r.Sides[side]) }))
		})
	})
	if err == nil {
		err = l.within(func(s *site) error { return weighRun(ctx, s, r) })
	}
	if err != nil {
		return err
	}
	out := c.judge(r)
	return publish(l, "stored", r, out, "")
}

// firstAnswer starts `serve`, and times it until it has run one of its own skills.
func firstAnswer(ctx context.Context, s *site, data string) (p *server, url string, seconds float64, err error) {
	started := time.Now()
	if p, url, err = s.serve(ctx, data); err != nil {
		return nil, "", 0, err
	}
	err = p.await(ctx, func(ctx context.Context) error {
		nc, err := nats.Connect(url)
		if err != nil {
			return err
		}
		defer nc.Close()
		return askPlainly(ctx, nc, []byte(`{"skill": "text/word_count", "args": {"text": "are you there"}}`))
	})
	return p, url, time.Since(started).Seconds(), err
}

func (c *storedCmd) fill(ctx context.Context, s *site, data string, r *storedResult) error {
	_, url, _, err := firstAnswer(ctx, s, data)
	if err != nil {
		return err
	}
	b, err := s.join(ctx, url, crew{connections: 1, workers: 1, concurrency: 512})
	for err == nil {
		var has holding
		if has, err = b.held(ctx); err != nil || has.runs >= int64(c.Runs) {
			r.Runs = has.runs
			break
		}
		var got sample
		got, err = take(ctx, b, load.Plan{Steps: 1}, load.Options{Clients: 512, Runs: min(c.Runs-int(has.runs), 50_000)})
		notef("stored %d runs, at %s a second", int(has.runs)+got.Runs, figure(got.RunsPerS))
	}
	return err
}

// restart measures the rate, and the starts before and after it. The kill comes right after the load.
func (c *storedCmd) restart(ctx context.Context, s *site, data string, r *storedResult, side int) error {
	p, url, afterStop, err := firstAnswer(ctx, s, data)
	if err != nil {
		return err
	}
	b, err := s.join(ctx, url, crew{connections: 1, workers: 1})
	if err != nil {
		return err
	}
	got, err := c.warmAndTake(ctx, b, load.Plan{Steps: c.Steps}, c.Clients)
	if err != nil {
		return err
	}
	megabytes, err := p.residentMB()
	if err != nil {
		return err
	}
	b.stopWorkers()
	p.stop(os.Kill)
	p, _, afterKill, err := firstAnswer(ctx, s, data)
	if err != nil {
		return err
	}
	p.stop(os.Interrupt)
	figures := &r.Sides[side]
	r.Rounds[side], figures.ServeMB = append(r.Rounds[side], got), append(figures.ServeMB, megabytes)
	figures.AfterStop, figures.AfterKill = append(figures.AfterStop, afterStop), append(figures.AfterKill, afterKill)
	return nil
}

// weighRouter opens the folder with a nats-server, so that the router is a process of its own.
// Both sides get the same number of runs, since a router caches them.
func (c *storedCmd) weighRouter(ctx context.Context, s *site, data string, side *storedSide) error {
	url, err := s.natsServers(ctx, data)
	if err != nil {
		return err
	}
	p, _, err := s.router(ctx, url, data, 1)
	if err != nil {
		return err
	}
	b, err := s.join(ctx, url, crew{connections: 1, workers: 1})
	if err != nil {
		return err
	}
	if _, err := take(ctx, b, load.Plan{Steps: c.Steps}, load.Options{Clients: c.Clients, Runs: 10 * c.Clients}); err != nil {
		return err
	}
	megabytes, err := p.residentMB()
	side.RouterMB = append(side.RouterMB, megabytes)
	return err
}

// weighRun finds what a three-step run adds to each stream.
func weighRun(ctx context.Context, s *site, r *storedResult) error {
	const runs = 500
	url, err := s.served(ctx)
	if err != nil {
		return err
	}
	b, err := s.join(ctx, url, crew{connections: 1, workers: 1})
	if err != nil {
		return err
	}
	plan := load.Plan{Steps: 3}
	// The first run also stores what all the others share.
	run, err := b.clients[0].Ask(ctx, plan.Request(load.Namespace))
	if err := load.Succeeded(run, err); err != nil {
		return err
	}
	for _, step := range run.Steps {
		r.Own += len(jsonx.Must(step.Args)) + len(step.Output)
	}
	before, err := fileStreams(ctx, b.js)
	if err != nil {
		return err
	}
	if _, err := take(ctx, b, plan, load.Options{Clients: 64, Runs: runs}); err != nil {
		return err
	}
	after, err := fileStreams(ctx, b.js)
	r.Bytes = map[string]float64{}
	for name, state := range after {
		if name != requestStream && state.Bytes > before[name].Bytes {
			r.Bytes[name] = float64(state.Bytes-before[name].Bytes) / runs
		}
	}
	return err
}

// judge sets the targets.
func (c *storedCmd) judge(r *storedResult) *page {
	out := newPage()
	out.sayf("%v. The stored runs have one step each.", c.traffic)
	var rows [][]string
	for i, name := range []string{"0", figure(float64(r.Runs))} {
		side := r.Sides[i]
		rows = append(rows, append(r.Rounds.row(i, name), side.AfterStop.String(), side.AfterKill.String(), side.RouterMB.String(), side.ServeMB.String()))
	}
	out.table(1, append(pairHeader("Stored runs"), "First answer, s", "After SIGKILL, s", "Router alone, MB", "All of `serve`, MB"), rows)

	rows = nil
	total := 0.0
	for _, name := range slices.Sorted(maps.Keys(r.Bytes)) {
		rows, total = append(rows, []string{fmt.Sprintf("`%s`", name), figure(r.Bytes[name])}), total+r.Bytes[name]
	}
	out.table(1, []string{"A three-step run", "Bytes"}, append(rows, []string{"of which its arguments and outputs, once", fmt.Sprint(r.Own)}))

	empty, full := r.Sides[0], r.Sides[1]
	r.Targets = []target{
		atLeast("rate of the full bus over that of the empty one", r.Rounds.ratio(), 0.8),
		atMost("seconds to the first answer, after a clean stop", full.AfterStop.median(), 5),
		atMost("seconds to the first answer, after SIGKILL", full.AfterKill.median(), 5),
		atMost("the router's memory, full over empty (a tenth is allowed for noise)", full.RouterMB.median()/empty.RouterMB.median(), 1.1),
		atMost("bytes of a three-step run beyond its own data", total-float64(r.Own), 4000),
	}
	out.targets(r.Targets)
	return out
}
