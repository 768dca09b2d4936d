package wire

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Puller takes messages from a consumer, never more than it has free slots for:
// a prefetched message would age in a buffer while another process is idle.
type Puller struct {
	Stream, Consumer string
	Slots            *Slots
	// Handle runs in its own goroutine, and acks or not as it sees fit. The
	// message's lease is renewed until it returns.
	Handle func(jetstream.Msg)
	// Missing is called when the consumer cannot be reached, as after a restart
	// of the broker has emptied its memory. It may be nil.
	Missing func()
}

// pullWindow is the life of one pull request, and so how long a request that a
// broker has lost is waited for.
const pullWindow = 2 * time.Second

// Run pulls until ctx ends, then waits for the handlers.
func (p Puller) Run(ctx context.Context, js jetstream.JetStream) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for ctx.Err() == nil {
		consumer, err := js.Consumer(ctx, p.Stream, p.Consumer)
		for err == nil {
			free := p.Slots.await(ctx)
			if free == 0 {
				return
			}
			err = fetch(ctx, consumer, free, func(msg jetstream.Msg) {
				p.Slots.Take()
				handlers.Go(func() {
					defer p.Slots.Release()
					defer renew(msg, consumer.CachedInfo().Config.AckWait/3)()
					p.Handle(msg)
				})
			})
		}
		if p.Missing != nil && ctx.Err() == nil {
			p.Missing()
		}
		Sleep(ctx, 250*time.Millisecond)
	}
}

func fetch(ctx context.Context, consumer jetstream.Consumer, count int, each func(jetstream.Msg)) error {
	ctx, cancel := context.WithTimeout(ctx, pullWindow)
	defer cancel()
	batch, err := consumer.Fetch(count, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		each(msg)
	}
	return batch.Error()
}

// renew keeps a message's lease until stop is called.
func renew(msg jetstream.Msg, every time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	// Most messages are done before the first renewal, and so cost no goroutine.
	first := time.AfterFunc(every, func() {
		for ok := true; ok; ok = Sleep(ctx, every) {
			_ = msg.InProgress() // a lapsed lease means a redelivery, which handlers expect
		}
	})
	return func() {
		first.Stop()
		cancel()
	}
}
