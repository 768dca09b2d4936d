package router_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
)

// auditBus has a read that is cached, a side effect, a skill that fails and one with a large output.
type auditBus struct {
	*bustest.Bus
	t      *testing.T
	client *bus.Client
	js     jetstream.JetStream
	stop   func()
	sent   atomic.Int32
}

func newAuditBus(t *testing.T, opts router.Options) *auditBus {
	t.Parallel()
	b := &auditBus{Bus: bustest.New(t), t: t}
	b.stop, b.client, b.js = b.Router(opts), b.Client(""), bustest.Must(jetstream.New(b.Conn()))
	b.Worker(
		bustest.Skill{Manifest: `{"id": "desk/echo", "description": "Echoes words.", "permission_level": "read_only", "cache_ttl": "1h"}`, Handler: bustest.Echo},
		bustest.Skill{Manifest: `{"id": "mail/send", "description": "Sends a mail.", "parameters": {"to": "string!"}}`, Handler: func(ctx context.Context, args json.RawMessage) (skills.Result, error) {
			b.sent.Add(1)
			return bustest.Echo(ctx, args)
		}},
		bustest.Skill{Manifest: `{"id": "desk/fail", "description": "Fails.", "permission_level": "read_only"}`, Handler: func(_ context.Context, args json.RawMessage) (skills.Result, error) {
			return skills.Result{}, skills.Permanent(fmt.Errorf("cannot do %s", args))
		}},
		bustest.Skill{Manifest: `{"id": "desk/large", "description": "Dumps.", "permission_level": "read_only"}`, Handler: func(_ context.Context, args json.RawMessage) (skills.Result, error) {
			return skills.Result{Output: jsonx.Must(string(args) + strings.Repeat("x", 700<<10))}, nil
		}},
	)
	return b
}

func (b *auditBus) ask(status bus.Status, req bus.Request) *bus.Run {
	b.t.Helper()
	return bustest.Expect(b.t, status, bustest.Must(b.client.Ask(b.Ctx, req)))
}

func (b *auditBus) echo(id, user string) {
	b.t.Helper()
	b.ask(bus.Succeeded, bus.Request{ID: id, User: user, Skill: "desk/echo", Args: skills.Args{"id": jsonx.Must(id)}})
}

func (b *auditBus) bundle(ask bus.Export) []byte {
	var bundle bytes.Buffer
	bustest.Must(b.client.Export(b.Ctx, ask, &bundle))
	return bundle.Bytes()
}

func (b *auditBus) keys() (keys []string) {
	for _, key := range bustest.Must(b.client.Keys(b.Ctx)) {
		keys = append(keys, key.Key)
	}
	return keys
}

// read verifies a bundle, and gives its runs by id.
func (b *auditBus) read(bundle []byte) (map[string]*tracing.Run, tracing.Summary) {
	b.t.Helper()
	r, runs := bustest.Must(tracing.NewReader(bytes.NewReader(bundle), b.keys())), map[string]*tracing.Run{}
	for {
		run, err := r.Next()
		if errors.Is(err, io.EOF) {
			return runs, r.Summary()
		} else if err != nil || runs[run.ID] != nil {
			b.t.Fatalf("got %+v, %v", run, err)
		}
		runs[run.ID] = run
	}
}

func (b *auditBus) expectRuns(filter tracing.Filter, want ...string) tracing.Summary {
	b.t.Helper()
	runs, summary := b.read(b.bundle(bus.Export{Filter: filter}))
	if len(runs) != len(want) || slices.ContainsFunc(want, func(id string) bool { return runs[id] == nil }) {
		b.t.Fatalf("%+v: got %v, want %v", filter, runs, want)
	}
	return summary
}

func (b *auditBus) stream(name string) jetstream.Stream {
	return bustest.Must(b.js.Stream(b.Ctx, "AGENT_"+name))
}

