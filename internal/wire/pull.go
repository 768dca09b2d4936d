package wire

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Puller takes as many messages from a consumer as it has free slots for: one more
// would age in a buffer while another process is idle.
type Puller struct {
	Stream, Consumer string
	Slots            *Slots
	// Ahead is how many more it may take while messages come fast and are quickly done,
	// since few and large pulls cost far less. One that then waits long is handed back.
	Ahead int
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

const (
	// brisk is how soon a pull must be filled for the next to reach ahead, and how
	// long a message waits for a slot.
	brisk = 100 * time.Millisecond
	// handBacks is up to which delivery a message is handed back, since workers count those.
	handBacks = 4
)

// Run pulls until ctx ends, then waits for the handlers.
func (p Puller) Run(ctx context.Context, js jetstream.JetStream) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for ctx.Err() == nil {
		consumer, err := js.Consumer(ctx, p.Stream, p.Consumer)
		for ahead := 0; err == nil; {
			room := p.Slots.await(ctx, ahead)
			if room == 0 {
				return
			}
			began := time.Now()
			err = fetch(ctx, consumer, room, func(msg jetstream.Msg) {
				place := p.Slots.enter()
				handlers.Go(func() { p.handle(ctx, msg, place, consumer.CachedInfo().Config.AckWait) })
			})
			if time.Since(began) < brisk {
				ahead = min(ahead+room, p.Ahead)
			} else {
				ahead /= 4
			}
		}
		if p.Missing != nil && ctx.Err() == nil {
			p.Missing()
		}
		Sleep(ctx, 250*time.Millisecond)
	}
}

func (p Puller) handle(ctx context.Context, msg jetstream.Msg, place chan struct{}, lease time.Duration) {
	GrowStack()
	defer renew(msg, lease/3)()
	if place != nil {
		patience, delay := brisk, time.Duration(0)
		switch meta, err := msg.Metadata(); {
		case err != nil || meta.NumDelivered > handBacks:
			patience = math.MaxInt64
		case meta.NumDelivered > 1: // it may have come straight back, on the pull that is still open
			delay = pullWindow
		}
		if !p.Slots.wait(ctx, place, patience) {
			_ = msg.NakWithDelay(delay) // else it comes again when its lease is over
			return
		}
	}
	defer p.Slots.Release()
	p.Handle(msg)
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
