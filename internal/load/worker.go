package load

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

// MaxDelay leaves a step well within the default timeout.
const MaxDelay = 30 * time.Second

// The names stand out in a namespace that has other skills.
func readSkill(namespace string) string   { return namespace + "/bench_read" }
func effectSkill(namespace string) string { return namespace + "/bench_effect" }

type input struct {
	N     int    `json:"n"`
	Data  string `json:"data"`
	Delay int64  `json:"delay_ns,omitempty"`
}

type output struct {
	Data string `json:"data"`
}

func echo(ctx context.Context, in input) (output, error) {
	if in.Delay > 0 && !wire.Sleep(ctx, time.Duration(in.Delay)) {
		return output{}, ctx.Err()
	}
	return output{in.Data}, nil
}

// StartWorker runs the skills of a Plan, and returns once a router has taken them.
// They leave the catalogue at stop. ctx bounds only the start.
func StartWorker(ctx context.Context, nc *nats.Conn, namespace string, opts worker.Options) (stop func(), err error) {
	opts.Name, opts.Transient = "skillbus-bench", true
	w, err := worker.New(nc, opts)
	if err != nil {
		return nil, err
	}
	for _, m := range []skills.Manifest{
		{ID: readSkill(namespace), PermissionLevel: skills.ReadOnly},
		{ID: effectSkill(namespace), SideEffects: skills.Strings{"pretended"}},
	} {
		m.Description = "No-op for skillbus bench."
		if err := worker.Handle(w, skills.Define[input, output](m), echo); err != nil {
			return nil, err
		}
	}
	return Start(ctx, w)
}

// Start runs a worker until stop, and returns once it is ready. ctx bounds only the start.
func Start(ctx context.Context, w *worker.Worker) (stop func(), err error) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	var done sync.WaitGroup
	done.Go(func() { ended <- w.Run(running) })
	stop = func() {
		cancel()
		done.Wait()
	}
	select {
	case <-w.Ready():
		return stop, nil
	case err = <-ended:
		err = cmp.Or(err, errors.New("the worker stopped"))
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	stop()
	return nil, err
}
