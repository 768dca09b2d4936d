package runindex

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"pgregory.net/rapid"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a trace and its index on a real server. Its records have only headers.
type world struct {
	*testing.T
	js           jetstream.JetStream
	trace, store jetstream.Stream
	// last has each run's sequence, and now is the time of the next record.
	last map[int]uint64
	top  uint64
	now  time.Time
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	s := must(server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	nc := must(nats.Connect("", nats.InProcessServer(s)))
	t.Cleanup(nc.Close)
	w := &world{T: t, js: must(jetstream.New(nc)), now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.store = must(w.js.CreateStream(t.Context(), Stream("LIST", "list")))
	w.newTrace()
	return w
}

func (w *world) newTrace() {
	w.trace, w.last, w.top = must(w.js.CreateStream(w.Context(), wire.Log("TRACE", "agent.trace.*.*"))), map[int]uint64{}, 0
}

// router is a new one, with nothing in memory.
func (w *world) router() *Index {
	x := New(w.js, w.trace, w.store, "list", slog.New(slog.NewTextHandler(w.Output(), nil)))
	x.removed.settle = 0
	return x
}

func subjectOf(run int) string { return fmt.Sprint("agent.trace.default.", run) }

func stateOf(user string, status bus.Status, at time.Time) *machine.State {
	return &machine.State{Ended: status, Updated: at, Requested: &machine.Requested{Request: bus.Request{User: user}}}
}

// record gives a range of runs one more record each.
func (w *world) record(from, to int, user string, status bus.Status) {
	for run := from; run < to; run++ {
		w.now = w.now.Add(time.Second)
		header := Header(stateOf(user, status, w.now))
		header.Set(jetstream.ExpectedLastSubjSeqHeader, fmt.Sprint(w.last[run]))
		must(w.js.PublishMsgAsync(&nats.Msg{Subject: subjectOf(run), Header: header}))
		w.top++
		w.last[run] = w.top
	}
	<-w.js.PublishAsyncComplete()
}

// expect checks that the index names exactly these runs' last records.
func (w *world) expect(x *Index, q bus.Query, runs ...int) {
	w.Helper()
	var got, want []uint64
	for walk := must(x.Walk(w.Context(), math.MaxUint64, NewFilter("default", q, &policy.Policy{}))); walk.At > 0; {
		got = append(got, must(walk.Next(w.Context(), 7))...)
	}
	for _, run := range runs {
		want = append(want, w.last[run])
	}
	if !slices.Equal(got, want) {
		w.Fatalf("%+v: want the sequences %v, got %d: %v", q, want, len(got), got[:min(len(got), 20)])
	}
}

func TestLaterRecordsTakeEarlierOnesOut(t *testing.T) {
	w := newWorld(t)
	w.record(0, span+10, "ann", bus.NeedsApproval)
	w.expect(w.router(), bus.Query{Status: bus.Succeeded})
	w.record(2, span+9, "ann", bus.Succeeded)
	w.record(0, 1, "ann", bus.Failed)
	w.expect(w.router(), bus.Query{Status: bus.AnyWaiting}, span+9, 1)
	w.expect(w.router(), bus.Query{Status: bus.Failed, User: "ann"}, 0)
	w.expect(w.router(), bus.Query{Status: bus.Failed, User: "bob"})
	w.expect(w.router(), bus.Query{Since: w.now.Add(-time.Second)}, 0, span+8)

	// A router that dies while it seals leaves a block and no head, and a block may be lost.
	for _, subject := range []string{"list.head.1", "list.block.0"} {
		must(0, w.store.Purge(t.Context(), jetstream.WithPurgeSubject(subject)))
		w.expect(w.router(), bus.Query{Status: bus.Failed}, 0)
		must(w.store.GetLastMsgForSubject(t.Context(), subject))
	}
}

func TestNothingOfARemovedRunIsLeft(t *testing.T) {
	w := newWorld(t)
	for _, run := range []int{0, span, 2*span - 1} { // the last is the trace's last record, too
		w.record(int(w.top), run, "bob", bus.Succeeded)
		w.record(run, run+1, "ann", bus.Succeeded)
	}
	x, start := w.router(), w.now.Add(-(2*span-1)*time.Second)
	must(0, x.Tend(t.Context()))
	w.expect(x, bus.Query{User: "ann"}, 2*span-1, span, 0)
	for _, run := range []int{span, 2*span - 1} {
		must(0, w.trace.Purge(t.Context(), jetstream.WithPurgeSubject(subjectOf(run))))
		must(0, x.Remove(t.Context(), start.Add(time.Duration(run)*time.Second)))
	}
	must(0, w.router().Tend(t.Context()))
	w.expect(w.router(), bus.Query{User: "ann"}, 0)

	must(0, w.trace.Purge(t.Context(), jetstream.WithPurgeSequence(span+1)))
	must(0, x.Remove(t.Context(), start))
	must(0, x.Tend(t.Context()))
	if left := must(w.store.Info(t.Context(), jetstream.WithSubjectFilter(">"))).State.Subjects; len(left) != 2 || left["list.block.1"] != 1 {
		t.Errorf("the index holds %v", left)
	}
}

func TestTheIndexOfAnotherTraceIsNotBelieved(t *testing.T) {
	w := newWorld(t)
	w.record(0, span+1, "ann", bus.Succeeded)
	live := w.router()
	w.expect(live, bus.Query{User: "bob"})
	must(0, w.js.DeleteStream(t.Context(), "TRACE"))
	w.newTrace()
	w.record(0, 1, "bob", bus.Succeeded)
	w.expect(live, bus.Query{User: "bob"}, 0)
	w.record(1, span+5, "cy", bus.Succeeded)
	w.expect(w.router(), bus.Query{User: "bob"}, 0)
	w.expect(live, bus.Query{User: "bob"}, 0)
}

func TestARecordWithoutTagsPassesAnyFilterButItsStatus(t *testing.T) {
	e := entryOf(1, time.Now(), "default", nats.Header{wire.StatusHeader: {"failed"}})
	passes := func(q bus.Query) bool { return NewFilter("default", q, &policy.Policy{}).passes(&e) }
	if !passes(bus.Query{User: "ann", Skill: "a/b", Status: bus.Failed}) || passes(bus.Query{Status: bus.Denied}) {
		t.Errorf("got %+v", e)
	}
}

func TestTagsAddLittleToARecord(t *testing.T) {
	s := stateOf("ann", "", time.Now())
	s.Requested.Request.Conversation = "bills"
	for i := range 20 {
		s.Steps = append(s.Steps, machine.Step{Pin: machine.Pin{Skill: fmt.Sprint("lab/s", i)}})
		header := Header(s)
		e := entryOf(1, time.Time{}, "default", header)
		if size := len(tagsHeader + ": " + header.Get(tagsHeader) + "\r\n"); size > 40 || !NewFilter("default", bus.Query{Skill: s.Steps[i].Pin.Skill}, nil).passes(&e) {
			t.Errorf("with %d skills the header has %d bytes: %v", i+1, size, header)
		}
	}
}

func TestAnyBytesAreABlockOrNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries, ok := block(3).decode(append([]byte{blockFormat}, rapid.SliceOf(rapid.Byte()).Draw(t, "data")...))
		again, _ := block(3).decode(block(3).encode(entries))
		if ok && fmt.Sprint(again) != fmt.Sprint(entries) {
			t.Fatalf("%v came back as %v", entries, again)
		}
	})
}
