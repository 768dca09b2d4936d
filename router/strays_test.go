package router_test

import (
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/router"
)

func TestAStepThatItsQueueLostIsQueuedAgain(t *testing.T) {
	t.Parallel()
	var payments atomic.Int64
	b := bustest.New(t)
	b.Router(router.Options{})
	b.Worker(counted(payManifest, &payments))()
	client, request := b.Client(""), pay("1")
	request.Confirm = true
	queue := must(must(jetstream.New(b.Conn())).Stream(b.Ctx, "AGENT_SKILLS_bank"))
	var ids []string
	for range 2 {
		ids = append(ids, must(client.Submit(b.Ctx, request)))
		bustest.Eventually(t, "the step is queued", func() bool { return int(must(queue.Info(b.Ctx)).State.Msgs) == len(ids) })
	}

	// The queue still remembers the message's id, and the step before it stays.
	if err := queue.DeleteMsg(b.Ctx, 2); err != nil {
		t.Fatal(err)
	}
	bustest.Eventually(t, "the step is queued again", func() bool { return must(queue.Info(b.Ctx)).State.Msgs == 2 })
	b.Worker(counted(payManifest, &payments))
	for _, id := range ids {
		expect(t, bus.Succeeded, must(client.Wait(b.Ctx, id)))
	}
	if last := must(queue.Info(b.Ctx)).State.LastSeq; payments.Load() != 2 || last != 3 {
		t.Errorf("%d payments came of %d messages, want 2 of 3", payments.Load(), last)
	}
}
