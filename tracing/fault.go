package tracing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// FaultKind is what is wrong with a bundle.
type FaultKind string

// The kinds of fault.
const (
	// Edited is a line that is not what was signed.
	Edited FaultKind = "edited"
	// Gap is a line or a page that is missing.
	Gap FaultKind = "gap"
	// Reordered is a line that stands in the wrong place.
	Reordered FaultKind = "reordered"
	// Added is a line that is repeated, or that no checkpoint lists.
	Added FaultKind = "added"
	// Cut is a file that ends too soon.
	Cut FaultKind = "cut"
	// MissingRun is a run that is listed, and has no record.
	MissingRun FaultKind = "missing_run"
	// ForeignKey is a signature by a key that the reader was not given.
	ForeignKey FaultKind = "foreign_key"
	// Damaged is a chain that was already broken when it was exported.
	Damaged FaultKind = "damaged"
	// Malformed is a file that is no bundle, or one of a newer format.
	Malformed FaultKind = "malformed"
)

// Fault is the first thing that is wrong with a bundle.
type Fault struct {
	Kind FaultKind `json:"kind"`
	Line int       `json:"line"`
	// Caller, Run and Record say where, as far as that is known.
	Caller  string `json:"caller,omitempty"`
	Run     string `json:"run,omitempty"`
	Record  int    `json:"record,omitempty"`
	Message string `json:"message"`
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Message) }

// slot is a line that a checkpoint lists.
type slot struct {
	*entry
	digest string
	// record counts from 1, and is zero for an attached line.
	record int
}

func (c *checkpoint) slots() (all []slot) {
	for i := range c.Entries {
		e := &c.Entries[i]
		for _, digest := range e.Attached {
			all = append(all, slot{e, digest, 0})
		}
		for j, digest := range e.Records {
			all = append(all, slot{e, digest, j + 1})
		}
	}
	return all
}

func (e *entry) name() string {
	if e.Run == "" {
		return fmt.Sprintf("the record of a removal (caller %q)", e.Caller)
	}
	return fmt.Sprintf("the run %q (caller %q)", e.Run, e.Caller)
}

func (s slot) String() string {
	switch {
	case s.Run == "":
		return s.name()
	case s.record == 0:
		return "a manifest, policy or value of " + s.name()
	}
	return fmt.Sprintf("record %d of %s", s.record, s.name())
}

func (s slot) fault(kind FaultKind, line int, format string, args ...any) *Fault {
	return &Fault{kind, line, s.Caller, s.Run, s.record, fmt.Sprintf(format, args...)}
}

// claimedSlot is what a line that is out of place says of itself.
func claimedSlot(text []byte) (slot, bool) {
	var l line
	if json.Unmarshal(text, &l) != nil || l.Record == nil {
		return slot{}, false
	}
	return slot{entry: &entry{Caller: l.Record.Caller, Run: l.Record.Run}, record: l.Record.Position}, true
}

// stray is the fault of a line that stands where no listed line should.
func stray(text []byte, number int, where string) *Fault {
	if s, ok := claimedSlot(text); ok {
		return s.fault(Added, number, "%s stands %s", s, where)
	}
	what := "a line that is not listed"
	if len(bytes.TrimSpace(text)) == 0 {
		what = "a blank line"
	}
	return &Fault{Kind: Added, Line: number, Message: what + " stands " + where}
}

// diagnose says why text is not the line of slots[at]. It reads the rest of the file,
// since only that tells a line that is missing from one that was moved.
func diagnose(rest *lines, slots []slot, at int, text []byte) error {
	want, number, digest := slots[at], rest.number, digestOf(text)
	got := slices.IndexFunc(slots, func(s slot) bool { return s.digest == digest })
	claimed, isRecord := claimedSlot(text)
	// others says that a record of the same run has been or is yet to be seen.
	movedTo, others := 0, want.record > 1 || got >= 0 && slots[got].entry == want.entry
	for movedTo == 0 {
		later, err := rest.next()
		if errors.Is(err, io.EOF) || errors.Is(err, errUnfinished) {
			break
		} else if err != nil {
			return err
		}
		if digest := digestOf(later); digest == want.digest {
			movedTo = rest.number
		} else {
			others = others || slices.Contains(want.Records, digest)
		}
	}
	switch {
	case got >= 0 && got < at && movedTo > 0:
		return slots[got].fault(Added, number, "%s is repeated", slots[got])
	case movedTo > 0 && (got >= 0 || isRecord && claimed.Run != want.Run):
		return want.fault(Reordered, number, "%s is out of order: it belongs here, and stands on line %d", want, movedTo)
	case movedTo > 0:
		return stray(text, number, "before "+want.String())
	case got < at && !bytes.HasPrefix(text, []byte(checkpointStart)):
		return want.fault(Edited, number, "%s was edited", want)
	case !others:
		want.record = 0
		return want.fault(MissingRun, number, "%s is missing, though the checkpoint lists it", want.name())
	}
	return want.fault(Gap, number, "%s is missing", want)
}
