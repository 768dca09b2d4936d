//go:build unix

package main

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/tracing"
)

// story is all that the judge gets to see of one order.
type story struct {
	order    order
	entries  []entry
	signer   *tracing.Signer
	statuses []bus.Status
	// tamper may change a stored record, or drop it with nil.
	tamper  func(position int, record []byte) []byte
	results []bus.Run
	replay  replayed
}

func TestTheJudgeObjects(t *testing.T) {
	signer, key := tracing.NewSigner(), wire.Key{Caller: "east", Run: "r1"}
	without := func(what event) func(*story) {
		return func(s *story) {
			s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return e.Event == what })
		}
	}
	with := func(e entry) func(*story) { return func(s *story) { s.entries = append(s.entries, e) } }
	for _, c := range []struct {
		objection string
		spoil     func(*story)
	}{
		{"", func(*story) {}},
		{"", with(entry{Event: reserved, Key: "k"})},
		{"paid 2 times", with(entry{Event: paid, Attempt: 2})},
		{"attempt 1 at the payment ran twice", with(entry{Event: turnedAway, Attempt: 1})},
		{"reserved under 2 keys", with(entry{Event: reserved, Key: "other"})},
		{"paid without approval", without(approved)},
		{"paid without approval", func(s *story) { slices.Reverse(s.entries) }},
		{"nothing was paid", without(paid)},
		{"nothing was reserved", without(reserved)},
		{"never acknowledged", without(acknowledged)},
		{"not asked for", func(s *story) { s.order.asks = pay }},
		{"nobody asked for this", func(s *story) { s.order.Run = "r2" }},
		{"ended as succeeded, not denied", func(s *story) { s.order.deny = true }},
		{"lost", func(s *story) { s.statuses = nil }},
		{"stuck as needs_approval", func(s *story) { s.statuses = s.statuses[:2] }},
		{"the stored results say", func(s *story) { s.results = s.results[:1] }},
		{"the stored results say", func(s *story) { s.results = slices.Insert(s.results, 0, bus.Run{Status: bus.Failed, Revision: 1}) }},
		{"its chain has 3", func(s *story) { s.results[1].Revision = 4 }},
		{"its output is that of", func(s *story) { s.results[1].Output = jsonx.Must(ticket{"west.r1"}) }},
		{"its replay parts at record 2", func(s *story) { s.replay.parting = &replay.Parting{Position: 2} }},
		{`its export replays to "" in 0`, func(s *story) { s.replay = replayed{} }},
		{`its export replays to "failed"`, func(s *story) { s.replay.status = bus.Failed }},
		{"no router has the key", func(s *story) { s.signer = tracing.NewSigner() }},
		{"signature of record 1", func(s *story) {
			s.tamper = func(_ int, record []byte) []byte { return bytes.Replace(record, []byte("true"), []byte("false"), 1) }
		}},
		{"record 3 stands where 2 should", func(s *story) {
			s.tamper = func(position int, record []byte) []byte { return map[bool][]byte{true: record}[position != 2] }
		}},
	} {
		s := story{
			order: order{Key: key, asks: threeSteps}, signer: signer, statuses: []bus.Status{bus.Running, bus.NeedsApproval, bus.Succeeded},
			entries: []entry{{Event: acknowledged}, {Event: reserved, Key: "k"}, {Event: approved}, {Event: paid, Attempt: 1}},
			tamper:  func(_ int, record []byte) []byte { return record },
			replay:  replayed{status: bus.Succeeded, records: 3},
			results: []bus.Run{{Status: bus.NeedsApproval, Revision: 2}, {Status: bus.Succeeded, Revision: 3, Output: jsonx.Must(ticket{key.Tokens()})}},
		}
		c.spoil(&s)
		e, chain := newEvidence([]string{signer.Public()}), tracing.Chain{Caller: key.Caller, Run: key.Run}
		for _, status := range s.statuses {
			var record tracing.Record
			record, chain = chain.Append(s.signer, time.Now(), []byte("true"))
			if stored := s.tamper(record.Position, jsonx.Must(record)); stored != nil {
				e.addRecord(prefix.Trace(key), status, stored)
			}
		}
		e.replays[key.Tokens()] = s.replay
		for _, run := range s.results {
			e.addResult(prefix.Result(key), jsonx.Must(run))
		}
		got := strings.Join(judge([]order{s.order}, map[string][]entry{key.Tokens(): s.entries}, e).Objections, "\n")
		if !strings.Contains(got, c.objection) || c.objection == "" && got != "" {
			t.Errorf("want the objection %q, got %q", c.objection, got)
		}
	}
}
