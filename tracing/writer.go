package tracing

import (
	"bytes"
	"io"
	"maps"
	"slices"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// A page ends with the run that takes it past one of these.
const (
	pageBytes   = 1 << 20
	pageEntries = 256
)

// Writer writes a bundle. It signs whatever it is given, so give it only what was
// read from the trace.
type Writer struct {
	out    io.Writer
	signer *Signer
	page   checkpoint
	lines  bytes.Buffer
	// attached are the digests of the manifests and policies that the bundle has.
	attached map[string]bool
}

// NewWriter starts a bundle, which is whole only after Close.
func NewWriter(out io.Writer, signer *Signer, header Header) *Writer {
	return &Writer{
		out: out, signer: signer, attached: map[string]bool{},
		page: checkpoint{Version: BundleVersion, Header: header, Page: 1, Entries: []entry{}},
	}
}

// Write adds a run, with those of its manifests and policies that the bundle lacks.
func (w *Writer) Write(run *Run) error {
	e := entry{Caller: run.Caller, Run: run.ID, Open: run.Open, Seal: run.Seal, Lacks: run.Lacks}
	for _, digest := range slices.Sorted(maps.Keys(run.Manifests)) {
		w.attachOnce(&e, line{Digest: digest, Skill: new(run.Manifests[digest])})
	}
	for _, digest := range slices.Sorted(maps.Keys(run.Policies)) {
		w.attachOnce(&e, line{Digest: digest, Policy: run.Policies[digest]})
	}
	for _, digest := range slices.Sorted(maps.Keys(run.Values)) {
		e.Attached = append(e.Attached, w.add(line{Digest: digest, Value: run.Values[digest]}))
	}
	for i := range run.Records {
		e.Records = append(e.Records, w.add(line{Record: &run.Records[i]}))
	}
	w.page.Entries = append(w.page.Entries, e)
	if w.lines.Len() < pageBytes && len(w.page.Entries) < pageEntries {
		return nil
	}
	return w.flush()
}

// WriteRemoval adds a record whose body is a Removal.
func (w *Writer) WriteRemoval(record Record) error {
	return w.Write(&Run{Caller: record.Caller, Records: []Record{record}})
}

// Close writes the last page. It leaves the io.Writer open.
func (w *Writer) Close() error {
	w.page.Last = true
	return w.flush()
}

func (w *Writer) attachOnce(e *entry, l line) {
	if !w.attached[l.Digest] {
		w.attached[l.Digest], e.Attached = true, append(e.Attached, w.add(l))
	}
}

func (w *Writer) add(l line) (digest string) {
	data := jsonx.Must(l)
	w.lines.Write(data)
	w.lines.WriteByte('\n')
	return digestOf(data)
}

func (w *Writer) flush() error {
	body, err := jsonx.Marshal(w.page)
	if err != nil {
		return err
	}
	signed := signedLine(body, w.signer.Public(), w.signer.sign(toSign(body)))
	w.page.Page, w.page.Previous, w.page.Entries = w.page.Page+1, digestOf(signed), w.page.Entries[:0]
	if _, err := w.out.Write(append(signed, '\n')); err != nil {
		return err
	}
	_, err = w.lines.WriteTo(w.out)
	return err
}
