package decide_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/model/modeltest"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/skills"
)

// wantPlan compares with the steps' names, each with those that it follows, or "?" for a question.
func (r rig) wantPlan(task decide.Task, want string) decide.Choice {
	r.Helper()
	if task.Search == nil {
		task.Search = r.search
	}
	choice, err := r.decider.Select(r.Context(), task)
	if err != nil {
		r.Fatal(err)
	}
	var got []string
	for _, step := range choice.Plan {
		_, name, _ := strings.Cut(step.Skill, "/")
		got = append(got, strings.Join(append([]string{name}, step.After...), "<"))
	}
	if choice.Question != "" {
		got = append(got, "?")
	}
	if strings.Join(got, " ") != want || choice.Decider != "model" || choice.Model != "scripted" {
		r.Errorf("%q: got %v, want %s\n%+v", task.Text, got, want, choice)
	}
	return choice
}

// sure is a confident reply with these fields.
func sure(fields string) modeltest.Reply { return modeltest.Say(`{"confidence":0.9,` + fields + `}`) }

func TestModelPlans(t *testing.T) {
	const (
		chain     = "read the harvest, draw a chart and post it"
		chart     = "read the harvest and draw a chart"
		rain      = "what is the rain forecast"
		bothSkies = `"ratings":{"sky/forecast_deep":0.9,"sky/forecast_lite":0.85},`
	)
	for name, c := range map[string]struct {
		text  string
		reply modeltest.Reply
		want  string
	}{
		"in order":     {chain, modeltest.Plan("farm/read_harvest", "farm/draw_chart", "farm/post_letter"), "read_harvest draw_chart<p1 post_letter<p2"},
		"by data flow": {chain, modeltest.Plan("farm/post_letter", "farm/draw_chart", "farm/read_harvest"), "read_harvest draw_chart<p1 post_letter<p2"},
		"side by side": {
			"read the harvest, list the chores and post it",
			sure(`"plan":["farm/read_harvest",{"skill":"farm/list_chores","parallel":true},"farm/post_letter"]`), "read_harvest list_chores post_letter<p1<p2",
		},
		"never beside its source": {chart, sure(`"plan":["farm/read_harvest",{"skill":"farm/draw_chart","parallel":true}]`), "read_harvest draw_chart<p1"},
		"two chains": {
			chart, modeltest.Plan("farm/read_harvest", "farm/draw_chart", "farm/read_harvest", "farm/draw_chart"),
			"read_harvest draw_chart<p1 read_harvest<p2 draw_chart<p3",
		},
		"a forgotten source":  {chart, sure(`"ratings":{"farm/read_harvest":0.8},"plan":["farm/draw_chart"]`), "read_harvest draw_chart<p1"},
		"a rejected source":   {"draw a chart", sure(`"ratings":{"farm/read_harvest":0.1},"plan":["farm/draw_chart"]`), "draw_chart"},
		"selected, unplanned": {chart, sure(`"selected_skills":["farm/read_harvest","farm/draw_chart"],"plan":["farm/read_harvest"]`), "read_harvest draw_chart<p1"},
		"a stammer":           {"post it", modeltest.Plan("farm/post_letter", "farm/post_letter"), "post_letter"},
		"twice on purpose": {
			"post it to Ann and to Bo", sure(`"plan":[{"skill":"farm/post_letter","task":"to Ann"},{"skill":"farm/post_letter","task":"to Bo"}]`),
			"post_letter post_letter<p1",
		},

		"again in other words": {
			"list today's chores", sure(`"plan":[{"skill":"farm/list_chores","task":"list today's chores"},{"skill":"farm/list_chores","task":"Fetch all chores"}]`), "list_chores",
		},
		"a guess beside the answer": {
			"list today's chores", sure(`"ratings":{"farm/list_chores":1,"sky/forecast_lite":0.3},"plan":["farm/list_chores","sky/forecast_lite"]`), "list_chores",
		},
		"planned, unselected": {"list today's chores", sure(`"ratings":{"farm/list_chores":1},"selected_skills":[],"plan":["farm/list_chores"]`), "list_chores"},

		"nothing fits":             {"post a joke", modeltest.Plan(), ""},
		"nothing fits, yet a plan": {"post a joke", sure(`"selected_skills":[],"plan":["farm/post_letter"]`), ""},
		"nothing to ask":           {"post a joke", sure(`"plan":[],"need_clarification":true`), ""},
		"the model asks":           {rain, sure(`"plan":[],"need_clarification":true,"question":"Which?"`), "?"},

		"the cheaper way":  {rain, sure(bothSkies + `"plan":["sky/forecast_deep"]`), "forecast_lite"},
		"the better rated": {rain, sure(`"ratings":{"sky/forecast_deep":0.9,"sky/forecast_lite":0.7},"plan":["sky/forecast_deep"]`), "forecast_deep"},
		"asked for depth":  {"give the rain forecast thoroughly", sure(bothSkies + `"plan":["sky/forecast_deep"]`), "forecast_deep"},
		"cheaper, but another job": {
			"draw a chart of the chores", sure(`"ratings":{"farm/draw_chart":0.9,"farm/list_chores":0.9},"plan":["farm/draw_chart"]`), "draw_chart",
		},

		"a negation kept":     {"list the chores but don't post it", modeltest.Plan("farm/list_chores"), "list_chores"},
		"a negation ignored":  {"list the chores but don't post it", modeltest.Plan("farm/list_chores", "farm/post_letter"), "?"},
		"a condition on read": {"list the chores if there are any", modeltest.Plan("farm/list_chores"), "list_chores"},
	} {
		t.Run(name, func(t *testing.T) { newRig(t, farmPack, c.reply).wantPlan(decide.Task{Text: c.text}, c.want) })
	}
}

