package tracing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/skillbus/skillbus/internal/parallel"
)

// Summary is what a bundle has held so far.
type Summary struct {
	Header
	Runs    int `json:"runs"`
	Records int `json:"records"`
	// Open counts the runs that had not ended, and Lacking those whose Lacks is not empty.
	Open    int `json:"open"`
	Lacking int `json:"lacking,omitempty"`
	// Keys are those that signed any of it.
	Keys     []string   `json:"keys"`
	Removals []Removals `json:"removals,omitempty"`
	// Converted says that the file has gained a byte order mark or CRLF line ends.
	Converted bool `json:"converted,omitempty"`
}

// Removals sums up the removals of one caller that have one cause and note.
type Removals struct {
	Caller string `json:"caller"`
	Cause  Cause  `json:"cause"`
	Note   string `json:"note,omitempty"`
	Runs   int    `json:"runs"`
	// First and Last are when the oldest and the newest of the runs began, and Time
	// when the last of them was removed.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Time  time.Time `json:"time"`
}

// Reader reads a bundle and verifies it on the way. An error that is the bundle's
// is a *Fault. The bundle is whole only if Next returns io.EOF.
type Reader struct {
	lines   *lines
	trusted []string
	summary Summary
	// page is the last checkpoint, and previous the digest of its line.
	page     checkpoint
	previous string
	ready    []*checked
	err      error

	keys      map[string]bool
	manifests map[string]Manifest
	policies  map[string]json.RawMessage
	removals  map[string]Chain
}

// NewReader reads a bundle's first page. Every signature must be by one of keys. With
// no keys any key passes, which shows that the file is undamaged, but not who wrote it.
func NewReader(in io.Reader, keys []string) (*Reader, error) {
	lines, err := newLines(in)
	if err != nil {
		return nil, err
	}
	r := &Reader{
		lines: lines, trusted: keys,
		keys: map[string]bool{}, manifests: map[string]Manifest{}, policies: map[string]json.RawMessage{}, removals: map[string]Chain{},
	}
	if err := r.readPage(); err != nil {
		return nil, err
	}
	r.summary.Header, r.summary.Converted = r.page.Header, lines.bom || lines.crlf
	return r, nil
}

