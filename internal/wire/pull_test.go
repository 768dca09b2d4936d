package wire_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/wire"
)

func TestWhatWasPulledAheadOfASlowMessageGoesToOthers(t *testing.T) {
	const quick, slots, late = 2000, 2, 40
	b := bustest.New(t)
	js := bustest.Must(jetstream.New(b.Conn()))
	stream := bustest.Must(js.CreateStream(b.Ctx, wire.WorkQueue("Q", "q.*")))
	bustest.Must(stream.CreateConsumer(b.Ctx, wire.Consumer("c", wire.Lease, "q.*")))
	for i := range quick + slots + late {
		subject := "q.quick"
		if i >= quick {
			subject = "q.slow"
		}
		bustest.Must(js.Publish(b.Ctx, subject, nil))
	}
	ctx, stop := context.WithCancel(b.Ctx)
	var pullers sync.WaitGroup
	defer pullers.Wait()
	defer stop()
	var stuck, others atomic.Int64
	pullers.Go(func() {
		own := wire.NewSlots(slots)
		wire.Puller{Stream: "Q", Consumer: "c", Slots: own, Ahead: 100, Handle: func(msg jetstream.Msg) {
			if msg.Subject() == "q.slow" {
				stuck.Add(1)
				<-ctx.Done()
			}
			own.Took(true)
			_ = msg.Ack()
		}}.Run(ctx, js)
	})
	bustest.Eventually(t, "its slots are full", func() bool { return stuck.Load() >= slots })
	pullers.Go(func() {
		wire.Puller{Stream: "Q", Consumer: "c", Slots: wire.NewSlots(late), Handle: func(msg jetstream.Msg) {
			if msg.Subject() == "q.slow" {
				others.Add(1)
			}
			_ = msg.Ack()
		}}.Run(ctx, js)
	})
	bustest.Eventually(t, "the other has had the rest", func() bool { return others.Load() == late })
	if stuck.Load() != slots {
		t.Errorf("%d ran at once in %d slots", stuck.Load(), slots)
	}
}
