package trial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/examples/office"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

func must[T any](value T, err error) T { return bustest.Must(value, err) }

// stage is a real bus with the examples and a few more skills, whose traffic is tried.
type stage struct {
	*bustest.Bus
	t      *testing.T
	opts   router.Options
	skills []*skills.Skill
	bundle []byte
}

func skillOf(manifest string) *skills.Skill {
	var m skills.Manifest
	if err := jsonx.Strict([]byte(manifest), &m); err != nil {
		panic(err)
	}
	return must(skills.New(m, skills.Origin{Source: "a test"}))
}

func newStage(t *testing.T, opts router.Options) *stage {
	t.Parallel()
	opts.Alone, opts.Timezone = true, cmp.Or(opts.Timezone, time.UTC)
	s := &stage{Bus: bustest.New(t), t: t, opts: opts, skills: must(office.Skills())}
	s.Router(opts)
	handlers := must(office.Handlers(office.Options{Outbox: t.TempDir()}))
	for manifest, handler := range map[string]worker.Handler{
		`{"id": "lab/blob", "description": "Dumps the telescope's frames.", "permission_level": "read_only"}`: func(context.Context, json.RawMessage) (skills.Result, error) {
			return skills.Result{Output: jsonx.Must(map[string]string{"text": "one two", "pad": strings.Repeat("x", 600<<10)})}, nil
		},
		`{"id": "lab/flaky", "description": "Polishes the telescope's mirror.", "permission_level": "read_only"}`: func(ctx context.Context, _ json.RawMessage) (skills.Result, error) {
			if worker.StepOf(ctx).Attempt == 1 {
				return skills.Result{}, errors.New("not yet")
			}
			return skills.Result{}, nil
		},
		`{"id": "lab/parent", "description": "Labels a specimen.", "permission_level": "read_only"}`: func(ctx context.Context, _ json.RawMessage) (skills.Result, error) {
			return worker.Invoke(ctx, "text/word_count", bustest.Args(`{"text": "a b"}`))
		},
		`{"id": "lab/flow", "description": "Calibrates the spectrometer.", "run": {"workflow": [{"id": "a", "skill": "text/word_count", "args": {"text": "a"}}]}}`: nil,
	} {
		skill := skillOf(manifest)
		s.skills, handlers[skill.ID] = append(s.skills, skill), handler
	}
	w := s.NewWorker()
	for _, skill := range s.skills {
		if err := w.Add(skill, handlers[skill.ID]); err != nil {
			t.Fatal(err)
		}
	}
	s.Run(w)
	return s
}

func (s *stage) ask(caller string, req bus.Request, status bus.Status) *bus.Run {
	s.t.Helper()
	return bustest.Expect(s.t, status, must(s.Client(caller).Ask(s.Ctx, req)))
}

func (s *stage) say(text string, status bus.Status) *bus.Run {
	s.t.Helper()
	return s.ask("", bus.Request{Text: text}, status)
}

// act closes a run's wait, and returns the run when it next rests.
func (s *stage) act(run *bus.Run, verb func(*bus.Client, context.Context, bus.Action) (*bus.Run, error), text string) *bus.Run {
	client := s.Client(run.Caller)
	must(verb(client, s.Ctx, bus.Action{ID: run.ID, Wait: run.Waiting[0].ID, Text: text}))
	return must(client.Wait(s.Ctx, run.ID))
}

// runs are those recorded up to the first call.
func (s *stage) runs() iter.Seq2[*replay.Run, error] {
	if s.bundle == nil {
		var out bytes.Buffer
		must(s.Client("").Export(s.Ctx, bus.Export{}, &out))
		s.bundle = out.Bytes()
	}
	return func(yield func(*replay.Run, error) bool) { replay.Bundle(bytes.NewReader(s.bundle), nil)(yield) }
}

// world is what a trial is against. It starts as the recording's.
type world struct {
	Setup
	skills []*skills.Skill
	search prefilter.Options
}

func (w *world) edit(id string, edit func(*skills.Manifest)) {
	i := slices.IndexFunc(w.skills, func(s *skills.Skill) bool { return s.ID == id })
	m := w.skills[i].Manifest
	edit(&m)
	w.skills[i] = must(skills.New(m, skills.Origin{}))
}

func (w *world) remove(id string) {
	w.skills = slices.DeleteFunc(w.skills, func(s *skills.Skill) bool { return s.ID == id })
}

func (s *stage) attempt(runs iter.Seq2[*replay.Run, error], change func(*world)) (*Report, error) {
	w := &world{Setup: Setup{Decider: cmp.Or[decide.Decider](s.opts.Decider, decide.Local{}), Timezone: time.UTC}, skills: slices.Clone(s.skills)}
	change(w)
	search := prefilter.New(w.search)
	defer search.Close()
	w.Rehearsal = router.Rehearse(w.skills, search)
	return Run(s.Ctx, runs, w.Setup)
}

func (s *stage) try(change func(*world)) *Report { return must(s.attempt(s.runs(), change)) }

// outline has a line for each change.
func outline(r *Report) string {
	var b strings.Builder
	for _, c := range r.Changes {
		fmt.Fprintf(&b, "%d %s: %s ⇒ %s; +%v -%v", c.Runs, c.Kind, c.Before, c.After, c.Gained, c.Lost)
		for _, e := range c.Effects {
			fmt.Fprintf(&b, "; effect %s %s asks=%t", e.Skill, e.How, e.Asks)
		}
		for _, cause := range c.Causes {
			fmt.Fprintf(&b, "; by %s%s(%s) %s", map[bool]string{true: "?"}[cause.Probable], cause.Kind, cause.Skill, cause.Text)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// expect looks for texts in a report's outline, and for the absence of those that start with "!".
func expect(t *testing.T, name string, r *Report, texts ...string) {
	t.Helper()
	got := outline(r)
	if testing.Verbose() {
		t.Logf("%s:\n%s", name, got)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(got, text) == absent {
			t.Errorf("%s: %q, absent=%t, does not hold of:\n%s", name, text, absent, got)
		}
	}
}

func unchanged(t *testing.T, r *Report) {
	t.Helper()
	if r.Runs == 0 || r.Same != r.Runs || r.Partial+len(r.Setup)+len(r.Traffic) > 0 {
		t.Errorf("want no change, got %s", jsonx.Must(r))
	}
}