func TestModelPriorityBeatsCost(t *testing.T) {
	pack := strings.Replace(farmPack, "cost_level: heavy", "cost_level: heavy, priority: 5", 1)
	newRig(t, pack, sure(`"ratings":{"sky/forecast_deep":0.9,"sky/forecast_lite":0.9},"plan":["sky/forecast_lite"]`)).
		wantPlan(decide.Task{Text: "what is the rain forecast"}, "forecast_deep")
}

func TestModelLowConfidenceAsksOnce(t *testing.T) {
	unsure := modeltest.Say(`{"confidence":0.5,"ratings":{"sky/forecast_deep":0.7,"sky/forecast_lite":0.7},"plan":["sky/forecast_deep"]}`)
	r := newRig(t, farmPack, unsure, unsure)
	task := decide.Task{Text: "what is the rain forecast"}
	asked := r.wantPlan(task, "?")
	if want := []string{"sky/forecast_lite", "sky/forecast_deep"}; !slices.Equal(asked.Options, want) || !strings.Contains(asked.Question, "2) "+want[1]) {
		t.Errorf("asked %q with %v", asked.Question, asked.Options)
	}
	if first := asked.Candidates[0]; first.Rating == nil || *first.Rating != 0.7 {
		t.Errorf("the first candidate is %+v", first)
	}

	task.Answers = []decide.Exchange{{Prompt: asked.Question, Options: asked.Options, Answer: "2"}}
	r.wantPlan(task, "forecast_deep")
	if !strings.Contains(r.lastPrompt(), `"answer":"2"`) {
		t.Errorf("the answer is not in %s", r.lastPrompt())
	}
}

func TestModelGuessDoesNotRun(t *testing.T) {
	// The search finds the planned skill unlikely.
	for _, c := range []struct {
		rating, rivalRating, rivalScore float64
		want                            string
	}{{0.9, 0.2, 0.01, "list_chores"}, {0.9, 0.9, 0.5, "?"}, {0.3, 0.2, 0.5, "?"}, {0.9, 0.9, 0.01, ""}} {
		r := newRig(t, farmPack, sure(fmt.Sprintf(`"ratings":{"farm/list_chores":%g,"farm/read_harvest":%g},"plan":["farm/list_chores"]`, c.rating, c.rivalRating)))
		r.wantPlan(decide.Task{Text: "harvest chores", Search: func(ctx context.Context, text string) (prefilter.Found, error) {
			found, err := r.search(ctx, text)
			for i, hit := range found.Shortlist {
				found.Shortlist[i].Scores.Score = 0.01
				if hit.Skill.ID == "farm/read_harvest" {
					found.Shortlist[i].Scores.Score = c.rivalScore
				}
			}
			return found, err
		}}, c.want)
	}
}

func TestModelLeavesNoPartOutQuietly(t *testing.T) {
	half := modeltest.Plan("farm/list_chores")
	r := newRig(t, farmPack, half, modeltest.Plan("farm/list_chores", "farm/read_harvest"), half, half, half)
	task := decide.Task{Text: "list today's chores and read the harvest weights"}
	r.wantPlan(task, "list_chores read_harvest<p1")
	asked := r.wantPlan(task, "?")
	if !slices.Contains(asked.Options, "farm/read_harvest") {
		t.Errorf("asked %q", asked.Question)
	}
	task.Answers = []decide.Exchange{{Prompt: asked.Question, Options: asked.Options, Answer: "yes"}}
	r.wantPlan(task, "list_chores")
}

