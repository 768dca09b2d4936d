package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"

	"github.com/skillbus/skillbus/internal/load"
)

// dbosSettings are what a user of DBOS would tune.
type dbosSettings struct {
	pool int
	// queuePoll is how often the queue is polled for work, and resultPoll how often
	// a caller polls for its result. Both are zero without the queue.
	queuePoll, resultPoll time.Duration
}

func (s dbosSettings) String() string {
	if s.queuePoll == 0 {
		return fmt.Sprint("pool ", s.pool)
	}
	return fmt.Sprintf("pool %d, queue poll %v, result poll %v", s.pool, s.queuePoll, s.resultPoll)
}

// tunings hold the best settings, which the first round finds.
type tunings map[tuningKey]dbosSettings

type tuningKey struct {
	queued  bool
	clients int
}

type dbosSystem struct {
	url    string
	admin  *pgx.Conn
	queued bool
	tuned  tunings
	// trial is how long each setting is tried.
	trial time.Duration

	app      dbos.Context
	queue    dbos.Queue
	settings dbosSettings
}

func startDBOS(ctx context.Context, s *site, bin string, queued bool, tuned tunings, trial time.Duration) (system, error) {
	admin, err := startPostgres(ctx, s, bin)
	if err != nil {
		return nil, err
	}
	d := &dbosSystem{url: admin.Config().ConnString(), admin: admin, queued: queued, tuned: tuned, trial: trial}
	s.onClose(d.shutDown)
	return d, nil
}

func (d *dbosSystem) shutDown() {
	if d.app != nil {
		warn(dbos.Shutdown(d.app, 10*time.Second))
		d.app = nil
	}
}

// launch starts DBOS anew if it has other settings.
func (d *dbosSystem) launch(ctx context.Context, settings dbosSettings) error {
	if d.app != nil && d.settings.pool == settings.pool && d.settings.queuePoll == settings.queuePoll {
		d.settings = settings
		return nil
	}
	d.shutDown()
	app, err := dbos.NewContext(context.WithoutCancel(ctx), dbos.Config{
		AppName: "bench", ApplicationVersion: "1", Logger: slog.New(slog.DiscardHandler), DatabaseURL: fmt.Sprint(d.url, "&pool_max_conns=", settings.pool),
	})
	if err != nil {
		return err
	}
	d.app, d.settings = app, settings
	dbos.RegisterWorkflow(app, dbosWorkflow)
	if d.queued {
		d.queue, err = dbos.RegisterQueue(app, "runs",
			dbos.WithQueueBasePollingInterval(settings.queuePoll), dbos.WithQueueOnConflict(dbos.QueueConflictAlwaysUpdate))
		if err != nil {
			return err
		}
	}
	return dbos.Launch(app)
}

// ready launches DBOS, fills its pool, and does what autovacuum would have done in a longer life.
func (d *dbosSystem) ready(ctx context.Context, settings dbosSettings, plan load.Plan, clients int) (load.Call, error) {
	if err := d.launch(ctx, settings); err != nil {
		return nil, err
	}
	call := func(context.Context, int) error {
		var opts []dbos.WorkflowOption
		waiting := []dbos.GetResultOption{dbos.WithHandleTimeout(time.Minute)}
		if d.queued {
			opts, waiting = append(opts, dbos.WithQueue(d.queue)), append(waiting, dbos.WithHandlePollingInterval(settings.resultPoll))
		}
		handle, err := dbos.RunWorkflow(d.app, dbosWorkflow, plan, opts...)
		if err == nil {
			_, err = handle.GetResult(waiting...)
		}
		return err
	}
	if _, err := d.admin.Exec(ctx, "VACUUM ANALYZE"); err != nil {
		return nil, err
	}
	warmers := min(clients, settings.pool)
	return call, load.Measure(ctx, load.Options{Clients: warmers, Runs: 2 * warmers}, call).Err()
}

