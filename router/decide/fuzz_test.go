package decide

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/skills"
)

// fuzzOffice returns the examples, and a search of them by keywords.
func fuzzOffice(f *testing.F) ([]*skills.Skill, func(context.Context, string) (prefilter.Found, error)) {
	all, problems := skills.Load("../../examples/office/skills.yaml")
	if problems != nil {
		f.Fatal(problems)
	}
	filter := prefilter.New(prefilter.Options{})
	f.Cleanup(filter.Close)
	filter.Set(all)
	return all, func(ctx context.Context, text string) (prefilter.Found, error) { return filter.Search(ctx, text, nil) }
}

// fuzzText is text as a request can hold it.
func fuzzText(t *testing.T, text string) string {
	if text = fuzztest.Stretch(t, text); !utf8.ValidString(text) {
		t.Skip("requests are UTF-8")
	}
	return text
}

// wantSoundChoice checks that a choice can be recorded, and plans only what is on offer.
func wantSoundChoice(t *testing.T, all []*skills.Skill, choice Choice) {
	t.Helper()
	if _, err := jsonx.Marshal(choice); err != nil || choice.Confidence < 0 || choice.Confidence > 1 || len(choice.Plan) > 0 && choice.Question != "" {
		t.Fatalf("%+v: %v", choice, err)
	}
	named := slices.Clone(choice.Options)
	for _, step := range choice.Plan {
		links, err := step.Links()
		for _, id := range links {
			if id == step.ID || !slices.ContainsFunc(choice.Plan, func(other skills.PlanStep) bool { return other.ID == id }) {
				err = errors.New("it follows " + id)
			}
		}
		if named = append(named, step.Skill); err != nil {
			t.Errorf("%s in %s: %v", step.ID, jsonx.Must(choice.Plan), err)
		}
	}
	for _, id := range named {
		if !slices.ContainsFunc(all, func(s *skills.Skill) bool { return s.ID == id }) {
			t.Errorf("there is no skill %q", id)
		}
	}
}

func FuzzLocalSelect(f *testing.F) {
	all, search := fuzzOffice(f)
	f.Add("Get last week's sales, make a report and email it to a@example.com, but don't book a meeting", "yes")
	f.Add("如果库存不足，就查一下销售数据然后发邮件", "第二个")
	f.Add("report", "2 and 1, not the first")
	f.Add("«check stock and »", "make it last month")
	f.Fuzz(func(t *testing.T, text, reply string) {
		fuzztest.Quick(t)
		text, reply = fuzzText(t, text), fuzzText(t, reply)
		choose := func(task Task) Choice {
			task.Now, task.Search = fillNow, search
			choice, err := Local{}.Select(t.Context(), task)
			if err != nil {
				t.Fatal(err)
			}
			if wantSoundChoice(t, all, choice); len(choice.Plan) > 0 && choice.Confidence < MinConfidence {
				t.Errorf("a plan with confidence %v is not put to the person", choice.Confidence)
			}
			return choice
		}
		first := choose(Task{Text: text})
		if first.Question != "" {
			choose(Task{Text: text, Answers: []Exchange{{Prompt: first.Question, Options: first.Options, Answer: reply}}})
			return
		}
		turn := Turn{Text: text, Status: bus.Succeeded}
		for _, step := range first.Plan {
			skill := all[slices.IndexFunc(all, func(s *skills.Skill) bool { return s.ID == step.Skill })]
			turn.Steps = append(turn.Steps, Step{ID: step.ID, Skill: skill, Hint: first.Hints[step.ID]})
		}
		choose(Task{Text: reply, Turns: []Turn{turn}})
	})
}

// wantFitting checks that no value that was filled in breaks its schema.
func wantFitting(t *testing.T, skill *skills.Skill, filling Filling) {
	t.Helper()
	args, err := jsonx.Marshal(filling.Args.With(nil))
	if err != nil || !utf8.Valid(args) {
		t.Fatalf("%q: %v", filling.Args, err)
	}
	err = skill.Input.Check(args)
	if mismatch, ok := errors.AsType[*skills.Mismatch](err); err != nil && (!ok || len(mismatch.Fields) > 0) {
		t.Errorf("%s does not take %s: %v", skill.ID, args, err)
	}
}