// Verify reads a whole bundle.
func Verify(in io.Reader, keys []string) (Summary, error) {
	r, err := NewReader(in, keys)
	if err != nil {
		return Summary{}, err
	}
	for err == nil {
		_, err = r.Next()
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return r.Summary(), err
}

// Header says what the bundle is of.
func (r *Reader) Header() Header { return r.summary.Header }

// Summary covers the runs that Next has returned.
func (r *Reader) Summary() Summary {
	r.summary.Keys = slices.Sorted(maps.Keys(r.keys))
	return r.summary
}

// Next returns the next run, once it is verified. Runs come roughly in the order in which they ended.
func (r *Reader) Next() (*Run, error) {
	for r.err == nil {
		if len(r.ready) == 0 {
			r.err = r.readPage()
			continue
		}
		c := r.ready[0]
		r.ready = r.ready[1:]
		if r.err = r.take(c); r.err == nil && c.run.ID != "" {
			return &c.run, nil
		}
	}
	return nil, r.err
}

func (r *Reader) trusts(key string) bool {
	return len(r.trusted) == 0 || slices.Contains(r.trusted, key)
}

// checked is an entry with its lines, and what check has made of them.
type checked struct {
	*entry
	firstLine int
	texts     [][]byte

	run      Run
	attached []line
	err      error
}

func (r *Reader) readPage() error {
	text, err := r.lines.next()
	switch ended := errors.Is(err, io.EOF); {
	case err != nil && !ended && !errors.Is(err, errUnfinished), ended && r.page.Last:
		return err
	case r.page.Last:
		return stray(text, r.lines.number, "after the end of the bundle")
	case err != nil:
		message := "the file ends before its last checkpoint"
		if slots := r.page.slots(); len(slots) > 0 {
			last := slots[len(slots)-1]
			return last.fault(Cut, r.lines.number, "%s, after %s", message, last)
		}
		return &Fault{Kind: Cut, Line: r.lines.number, Message: message}
	}
	if err := r.readCheckpoint(text); err != nil {
		return err
	}
	slots := r.page.slots()
	r.ready = nil
	for at, s := range slots {
		text, err := r.lines.next()
		switch {
		case errors.Is(err, io.EOF):
			return s.fault(Cut, r.lines.number+1, "the file is cut short: it ends before %s", s)
		case errors.Is(err, errUnfinished):
			return s.fault(Cut, r.lines.number, "the file is cut short: the line of %s has no end", s)
		case err != nil:
			return err
		case digestOf(text) != s.digest:
			return diagnose(r.lines, slots, at, text)
		}
		if at == 0 || slots[at-1].entry != s.entry {
			r.ready = append(r.ready, &checked{entry: s.entry, firstLine: r.lines.number})
		}
		c := r.ready[len(r.ready)-1]
		c.texts = append(c.texts, text)
	}
	parallel.Each(r.ready, func(_ int, c *checked) { c.err = r.check(c) })
	return nil
}

func (r *Reader) readCheckpoint(text []byte) error {
	number, due := r.lines.number, r.page.Page+1
	fault := func(kind FaultKind, format string, args ...any) error {
		return &Fault{Kind: kind, Line: number, Message: fmt.Sprintf(format, args...)}
	}
	var signed struct {
		Checkpoint     json.RawMessage
		Key, Signature string
	}
	err := json.Unmarshal(text, &signed)
	if _, isRecord := claimedSlot(text); isRecord || len(text) == 0 || err == nil && signed.Checkpoint == nil && due > 1 {
		return stray(text, number, fmt.Sprintf("where the checkpoint of page %d should", due))
	}
	if signed.Checkpoint == nil && due == 1 && !bytes.HasPrefix(text, []byte(checkpointStart)) {
		return fault(Malformed, "the file does not start with a checkpoint; `skillbus trace export` writes a bundle")
	}
	if !bytes.Equal(text, signedLine(signed.Checkpoint, signed.Key, signed.Signature)) || !verifies(signed.Key, toSign(signed.Checkpoint), signed.Signature) {
		return fault(Edited, "the checkpoint of page %d was edited: its signature does not match", due)
	}
	var page checkpoint
	switch err := json.Unmarshal(signed.Checkpoint, &page); {
	case page.Version > BundleVersion:
		return fault(Malformed, "the bundle was written by a newer skillbus (format %d)", page.Version)
	case err != nil:
		return fault(Malformed, "the checkpoint cannot be read: %v", err)
	case !r.trusts(signed.Key):
		foreign := fmt.Sprintf("signed by %s, which is not among the keys given", signed.Key)
		if slots := page.slots(); len(slots) > 0 {
			first := slots[len(slots[0].Attached)%len(slots)]
			return first.fault(ForeignKey, number, "the page that starts with %s is %s", first, foreign)
		}
		return fault(ForeignKey, "the checkpoint is %s", foreign)
	case page.Page != due:
		return fault(Gap, "page %d stands where page %d should, so runs are missing or out of order", page.Page, due)
	case page.Previous != r.previous:
		return fault(Edited, "page %d is of another bundle", page.Page)
	}
	r.page, r.previous, r.keys[signed.Key] = page, digestOf(text), true
	return nil
}

// check decodes an entry's lines and follows its chain. It changes nothing of the Reader.
func (r *Reader) check(c *checked) error {
	c.run = Run{Caller: c.Caller, ID: c.Run, Open: c.Open, Seal: c.Seal, Lacks: c.Lacks, Manifests: r.manifests, Policies: r.policies}
	chain := Chain{Caller: c.Caller, Run: c.Run}
	for i, text := range c.texts {
		s, number := slot{entry: c.entry, record: max(i+1-len(c.Attached), 0)}, c.firstLine+i
		var l line
		if err := json.Unmarshal(text, &l); err != nil || (l.Record == nil) != (s.record == 0) {
			return s.fault(Malformed, number, "%s cannot be read", s)
		}
		if l.Record == nil {
			c.attached = append(c.attached, l)
			continue
		}
		var err error
		switch {
		case r.page.Redacted && c.Run != "":
			if l.Record.Position != s.record {
				err = fmt.Errorf("record %d stands where %d should", l.Record.Position, s.record)
			}
		case !r.trusts(l.Record.Key):
			return s.fault(ForeignKey, number, "%s is signed by %s, which is not among the keys given", s, l.Record.Key)
		case c.Run == "": // its chain goes on in other entries
			chain.Length, chain.Head = l.Record.Position-1, l.Record.Previous
			fallthrough
		default:
			chain, err = chain.Follow(l.Record)
		}
		if errors.Is(err, ErrVersion) {
			return s.fault(Malformed, number, "%s: %v", s, err)
		} else if err != nil {
			return s.fault(Damaged, number, "%s was damaged before it was exported: %v", c.name(), err)
		}
		c.run.Records = append(c.run.Records, *l.Record)
	}
	c.texts = nil
	return nil
}

// take enters a checked entry in the summary.
func (r *Reader) take(c *checked) error {
	if c.err != nil {
		return c.err
	}
	for _, l := range c.attached {
		switch {
		case l.Skill != nil:
			r.manifests[l.Digest] = *l.Skill
		case l.Policy != nil:
			r.policies[l.Digest] = l.Policy
		case c.run.Values == nil:
			c.run.Values = map[string][]byte{l.Digest: l.Value}
		default:
			c.run.Values[l.Digest] = l.Value
		}
	}
	for i := range c.run.Records {
		record := &c.run.Records[i]
		if record.Key != "" {
			r.keys[record.Key] = true
		}
		if c.Run == "" {
			return r.takeRemoval(c, record)
		}
	}
	r.summary.Runs++
	r.summary.Records += len(c.Records)
	if c.Open {
		r.summary.Open++
	}
	if len(c.Lacks) > 0 {
		r.summary.Lacking++
	}
	return nil
}

func (r *Reader) takeRemoval(c *checked, record *Record) error {
	var removal Removal
	err := json.Unmarshal(record.Body, &removal)
	// A bundle of a time or a run has only the removals that bear on it.
	if f := r.page.Filter; err == nil && f.Since.IsZero() && f.Until.IsZero() && f.Run == "" {
		r.removals[c.Caller], err = cmp.Or(r.removals[c.Caller], Chain{Caller: c.Caller}).Link(record)
	}
	if err != nil {
		return slot{entry: c.entry, record: record.Position}.fault(Damaged, c.firstLine, "the removals of the caller %q were damaged before they were exported: %v", c.Caller, err)
	}
	all := &r.summary.Removals
	i := slices.IndexFunc(*all, func(s Removals) bool {
		return s.Caller == c.Caller && s.Cause == removal.Cause && s.Note == removal.Note
	})
	if i < 0 {
		i, *all = len(*all), append(*all, Removals{Caller: c.Caller, Cause: removal.Cause, Note: removal.Note, First: removal.First})
	}
	sum := &(*all)[i]
	sum.Runs, sum.Time = sum.Runs+len(removal.Runs), record.Time
	if removal.First.Before(sum.First) {
		sum.First = removal.First
	}
	if removal.Last.After(sum.Last) {
		sum.Last = removal.Last
	}
	return nil
}