func (d *dbosSystem) prepare(ctx context.Context, plan load.Plan, clients int) (_ load.Call, _ string, err error) {
	key := tuningKey{d.queued, clients}
	if _, ok := d.tuned[key]; !ok {
		if d.tuned[key], err = d.tune(ctx, plan, clients); err != nil {
			return nil, "", err
		}
	}
	call, err := d.ready(ctx, d.tuned[key], plan, clients)
	return call, d.tuned[key].String(), err
}

// tune varies one setting at a time, and keeps whatever raises the rate.
func (d *dbosSystem) tune(ctx context.Context, plan load.Plan, clients int) (dbosSettings, error) {
	best := dbosSettings{pool: 16}
	var changes []func(*dbosSettings)
	if d.queued {
		// A result takes longer in a crowd, and the crowd's polls load the database.
		usual := max(time.Duration(clients)*time.Millisecond/2, time.Millisecond)
		best.queuePoll, best.resultPoll = time.Millisecond, usual
		for _, poll := range []time.Duration{usual / 4, usual / 2, 2 * usual, 4 * usual} {
			changes = append(changes, func(s *dbosSettings) { s.resultPoll = poll })
		}
		for _, poll := range []time.Duration{250 * time.Microsecond, 4 * time.Millisecond, 16 * time.Millisecond} {
			changes = append(changes, func(s *dbosSettings) { s.queuePoll = poll })
		}
	}
	for _, pool := range []int{8, 32, 64} {
		if pool <= clients {
			changes = append(changes, func(s *dbosSettings) { s.pool = pool })
		}
	}
	highest := 0.0
	for _, change := range append([]func(*dbosSettings){func(*dbosSettings) {}}, changes...) {
		tried := best
		change(&tried)
		call, err := d.ready(ctx, tried, plan, clients)
		if err != nil {
			return best, err
		}
		got := load.Measure(ctx, load.Options{Clients: clients, Duration: d.trial}, call)
		if err := errors.Join(got.Err(), ctx.Err()); err != nil {
			return best, err
		}
		if got.RunsPerS > highest {
			best, highest = tried, got.RunsPerS
		}
	}
	return best, nil
}

// held counts the bytes of live rows, and not those of indexes or the write-ahead log.
func (d *dbosSystem) held(ctx context.Context) (h holding, err error) {
	err = d.admin.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'), coalesce(sum(size), 0) FROM (
			SELECT pg_column_size(t) AS size FROM dbos.workflow_status t
			UNION ALL SELECT pg_column_size(t) FROM dbos.operation_outputs t
			UNION ALL SELECT pg_column_size(t) FROM dbos.workflow_input t
			UNION ALL SELECT pg_column_size(t) FROM dbos.workflow_output t) sizes`).Scan(&h.runs, &h.bytes)
	return h, err
}

// stepData is what a peer's step takes and gives back.
type stepData struct {
	Data string `json:"data"`
}

func dbosWorkflow(ctx dbos.Context, plan load.Plan) (out stepData, err error) {
	step := func(context.Context) (stepData, error) { return stepData{}, nil }
	var running []<-chan dbos.StepOutcome[stepData]
	for i := range plan.Steps {
		if plan.SideEffect && i == plan.Steps-1 {
			if err := dbosClaim(ctx); err != nil {
				return out, err
			}
		}
		if plan.FanOut {
			var outcome <-chan dbos.StepOutcome[stepData]
			outcome, err = dbos.Go(ctx, step)
			running = append(running, outcome)
		} else {
			out, err = dbos.RunAsStep(ctx, step)
		}
		if err != nil {
			return out, err
		}
	}
	for _, outcome := range running {
		ended := <-outcome
		out, err = ended.Result, errors.Join(err, ended.Err)
	}
	return out, err
}

// dbosClaim keeps the next step from running twice, which DBOS otherwise does after a
// crash: a recovered workflow gets the earlier nonce from the checkpoint.
func dbosClaim(ctx dbos.Context) error {
	nonce := rand.Text()
	recorded, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) { return nonce, nil })
	if err == nil && recorded != nonce {
		err = errors.New("the side effect may have happened")
	}
	return err
}