func FuzzLocalFill(f *testing.F) {
	names := slices.Sorted(maps.Keys(fillSchemas))
	for name, text := range map[string]string{
		"visit_totals": "visits in the north from March 3 to last Friday, not IT", "exchange": "把 1.5万 美元换成欧元, or $20",
		"notify": `tell the crew and b@example.com, subject "Hi", saying all is well`, "refund": "refund order A-1001 amount=12.50 without shipping",
		"book": "book 4 guests tomorrow at 7:30pm for an hour", "remind": "remind me in 2 hours to call", "fetch": "get the top 5 red from https://example.com",
		"route": "from Paris to Rome", "forward": "to a@example.com, cc b@example.com", "dose": "«age 5 »",
	} {
		f.Add(uint8(slices.Index(names, name)), text, "12")
	}
	f.Fuzz(func(t *testing.T, which uint8, text, answer string) {
		fuzztest.Quick(t)
		form := fillForm(t, names[int(which)%len(names)], fuzzText(t, text))
		for range 2 {
			filling, err := Local{}.Fill(t.Context(), form)
			if err != nil {
				t.Fatal(err)
			}
			form.Args = form.Args.With(filling.Args)
			wantFitting(t, form.Skill, filling)
			missing := append(form.Skill.Input.Missing(form.Args), filling.Unsure...)
			if len(missing) == 0 {
				break
			}
			form.Answers = append(form.Answers, Exchange{Missing: missing, Answer: fuzzText(t, answer)})
		}
		if _, err := (Local{}).Check(t.Context(), form); err != nil {
			t.Error(err)
		}
	})
}

// parrot is a model that has one thing to say.
type parrot string

func (parrot) Name() string { return "parrot" }

func (p parrot) Complete(context.Context, Prompt) (Reply, error) { return Reply{Text: string(p)}, nil }

// Whatever a model says gives a sound answer or ends the run. It is never an outage,
// which would have the router ask for ever.
func FuzzModelReply(f *testing.F) {
	all, search := fuzzOffice(f)
	const text = "Get last week's sales, make a report and email it to a@example.com"
	f.Add("<think>{</think>```json\n" + `{"analysis": "a", "ratings": {"sales/query_sales_data": 0.9}, "selected_skills": ["sales/query_sales_data"], "confidence": 0.9,
		"plan": [{"id": "a", "skill": "sales/query_sales_data"}, {"id": "b", "skill": "mail/send_email", "after": ["a"]}], "decide_again": true}` + "\n```")
	f.Add(`{"plan": [], "confidence": 0.2, "need_clarification": true, "question": "Which?"}`)
	f.Add(`Sure: {"to": ["a@example.com"], "subject": "Sales", "body": null, "mismatches": ["x"]}`)
	f.Fuzz(func(t *testing.T, reply string) {
		fuzztest.Quick(t)
		model := Model{Chat: parrot(fuzzText(t, reply))}
		choice, selectErr := model.Select(t.Context(), Task{Text: text, Now: fillNow, Search: search})
		if selectErr == nil {
			wantSoundChoice(t, all, choice)
		}
		form := fillForm(t, "notify", text)
		filling, fillErr := model.Fill(t.Context(), form)
		if fillErr == nil {
			wantFitting(t, form.Skill, filling)
		}
		form.Args = skills.Args{"to": json.RawMessage(`["a@example.com"]`)}
		_, checkErr := model.Check(t.Context(), form)
		for _, err := range []error{selectErr, fillErr, checkErr} {
			if _, final := errors.AsType[*bus.Error](err); err != nil && !final {
				t.Errorf("it counts as an outage: %v", err)
			}
		}
	})
}
