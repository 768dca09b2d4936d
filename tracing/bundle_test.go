package tracing_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/tracing"
)

var everyByte = flag.Bool("every-byte", false, "change a bundle at each of its bytes, and not at a sample")

var (
	oldKey, newKey = tracing.NewSigner(), tracing.NewSigner()
	bothKeys       = []string{oldKey.Public(), newKey.Public()}
)

// runOf has three records, which two routers signed.
func runOf(id string) *tracing.Run {
	run := &tracing.Run{
		Caller: "crm", ID: id,
		Manifests: map[string]tracing.Manifest{"m1": {Manifest: json.RawMessage(`{"id":"a/b"}`), Content: "c"}},
		Policies:  map[string]json.RawMessage{"p1": json.RawMessage(`{}`)},
	}
	chain := tracing.Chain{Caller: "crm", Run: id}
	for i, signer := range []*tracing.Signer{oldKey, newKey, newKey} {
		var record tracing.Record
		record, chain = chain.Append(signer, noon, fmt.Appendf(nil, `{"say":"<é%d>"}`, i))
		run.Records, run.Seal = append(run.Records, record), record.Seal()
	}
	return run
}

func removalsOf(count int) (records []tracing.Record) {
	for chain := (tracing.Chain{Caller: "crm"}); chain.Length < count; {
		var record tracing.Record
		record, chain = chain.Append(newKey, noon, jsonx.Must(tracing.Removal{Cause: tracing.Retention, Runs: []tracing.Removed{{Seal: "s", Records: 2}}}))
		records = append(records, record)
	}
	return records
}

