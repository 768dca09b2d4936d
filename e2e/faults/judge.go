//go:build unix

package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/skillbus/skillbus/bus"
)

// judge holds what the bus has stored against the ledger.
func judge(sent []order, ledger map[string][]entry, e *evidence) *report {
	r := &report{Runs: map[bus.Status]int{}, Entries: map[event]int{}, Chains: len(e.chains), Objections: []string{}}
	if e.unverified != nil {
		r.Objections = append(r.Objections, fmt.Sprint("the exported bundle does not verify: ", e.unverified))
	}
	strays := map[string]bool{}
	for name := range ledger {
		strays[name] = true
	}
	for name, c := range e.chains {
		strays[name] = true
		r.Records += c.Length
	}
	for _, o := range sent {
		delete(strays, o.name())
		for _, objection := range r.judgeOrder(o, ledger[o.name()], e) {
			r.Objections = append(r.Objections, fmt.Sprintf("%s (%s): %s", o.name(), o.asks, objection))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(strays)) {
		r.Objections = append(r.Objections, name+": nobody asked for this")
	}
	r.Acknowledged = r.Entries[acknowledged]
	return r
}

// judgeOrder also counts the order in the report.
func (r *report) judgeOrder(o order, entries []entry, e *evidence) (objections []string) {
	object := func(broken bool, format string, args ...any) {
		if broken {
			objections = append(objections, fmt.Sprintf(format, args...))
		}
	}
	counts, keys := map[event]int{}, map[string]bool{}
	attempts := map[int]bool{}
	for _, entry := range entries {
		switch entry.Event {
		case paid, turnedAway:
			object(counts[approved] == 0, "paid without approval")
			object(attempts[entry.Attempt], "attempt %d at the payment ran twice", entry.Attempt)
			attempts[entry.Attempt] = true
		case reserved:
			keys[entry.Key] = true
		}
		counts[entry.Event]++
		r.Entries[entry.Event]++
	}
	r.Repeats += counts[reserved] - len(keys)
	object(counts[paid] > 1, "paid %d times", counts[paid])
	object(len(keys) > 1, "reserved under %d keys", len(keys))
	object(len(keys) > 0 && !o.reserves(), "reserved, which was not asked for")

	c, res, want := e.chains[o.name()], e.results[o.name()], bus.Succeeded
	again := e.replays[o.name()]
	if o.deny {
		want = bus.Denied
	}
	switch {
	case counts[acknowledged] == 0:
		object(true, "the request was never acknowledged")
	case c == nil:
		object(true, "lost: the request was acknowledged, and has no run")
	case c.fault != nil:
		object(true, "its chain does not verify: %v", c.fault)
	case !c.status.Ended():
		object(true, "stuck as %s after %d records", c.status, c.Length)
	case res.status != c.status || res.earlier != "":
		object(true, "it ended as %s, but the stored results say %q", c.status, res.earlier+" "+res.status)
	case res.revision > c.Length:
		object(true, "its result is of record %d, but its chain has %d", res.revision, c.Length)
	case res.status != want:
		object(true, "it ended as %s, not %s: %v", res.status, want, res.cause)
	case again.parting != nil:
		object(true, "its replay parts %v", again.parting)
	case again.status != c.status || again.records < c.Length: // a late report may have come before the export
		object(true, "it ended as %s in %d records, but its export replays to %q in %d", c.status, c.Length, again.status, again.records)
	default:
		r.Replayed++
		object(o.reserves() && len(keys) == 0, "it ended as %s, but nothing was reserved", want)
		object(o.pays() && !o.deny && counts[paid] == 0, "it succeeded, but nothing was paid")
		object(!o.deny && res.output != o.name(), "its output is that of %q", res.output)
	}
	if c != nil {
		r.Runs[c.status]++
	}
	return objections
}
