package encoder

import (
	"context"
	"sync"
)

// queue runs one batch at a time, made of whatever callers are waiting with. A
// batch uses every core, and reads the weights once however many texts it has.
type queue struct {
	turn chan struct{}

	mu      sync.Mutex
	waiting []*job
}

type job struct {
	ctx     context.Context
	texts   [][]int32
	vectors [][]float32
	err     error
	done    chan struct{}
}

// encode waits for the texts' vectors, and meanwhile takes its turn at running batches.
func (q *queue) encode(ctx context.Context, texts [][]int32, run func([][]int32) ([][]float32, error)) ([][]float32, error) {
	own := &job{ctx: ctx, texts: texts, done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, own)
	q.mu.Unlock()
	for {
		select {
		case <-own.done:
			return own.vectors, own.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case q.turn <- struct{}{}:
			q.runNext(own, run)
		}
	}
}

func (q *queue) runNext(own *job, run func([][]int32) ([][]float32, error)) {
	defer func() { <-q.turn }()
	select {
	case <-own.done:
		return
	default:
	}
	jobs, texts := q.take()
	var vectors [][]float32
	err := errInterrupted
	defer func() { // also after a panic, which only this caller sees
		for _, j := range jobs {
			if j.err = err; err == nil {
				j.vectors, vectors = vectors[:len(j.texts)], vectors[len(j.texts):]
			}
			close(j.done)
		}
	}()
	if len(jobs) > 0 {
		vectors, err = run(texts)
	}
}

// take removes the oldest jobs, until they fill a batch.
func (q *queue) take() (jobs []*job, texts [][]int32) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for tokens := 0; tokens < batchTokens && len(q.waiting) > 0; q.waiting = q.waiting[1:] {
		if j := q.waiting[0]; j.ctx.Err() == nil {
			jobs, texts = append(jobs, j), append(texts, j.texts...)
			for _, ids := range j.texts {
				tokens += len(ids)
			}
		}
	}
	return jobs, texts
}