// bundleOf makes a page of each two runs.
func bundleOf(t testing.TB, signer *tracing.Signer, header tracing.Header, removals []tracing.Record, runs ...*tracing.Run) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tracing.NewWriter(&out, signer, header)
	var err error
	for i, run := range runs {
		if err = errors.Join(err, w.Write(run)); i%2 == 1 {
			err = errors.Join(err, w.EndPage())
		}
	}
	for _, record := range removals {
		err = errors.Join(err, w.WriteRemoval(record))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// sample has these lines: 1 a checkpoint, 2-3 attached, 4-6 the run a, 7-9 b; 10 a
// checkpoint, 11 a value, 12-14 c, 15-17 d; 18 a checkpoint, 19-20 removals.
func sample(t testing.TB, redacted bool) []byte {
	runs := []*tracing.Run{runOf("a"), runOf("b"), runOf("c"), runOf("d")}
	runs[2].Values, runs[3].Open = map[string][]byte{"v1": []byte("[1,\n2]")}, true
	for _, run := range runs {
		for i := range run.Records {
			if r := &run.Records[i]; redacted {
				r.Previous, r.Key, r.Signature = "", "", ""
			}
		}
	}
	return bundleOf(t, newKey, tracing.Header{Time: noon, Redacted: redacted}, removalsOf(2), runs...)
}

func faultOf(t *testing.T, bundle []byte, keys []string) tracing.Fault {
	t.Helper()
	_, err := tracing.Verify(bytes.NewReader(bundle), keys)
	fault, ok := errors.AsType[*tracing.Fault](err)
	if !ok {
		t.Fatalf("got %v for:\n%s", err, bundle)
	}
	return *fault
}

func split(bundle []byte) [][]byte { return slices.Collect(bytes.Lines(bundle)) }

func TestBundleGivesBackItsRuns(t *testing.T) {
	want := []*tracing.Run{runOf("订单\n1"), runOf("b"), runOf("c")}
	want[1].Values, want[1].Open, want[2].Lacks = map[string][]byte{"v1": []byte("[1,\n2]")}, true, []string{"v2"}
	bundle := bundleOf(t, newKey, tracing.Header{Filter: tracing.Filter{User: "ann"}}, removalsOf(2), want...)
	for _, keys := range [][]string{bothKeys, nil} {
		r, err := tracing.NewReader(bytes.NewReader(bundle), keys)
		if err != nil {
			t.Fatal(err)
		}
		for _, run := range want {
			if got, err := r.Next(); !reflect.DeepEqual(got, run) {
				t.Fatalf("got %+v, %v; want %+v", got, err, run)
			}
		}
		_, err = r.Next()
		if s := r.Summary(); !errors.Is(err, io.EOF) || s.Runs != 3 || s.Records != 9 || s.Open != 1 || s.Lacking != 1 || len(s.Keys) != 2 ||
			s.Filter.User != "ann" || len(s.Removals) != 1 || s.Removals[0].Runs != 2 {
			t.Errorf("got %+v, %v", s, err)
		}
	}
}

func TestAnyChangeToABundleIsNoticed(t *testing.T) {
	for _, redacted := range []bool{false, true} {
		bundle, random := sample(t, redacted), rand.New(rand.NewPCG(6, 1))
		if _, err := tracing.Verify(bytes.NewReader(bundle), bothKeys); err != nil {
			t.Fatal(err)
		}
		check := func(changed []byte) {
			if !bytes.Equal(changed, bundle) {
				faultOf(t, changed, bothKeys)
			}
		}
		lines := split(bundle)
		for from, line := range lines {
			without := slices.Delete(slices.Clone(lines), from, from+1)
			check(slices.Concat(without...))
			check(slices.Concat(lines[:from]...))
			for to := range lines {
				check(slices.Concat(slices.Insert(slices.Clone(without), to, line)...))
				check(slices.Concat(slices.Insert(slices.Clone(lines), to+1, line)...))
			}
		}
		step := 48
		if *everyByte {
			step = 1
		}
		for at := 0; at < len(bundle); at += 1 + random.IntN(step) {
			end := min(at+1+random.IntN(2)*random.IntN(400), len(bundle))
			part, without := bundle[at:end], slices.Concat(bundle[:at], bundle[end:])
			check(slices.Concat(bundle[:at], []byte{bundle[at] ^ 1<<random.IntN(8)}, bundle[at+1:]))
			check(slices.Concat(bundle[:at], []byte{" \t\r\n0=\\"[random.IntN(7)]}, bundle[at:]))
			check(slices.Concat(bundle[:end], bundle[at:]))
			check(bundle[:at])
			check(without)
			check(slices.Insert(without, random.IntN(len(without)+1), part...))
		}
	}
}

func TestFaultNamesTheRunAndTheRecord(t *testing.T) {
	for _, redacted := range []bool{false, true} {
		l := append([][]byte{nil}, split(sample(t, redacted))...)
		edited := func(n int, from, to string) [][]byte {
			return slices.Concat(l[:n], [][]byte{bytes.Replace(l[n], []byte(from), []byte(to), 1)}, l[n+1:])
		}
		for name, c := range map[string]struct {
			lines  [][]byte
			kind   tracing.FaultKind
			run    string
			record int
		}{
			"an edit":               {edited(8, "é1", "e1"), tracing.Edited, "b", 2},
			"an edited id":          {edited(8, `"b"`, `"a"`), tracing.Edited, "b", 2},
			"an edited value":       {edited(11, "v1", "v2"), tracing.Edited, "c", 0},
			"an edited checkpoint":  {edited(10, `"open":true,`, ""), tracing.Edited, "", 0},
			"a gap":                 {slices.Concat(l[:13], l[14:]), tracing.Gap, "c", 2},
			"no first record":       {slices.Concat(l[:7], l[8:]), tracing.Gap, "b", 1},
			"no last record":        {slices.Concat(l[:9], l[10:]), tracing.Gap, "b", 3},
			"a swap":                {slices.Concat(l[:5], l[6:7], l[5:6], l[7:]), tracing.Reordered, "a", 2},
			"a repeat":              {slices.Concat(l[:6], l[5:]), tracing.Added, "a", 2},
			"a cut tail":            {l[:16], tracing.Cut, "d", 2},
			"a cut between pages":   {l[:10], tracing.Cut, "b", 3},
			"a missing run":         {slices.Concat(l[:4], l[7:]), tracing.MissingRun, "a", 0},
			"a page's last run":     {slices.Concat(l[:15], l[18:]), tracing.MissingRun, "d", 0},
			"a missing page":        {slices.Concat(l[:10], l[18:]), tracing.Gap, "", 0},
			"a record past the end": {slices.Concat(l, l[4:5]), tracing.Added, "a", 1},
		} {
			got := faultOf(t, slices.Concat(c.lines...), bothKeys)
			if got.Kind != c.kind || got.Run != c.run || got.Record != c.record || c.run != "" && !strings.Contains(got.Message, `"`+c.run+`"`) {
				t.Errorf("%s (redacted: %v): got %+v", name, redacted, got)
			}
		}
	}
}

func TestSignaturesMustBeByTheGivenKeys(t *testing.T) {
	if got := faultOf(t, sample(t, false), bothKeys[1:]); got.Kind != tracing.ForeignKey || got.Run != "a" || got.Record != 1 || !strings.Contains(got.Message, oldKey.Public()) {
		t.Errorf("a record's: got %+v", got)
	}
	// Genuine records, less one run, under a new checkpoint.
	signedAgain := bundleOf(t, tracing.NewSigner(), tracing.Header{}, nil, runOf("b"))
	if got := faultOf(t, signedAgain, bothKeys); got.Kind != tracing.ForeignKey || got.Run != "b" || got.Record != 1 {
		t.Errorf("a checkpoint's: got %+v", got)
	}
}

func TestPagesOfTwoBundlesDoNotMix(t *testing.T) {
	other := split(bundleOf(t, newKey, tracing.Header{}, nil, runOf("x"), runOf("y")))
	if got := faultOf(t, slices.Concat(slices.Concat(split(sample(t, false))[:9], other[9:])...), bothKeys); got.Line != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestDamageInTheStoreShows(t *testing.T) {
	gap, forged := runOf("a"), runOf("a")
	gap.Records = slices.Delete(gap.Records, 1, 2)
	forged.Records[1].Signature = forged.Records[2].Signature
	for _, run := range []*tracing.Run{gap, forged} {
		if got := faultOf(t, bundleOf(t, newKey, tracing.Header{}, nil, run), bothKeys); got.Kind != tracing.Damaged || got.Run != "a" || got.Record != 2 {
			t.Errorf("got %+v", got)
		}
	}
	if got := faultOf(t, bundleOf(t, newKey, tracing.Header{}, removalsOf(2)[1:]), bothKeys); got.Kind != tracing.Damaged {
		t.Errorf("a lost removal: got %+v", got)
	}
}

func TestBundleSavedAsText(t *testing.T) {
	bundle := sample(t, false)
	for _, saved := range [][]byte{bytes.ReplaceAll(bundle, []byte("\n"), []byte("\r\n")), append([]byte("\uFEFF"), bundle...)} {
		if s, err := tracing.Verify(bytes.NewReader(saved), bothKeys); err != nil || !s.Converted || s.Runs != 4 {
			t.Errorf("got %+v, %v", s, err)
		}
	}
	for text, want := range map[string]string{"": "empty", "\xff\xfe{\x00": "UTF-16", "id,text\n": "trace export", "{\"a\":1}\n": "trace export", string(bundle) + "\n": "blank line"} {
		if got := faultOf(t, []byte(text), bothKeys); !strings.Contains(got.Message, want) {
			t.Errorf("%.20q: got %+v", text, got)
		}
	}
}