func TestExportHasWhatTheRecordsName(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	b.expectRuns(tracing.Filter{})
	b.echo("订单 1.*", "ann")
	between := time.Now()
	b.ask(bus.Succeeded, bus.Request{ID: "large", User: "bob", Skill: "desk/large"})
	b.ask(bus.NeedsApproval, bus.Request{ID: "mail", User: "ann", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`)})

	runs, summary := b.read(b.bundle(bus.Export{}))
	if large := runs["large"]; summary.Runs != 3 || summary.Open != 1 || summary.Lacking != 0 || !runs["mail"].Open || len(large.Values) != 1 || len(large.Policies) != 1 || len(large.Manifests) != 3 {
		t.Errorf("got %+v", summary)
	}
	for digest, m := range runs["large"].Manifests {
		var manifest skills.Manifest
		if err := json.Unmarshal(m.Manifest, &manifest); err != nil || skills.Restore(manifest, skills.Origin{Content: m.Content}).Digest() != digest {
			t.Errorf("%s is not %s: %v", m.Manifest, digest, err)
		}
	}
	b.expectRuns(tracing.Filter{User: "ann"}, "订单 1.*", "mail")
	b.expectRuns(tracing.Filter{Skill: "Mail/Send"}, "mail")
	b.expectRuns(tracing.Filter{Skill: "desk"}, "订单 1.*", "large")
	b.expectRuns(tracing.Filter{Run: "订单 1.*"}, "订单 1.*")
	b.expectRuns(tracing.Filter{Since: between}, "large", "mail")
	b.expectRuns(tracing.Filter{Until: between}, "订单 1.*")
	b.expectRuns(tracing.Filter{Since: between.Add(48 * time.Hour)})
	b.expectRuns(tracing.Filter{Caller: "other"})
	if _, err := b.client.Export(b.Ctx, bus.Export{Filter: tracing.Filter{Run: "none"}}, io.Discard); !errors.Is(err, bus.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestExportAfterAKeyHasRotated(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	run := b.ask(bus.NeedsApproval, bus.Request{ID: "mail", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`)})
	old, oldKeys := b.bundle(bus.Export{}), b.keys()
	b.stop()
	b.Router(router.Options{})
	bustest.Must(b.client.Approve(b.Ctx, bus.Action{ID: run.ID, Wait: run.Waiting[0].ID}))
	bustest.Must(b.client.Wait(b.Ctx, run.ID))

	b.read(old)
	if keys, summary := b.keys(), b.expectRuns(tracing.Filter{}, "mail"); len(summary.Keys) != 2 || keys[0] != oldKeys[0] {
		t.Errorf("got %v and %+v", keys, summary)
	}
	_, err := tracing.Verify(bytes.NewReader(b.bundle(bus.Export{})), oldKeys)
	if fault, _ := errors.AsType[*tracing.Fault](err); fault == nil || fault.Kind != tracing.ForeignKey || fault.Run != "mail" {
		t.Errorf("got %v", err)
	}
}

func TestRedactedExportShowsWhoApprovedAndNoContent(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	args := bustest.Args(`{"to": "hush", "hush": 1}`)
	run := b.ask(bus.NeedsApproval, bus.Request{ID: "mail", User: "ann", Conversation: "hush", Plan: skills.Plan{{ID: "hush", Skill: "mail/send", Args: bustest.Args(`{"to": "hush"}`)}}})
	bustest.Must(b.client.Approve(b.Ctx, bus.Action{ID: run.ID, User: "ann", Wait: run.Waiting[0].ID, Reason: "hush"}))
	bustest.Must(b.client.Wait(b.Ctx, run.ID))
	b.ask(bus.Failed, bus.Request{Skill: "desk/fail", Args: args})
	b.ask(bus.Failed, bus.Request{Skill: "hush/hush"})
	b.ask(bus.Succeeded, bus.Request{Skill: "desk/large", Args: args})
	bustest.Must(b.client.Ask(b.Ctx, bus.Request{Text: "send a mail about hush", Inputs: args}))

	bundle := b.bundle(bus.Export{Redact: true})
	redacted, summary := b.read(bundle)
	whole, _ := b.read(b.bundle(bus.Export{}))
	if !summary.Redacted || summary.Runs != 5 || bytes.Contains(bundle, []byte("hush")) || len(bundle) > 20_000 {
		t.Fatalf("got %.20000s", bundle)
	}
	for id, run := range whole {
		for _, record := range run.Records {
			if redacted[id].Seal != run.Seal || bytes.Contains(bundle, []byte(record.Hash())) || bytes.Contains(bundle, []byte(record.Signature)) {
				t.Errorf("a guess at record %d of %s can be checked, or the seals differ", record.Position, id)
			}
		}
	}
	story := string(jsonx.Must(redacted["mail"].Records))
	for _, want := range []string{`"skill":"mail/send"`, `"verb":"approve","by":"default/ann"`, `"approved_by":"default/ann"`, `"status":"succeeded"`} {
		if !strings.Contains(story, want) {
			t.Errorf("no %s in %s", want, story)
		}
	}
}

