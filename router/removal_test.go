package router_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/tracing"
)

// holders names the streams with a message that has some text in its subject or body.
func (b *auditBus) holders(text string) (names []string) {
	for _, name := range []string{"TRACE", "RESULTS", "VALUES", "TURNS", "CACHE", "REQUESTS", "INPUTS", "REMOVALS", "LIST"} {
		err := wire.Each(b.Ctx, b.stream(name), ">", 0, func(msg *jetstream.RawStreamMsg) error {
			if bytes.Contains(append(msg.Data, msg.Subject...), []byte(text)) {
				names = append(names, name)
			}
			return nil
		})
		if err != nil {
			b.t.Fatal(err)
		}
	}
	return names
}

func TestErasureRemovesEndedRunsWhole(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	b.Router(router.Options{})
	b.ask(bus.Succeeded, bus.Request{ID: "gone-1", User: "ann", Conversation: "c", Skill: "desk/large"})
	b.echo("gone-2", "ann")
	b.echo("kept", "bob")
	b.ask(bus.NeedsApproval, bus.Request{ID: "open", User: "ann", Conversation: "c", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`)})
	before, _ := b.read(b.bundle(bus.Export{}))

	if got := bustest.Must(b.client.Erase(b.Ctx, bus.Erasure{User: "ann", DryRun: true})); got.Runs != 2 || got.Left != 1 {
		t.Errorf("a dry run: got %+v", got)
	}
	if _, err := b.client.Erase(b.Ctx, bus.Erasure{User: "ann", Reason: "Ann asked"}); !errors.Is(err, bus.ErrBadRequest) {
		t.Errorf("a reason with the name: got %v", err)
	}
	b.expectRuns(tracing.Filter{}, "gone-1", "gone-2", "kept", "open")
	if got := bustest.Must(b.client.Erase(b.Ctx, bus.Erasure{User: "ann", Reason: "T-7"})); got.Runs != 2 || got.Records != 4 || got.Left != 1 || got.LeftRuns[0].ID != "open" {
		t.Errorf("got %+v", got)
	}

	if holders := b.holders("gone-"); holders != nil {
		t.Errorf("still in %v", holders)
	}
	if _, err := b.client.Get(b.Ctx, "gone-1"); !errors.Is(err, bus.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if page := bustest.Must(b.client.List(b.Ctx, bus.Query{})); len(page.Runs) != 2 || b.stream("TURNS").CachedInfo().State.Msgs != 1 {
		t.Errorf("got %+v, or the open run has lost its turn", page)
	}
	summary := b.expectRuns(tracing.Filter{}, "kept", "open")
	if got := summary.Removals; len(got) != 1 || got[0].Runs != 2 || got[0].Cause != tracing.Erasure || got[0].Note != "T-7" {
		t.Errorf("got %+v", got)
	}
	if record := bustest.Must(b.stream("REMOVALS").GetMsg(b.Ctx, 1)).Data; bytes.Contains(record, []byte(`"ann"`)) || !bytes.Contains(record, []byte(before["gone-1"].Seal)) {
		t.Errorf("got %s", record)
	}
	if later := b.expectRuns(tracing.Filter{Since: time.Now()}); later.Removals != nil {
		t.Errorf("got %+v", later)
	}

	// The id is free again, and its new run is not taken for the one in the record.
	b.ask(bus.NeedsApproval, bus.Request{ID: "gone-2", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`)})
	bustest.Must(b.client.Erase(b.Ctx, bus.Erasure{User: "nobody"}))
	b.expectRuns(tracing.Filter{}, "gone-2", "kept", "open")
}

func TestErasureLeavesARunWhoseRequestWouldComeAgain(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	mail := bus.Request{ID: "mail", User: "ann", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`), Confirm: true}
	b.ask(bus.Succeeded, mail)
	b.stop()
	bustest.Must(b.client.Submit(b.Ctx, mail))
	reading := bustest.Must(router.Start(b.Ctx, b.Conn(), router.Options{Signer: tracing.NewSigner()})) // it takes no requests
	if got := bustest.Must(b.client.Erase(b.Ctx, bus.Erasure{User: "ann"})); got.Runs != 0 || got.Left != 1 || reading.Close() != nil {
		t.Fatalf("got %+v", got)
	}
	b.Router(router.Options{})
	bustest.Eventually(t, "it is erased", func() bool { return bustest.Must(b.client.Erase(b.Ctx, bus.Erasure{User: "ann"})).Runs == 1 })
	if holders := b.holders(`"ann"`); b.sent.Load() != 1 || holders != nil {
		t.Errorf("sent %d mails; still in %v", b.sent.Load(), holders)
	}
}

func TestTwoRoutersRetainAtOnce(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	for i := range 20 {
		b.echo(fmt.Sprint("gone-", i), "ann")
	}
	b.ask(bus.Succeeded, bus.Request{ID: "gone-large", Conversation: "c", Skill: "desk/large"})
	b.ask(bus.NeedsApproval, bus.Request{ID: "open", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`)})
	b.Router(router.Options{Retention: time.Hour})
	if _, summary := b.read(b.bundle(bus.Export{})); summary.Runs != 22 {
		t.Fatalf("got %+v", summary)
	}
	b.Router(router.Options{Retention: 20 * time.Millisecond})
	b.Router(router.Options{Retention: 20 * time.Millisecond})
	bustest.Eventually(t, "the ended runs are gone", func() bool {
		_, summary := b.read(b.bundle(bus.Export{})) // each export on the way verifies
		return summary.Runs == 1 && b.stream("TRACE").CachedInfo().State.Msgs == 1
	})
	if got := b.expectRuns(tracing.Filter{}, "open").Removals; len(got) != 1 || got[0].Runs != 21 || got[0].Cause != tracing.Retention || b.holders("gone-") != nil {
		t.Errorf("got %+v; still in %v", got, b.holders("gone-"))
	}
}

func TestRemovalThatWasCutShortIsFinished(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	b.echo("half", "ann")
	b.echo("gone-whole", "ann")
	b.echo("kept", "ann")
	runs, _ := b.read(b.bundle(bus.Export{}))

	// A router stores the record, deletes one run's first record, and dies.
	signer, removal := tracing.NewSigner(), tracing.Removal{Cause: tracing.Erasure}
	for _, id := range []string{"half", "gone-whole"} {
		last := bustest.Must(b.stream("TRACE").GetLastMsgForSubject(b.Ctx, "agent.trace.default."+id))
		removal.Runs = append(removal.Runs, tracing.Removed{Seal: runs[id].Seal, Records: 2, Sequence: last.Sequence})
	}
	record, _ := tracing.Chain{Caller: "default"}.Append(signer, time.Now(), jsonx.Must(removal))
	subject := b.stream("REMOVALS").CachedInfo().Config.Subjects[0]
	err := errors.Join(bustest.Must(router.Start(b.Ctx, b.Conn(), router.Options{Signer: signer})).Close(), b.stream("TRACE").DeleteMsg(b.Ctx, 1))
	if bustest.Must(b.js.Publish(b.Ctx, subject[:len(subject)-1]+"default", jsonx.Must(record))); err != nil {
		t.Fatal(err)
	}
	if summary := b.expectRuns(tracing.Filter{}, "gone-whole", "kept"); len(summary.Removals) != 1 {
		t.Errorf("got %+v", summary)
	}

	b.Router(router.Options{})
	bustest.Eventually(t, "only one run is left", func() bool { return b.stream("TRACE").CachedInfo().State.Msgs == 2 && b.holders("gone-") == nil })
	b.expectRuns(tracing.Filter{}, "kept")
}
