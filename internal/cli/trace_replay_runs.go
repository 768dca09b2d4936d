package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/timeline"
)

// replayed is what a replay found.
type replayed struct {
	Runs    int `json:"runs"`
	Records int `json:"records"`
	Same    int `json:"same"`
	// Pinned says that the signers were among the keys given.
	Pinned bool `json:"pinned"`
	// Details has the first of the runs that part, or the run that was asked for.
	Details []replayedRun `json:"details"`
	// Cases counts those that were written.
	Cases *int `json:"cases,omitempty"`
}

type replayedRun struct {
	Caller   string          `json:"caller"`
	Run      string          `json:"run"`
	Timeline []bus.Entry     `json:"timeline,omitempty"`
	Parting  *replay.Parting `json:"parting,omitempty"`
}

const maxReplayDetails = 100

func (c *replayCmd) replay(ctx context.Context, t *terminal, runs iter.Seq2[*replay.Run, error]) (err error) {
	result := replayed{Pinned: len(c.Key) > 0, Details: []replayedRun{}}
	var cases *caseFile
	if c.Cases != "" {
		if cases, err = createCaseFile(c.Cases); err != nil {
			return err
		}
		defer cases.discard()
	}
	progress := t.runProgress()
	for run, err := range runs {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if !c.picks(run.Key()) {
			continue
		}
		frames, parting := run.Replay()
		result.add(run, frames, parting, c.RunID != "")
		if cases != nil && parting == nil {
			cases.add(frames)
		}
		progress(result.Runs, 0)
	}
	if result.Runs == 0 {
		return c.errNoRuns()
	}
	if cases != nil {
		if err := cases.finish(t); err != nil {
			return err
		}
		result.Cases = new(len(cases.seen))
	}
	c.warnUnpinned(t)
	t.printReplayed(&result, c.Cases)
	if result.Same < result.Runs {
		return exitFailed
	}
	return nil
}

func (r *replayed) add(run *replay.Run, frames []replay.Frame, parting *replay.Parting, stepping bool) {
	r.Runs, r.Records = r.Runs+1, r.Records+len(run.Records)
	if parting == nil {
		r.Same++
	}
	if parting == nil && !stepping || len(r.Details) == maxReplayDetails {
		return
	}
	detail := replayedRun{Caller: run.Key().Caller, Run: run.Key().Run, Parting: parting}
	for i := 0; stepping && i < len(frames); i++ {
		detail.Timeline = append(detail.Timeline, timeline.After(frames[i].Transition, frames[i].State))
	}
	r.Details = append(r.Details, detail)
}

func (t *terminal) printReplayed(r *replayed, casesPath string) {
	if t.json {
		printJSON(t, r)
		return
	}
	for _, run := range r.Details {
		t.printf("run %s of %s", asLine(run.Run), run.Caller)
		var rows [][]string
		for _, e := range run.Timeline {
			rows = append(rows, []string{fmt.Sprint("  ", e.Position), e.Time.Format("2006-01-02 15:04:05.000Z"), string(e.Status), asLine(timeline.Line(e))})
		}
		if len(rows) > 0 {
			t.table(rows)
		}
		if p := run.Parting; p != nil {
			t.printf("  parts at record %d: %s", p.Position, asLine(p.Cause))
			if p.Recorded != nil {
				t.printTellings(p.Recorded, p.Replayed)
			}
		}
		t.printf("")
	}
	if parted := r.Runs - r.Same; parted > 0 {
		t.printf("Replayed %s of %s: %d the same, %d not.", counted(r.Runs, "run"), counted(r.Records, "record"), r.Same, parted)
	} else {
		t.printf("Replayed %s of %s: the same decisions follow.", counted(r.Runs, "run"), counted(r.Records, "record"))
	}
	if r.Cases != nil {
		t.printf("Wrote %s to %s.", counted(*r.Cases, "case"), casesPath)
	}
}

// printTellings falls back on the events themselves if the words do not show the difference.
func (t *terminal) printTellings(recorded, replayed *replay.Telling) {
	before, after := recorded.Text, replayed.Text
	if before == after {
		before, after = string(jsonx.Must(recorded.Events)), string(jsonx.Must(replayed.Events))
	}
	t.printf("    recorded  %s\n    replayed  %s", asLine(before), asLine(after))
}

// caseFile takes one case for each distinct request.
type caseFile struct {
	file          *os.File
	out           *bufio.Writer
	seen, callers map[string]bool
	kept          bool
}

func createCaseFile(path string) (*caseFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists; name a new file for the cases", path)
	} else if err != nil {
		return nil, err
	}
	return &caseFile{file: file, out: bufio.NewWriter(file), seen: map[string]bool{}, callers: map[string]bool{}}, nil
}

func (f *caseFile) add(frames []replay.Frame) {
	c, ok := replay.Golden(frames)
	if !ok {
		return
	}
	caller := frames[0].State.Key.Caller
	if request := jsonx.Digest([]string{caller, c.Text, jsonx.Digest(c.Inputs.JSON())}); !f.seen[request] {
		f.seen[request], f.callers[caller] = true, true
		_, _ = f.out.Write(append(jsonx.Must(c), '\n')) // Flush returns the error
	}
}

func (f *caseFile) finish(t *terminal) error {
	if len(f.seen) == 0 {
		return errors.New("no run makes a case: that takes a request in words that stood alone, and whose first plan succeeded or that matched no skill")
	}
	if len(f.callers) > 1 {
		t.warnf("note: the cases are those of %d callers, and eval takes one caller's grants; --caller writes one caller's", len(f.callers))
	}
	err := errors.Join(f.out.Flush(), f.file.Close())
	f.kept = err == nil
	return err
}

// discard leaves no part of a file behind.
func (f *caseFile) discard() {
	if !f.kept {
		_, _ = f.file.Close(), os.Remove(f.file.Name()) // the error that led here is the one to tell
	}
}

// runProgress shows a count now and then. total is zero if it is not known.
func (t *terminal) runProgress() func(done, total int) {
	return func(done, total int) {
		if total > 0 && (total < 1000 || done%100 == 0) {
			t.status(fmt.Sprintf("%d of %d runs", done, total))
		} else if done%1000 == 0 {
			t.status(counted(done, "run"))
		}
	}
}