func TestCallerExportsOnlyItsOwn(t *testing.T) {
	grant := policy.Caller{Namespaces: skills.Strings{"desk"}}
	b := newAuditBus(t, router.Options{Policy: policy.Policy{Callers: map[string]policy.Caller{"shop": grant, "finance": grant}}})
	all := b.client
	for _, caller := range []string{"finance", "shop"} {
		b.client = b.Client(caller)
		b.echo("run", "ann")
	}
	if bundle := b.bundle(bus.Export{}); bytes.Contains(bundle, []byte("finance")) || b.expectRuns(tracing.Filter{}, "run").Filter.Caller != "shop" {
		t.Errorf("got %s", bundle)
	}
	if got := bustest.Must(all.Export(b.Ctx, bus.Export{}, io.Discard)); got.Runs != 2 {
		t.Errorf("got %+v", got)
	}
	for subject, body := range map[string]string{"agent.audit.shop.export": `{"caller": "finance"}`, "agent.audit.shop.erase": `{"user": "ann"}`, "agent.auditors.erase": `{"user": "ann"}`} {
		if reply := bustest.Must(b.Conn().RequestWithContext(b.Ctx, subject, []byte(body))); !bytes.Contains(reply.Data, []byte("forbidden")) {
			t.Errorf("%s: got %s", subject, reply.Data)
		}
	}
	if _, err := all.Erase(b.Ctx, bus.Erasure{User: "ann"}); !errors.Is(err, bus.ErrBadRequest) {
		t.Errorf("erasing with no caller: got %v", err)
	}
	bustest.Must(b.client.Erase(b.Ctx, bus.Erasure{User: "ann"}))
	b.expectRuns(tracing.Filter{})
	b.client = b.Client("finance")
	if summary := b.expectRuns(tracing.Filter{}, "run"); summary.Removals != nil {
		t.Errorf("got %+v", summary)
	}
}

func TestExportPassesOverStraysAndShowsALostRecord(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	b.echo("a", "")
	run := b.ask(bus.NeedsApproval, bus.Request{ID: "b", Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`)})
	first := bustest.Must(b.stream("TRACE").GetLastMsgForSubject(b.Ctx, "agent.trace.default.b"))
	var forged tracing.Record
	if err := json.Unmarshal(first.Data, &forged); err != nil {
		t.Fatal(err)
	}
	forged.Position, forged.Previous, forged.Body = 2, forged.Hash(), []byte(`{"input":{},"events":[{"ended":"succeeded"}]}`)
	for _, stray := range [][]byte{jsonx.Must(forged), []byte(`{"stream": "X", "seq": 1}`), first.Data} {
		for _, id := range []string{"a", "b", "c"} {
			bustest.Must(b.js.Publish(b.Ctx, "agent.trace.default."+id, stray))
		}
		if summary := b.expectRuns(tracing.Filter{}, "a", "b"); summary.Open != 1 || summary.Records != 3 {
			t.Fatalf("got %+v", summary)
		}
	}

	bustest.Must(b.client.Approve(b.Ctx, bus.Action{ID: "b", Wait: run.Waiting[0].ID}))
	bustest.Must(b.client.Wait(b.Ctx, "b"))
	if err := b.stream("TRACE").Purge(b.Ctx, jetstream.WithPurgeSubject(first.Subject), jetstream.WithPurgeKeep(2)); err != nil {
		t.Fatal(err)
	}
	var bundle bytes.Buffer
	counts := bustest.Must(b.client.Export(b.Ctx, bus.Export{}, &bundle))
	_, err := tracing.Verify(&bundle, b.keys())
	if fault, _ := errors.AsType[*tracing.Fault](err); counts.Damaged != 1 || fault == nil || fault.Kind != tracing.Damaged || fault.Run != "b" {
		t.Errorf("got %+v, %v", counts, err)
	}
}

// More is open than an export holds, so some runs are read by their own subjects.
func TestExportOfRunsThatEndMuchLater(t *testing.T) {
	b := newAuditBus(t, router.Options{})
	var waiting []*bus.Run
	var ids []string
	for i := range 44 {
		ids = append(ids, fmt.Sprint("r", i))
		waiting = append(waiting, b.ask(bus.NeedsApproval, bus.Request{
			ID: ids[i], Skill: "mail/send", Args: bustest.Args(`{"to": "x"}`), Inputs: skills.Args{"pad": jsonx.Must(strings.Repeat("x", 400<<10))},
		}))
	}
	for _, run := range waiting {
		bustest.Must(b.client.Cancel(b.Ctx, bus.Action{ID: run.ID}))
	}
	if summary := b.expectRuns(tracing.Filter{}, ids...); summary.Open != 0 || summary.Records != 2*len(ids) {
		t.Errorf("got %+v", summary)
	}
	// The export's consumer is lost while the asker is slow.
	in, out := io.Pipe()
	go func() {
		_, err := b.client.Export(b.Ctx, bus.Export{}, out)
		_ = out.CloseWithError(err)
	}()
	start := bustest.Must(io.ReadAll(io.LimitReader(in, 1)))
	for name := range b.stream("TRACE").ConsumerNames(b.Ctx).Name() {
		_ = b.js.DeleteConsumer(b.Ctx, "AGENT_TRACE", name) // it may have gone
	}
	if _, summary := b.read(append(start, bustest.Must(io.ReadAll(in))...)); summary.Records != 2*len(ids) {
		t.Errorf("got %+v", summary)
	}
	// An asker that gives up frees its place.
	full := errors.New("the disk is full")
	for range 6 {
		bustest.Eventually(t, "an export begins", func() bool {
			in, out := io.Pipe()
			_ = in.CloseWithError(full)
			_, err := b.client.Export(b.Ctx, bus.Export{Filter: tracing.Filter{Run: "r0"}}, out)
			return errors.Is(err, full)
		})
	}
}
