package wire_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/wire"
)

func TestAWriterGivesEachMessageItsOwnOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		batches  bool
		subjects int // fewer than the messages makes them collide
	}{"apart": {true, 400}, "colliding": {true, 150}, "on a stream that takes no batches": {false, 400}} {
		t.Run(name, func(t *testing.T) {
			b := bustest.New(t)
			js, config := bustest.Must(jetstream.New(b.Conn())), wire.Log("LOG", "log.*")
			config.AllowAtomicPublish = c.batches
			stream, w := bustest.Must(js.CreateStream(b.Ctx, config)), wire.NewWriter(js, 0)
			acks := make([]*jetstream.PubAck, 400)
			var all sync.WaitGroup
			for i := range acks {
				all.Go(func() {
					first := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {"0"}}
					ack, err := w.Publish(b.Ctx, &nats.Msg{Subject: fmt.Sprint("log.", i%c.subjects), Header: first, Data: []byte(strconv.Itoa(i))})
					if acks[i] = ack; err != nil && !wire.IsConflict(err) {
						t.Error(err)
					}
				})
			}
			all.Wait()
			stored, batched := 0, false
			for i, ack := range acks {
				if ack == nil {
					continue
				}
				msg := bustest.Must(stream.GetMsg(b.Ctx, ack.Sequence))
				if stored++; string(msg.Data) != strconv.Itoa(i) {
					t.Fatalf("message %d was told the sequence of message %s", i, msg.Data)
				}
				batched = batched || msg.Header.Get("Nats-Batch-Id") != ""
			}
			if has := bustest.Must(stream.Info(b.Ctx)).State.Msgs; stored != c.subjects || int(has) != stored {
				t.Errorf("%d were acked and %d stored, want %d", stored, has, c.subjects)
			}
			if name == "apart" && !batched {
				t.Error("400 messages at once made no batch")
			}
		})
	}
}
