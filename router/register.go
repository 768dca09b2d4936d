package router

import (
	"context"
	"time"

	"github.com/skillbus/skillbus/internal/wire"
)

func (r *Router) register(ctx context.Context, namespace string, reg wire.Registration) (wire.Registered, error) {
	reply := wire.Registered{Skills: []wire.Verdict{}}
	if err := checkWorker(reg.Worker); err != nil {
		return reply, err
	}
	defer func() { r.registered.Store(time.Now().UnixNano()) }()
	beat := wire.Heartbeat{Worker: reg.Worker, Queues: map[string][]string{}}
	verdicts, err := r.registry.Register(ctx, namespace, reg)
	if err != nil {
		return reply, err
	}
	reply.Skills = verdicts
	for i, offer := range reg.Skills {
		if verdicts[i].Error != nil {
			continue
		}
		if digest := verdicts[i].Digest; offer.Listed {
			beat.Listed = append(beat.Listed, digest)
		} else {
			beat.Queues[offer.Queue] = append(beat.Queues[offer.Queue], digest)
		}
	}
	for queue := range beat.Queues {
		if err := r.ensureQueue(ctx, namespace, queue); err != nil {
			return reply, err
		}
	}
	// So that a request sent right after this reply finds the worker.
	r.registry.Heard(namespace, beat, true, time.Now())
	return reply, nil
}