func TestModelConditionOnASideEffectNeedsAYes(t *testing.T) {
	for answer, want := range map[string]string{"yes": "read_harvest post_letter<p1", "no": ""} {
		plan := modeltest.Plan("farm/read_harvest", "farm/post_letter")
		r := newRig(t, farmPack, plan, plan)
		task := decide.Task{Text: "read the harvest and post a letter only if it is over 100"}
		asked := r.wantPlan(task, "?")
		task.Answers = []decide.Exchange{{Prompt: asked.Question, Answer: answer}}
		if choice := r.wantPlan(task, want); choice.Tokens.Prompt != modeltest.PromptTokens {
			t.Errorf("%s: the tokens are %+v", answer, choice.Tokens)
		}
	}
}

func TestModelPlansAgainWithoutRepeating(t *testing.T) {
	r := newRig(t, farmPack, modeltest.Plan("farm/post_letter", "sky/forecast_deep"),
		sure(`"ratings":{"sky/forecast_deep":0.9,"sky/forecast_lite":0.9},"plan":["sky/forecast_deep"]`))
	r.wantPlan(decide.Task{Text: "post a letter, then give the rain forecast", Earlier: []decide.Step{
		{ID: "s1", Skill: r.skills["farm/post_letter"], Status: bus.StepSucceeded, Result: skills.Result{Summary: "Posted.", Output: []byte(`"private"`)}},
		{ID: "s2", Skill: r.skills["sky/forecast_lite"], Status: bus.StepFailed, Cause: "the mast is down"},
	}}, "forecast_deep")
	if shown := r.lastPrompt(); !strings.Contains(shown, "the mast is down") || !strings.Contains(shown, "must not run again") || strings.Contains(shown, "private") {
		t.Errorf("the model saw %s", shown)
	}
}

func TestModelSeesOnlyTheShortlist(t *testing.T) {
	r := newRig(t, farmPack, modeltest.Plan("farm/post_letter"), modeltest.Plan())
	only := func(allowed func(*skills.Skill) bool) decide.Task {
		return decide.Task{Text: "list the chores and post it", Inputs: skills.Args{"token": []byte(`"private"`)}, Search: func(ctx context.Context, text string) (prefilter.Found, error) {
			return r.filter.Search(ctx, text, allowed)
		}}
	}
	r.wantPlan(only(func(s *skills.Skill) bool { return s.ID != "farm/post_letter" }), "")
	if body := string(r.Requests()[0].Body); strings.Contains(body, "post_letter") || strings.Contains(body, "private") {
		t.Errorf("the model was sent %s", body)
	}
	r.wantPlan(only(func(*skills.Skill) bool { return false }), "") // and makes no call
}

func TestModelCandidatesStaySmall(t *testing.T) {
	for _, middle := range []string{"It goes on about many other things at some length. ", "它还会详细说明许多其他的事情。"} {
		pack, clauses := "skills:\n", []string{}
		for i := range 300 {
			thing := fmt.Sprintf("thing%c%c", 'a'+i/26, 'a'+i%26)
			pack += fmt.Sprintf("- {id: big/count_%s, description: Counts each %[1]s. %sNot for weighing.}\n", thing, strings.Repeat(middle, 20))
			clauses = append(clauses, "count the "+thing)
		}
		r := newRig(t, pack, modeltest.Plan(), modeltest.Plan())
		for _, n := range []int{1, 8} {
			r.wantPlan(decide.Task{Text: strings.Join(clauses[:n], ", then ")}, "")
			_, list, _ := strings.Cut(r.lastPrompt(), "Skills:\n")
			list, _, _ = strings.Cut(list, "\n\n")
			// Common tokenizers take four bytes or more to a token of such text.
			if len(list) > 4*600 || strings.Count(list, "Counts each") < n || n == 1 && !strings.Contains(list, "Not for weighing.") {
				t.Errorf("%d clauses take %d bytes:\n%s", n, len(list), list)
			}
			for _, clause := range clauses[:n] {
				if !strings.Contains(list, strings.TrimPrefix(clause, "count the ")) {
					t.Errorf("nothing is listed for %q", clause)
				}
			}
		}
	}
}
