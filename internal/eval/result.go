package eval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
)

// Result is what became of one case. It holds all that the measures need, so
// that they can be taken again from a saved report.
type Result struct {
	ID       string   `json:"id"`
	Text     string   `json:"text"`
	Language string   `json:"language"`
	Expect   []string `json:"expect"`

	Outcome Outcome `json:"outcome"`
	// Selected are the planned skills in order. There are none unless the
	// outcome is Planned.
	Selected []string `json:"selected"`
	// Candidates are the prefilter's, best first.
	Candidates []string `json:"candidates"`
	// Correct says that Selected is what the case expects, and that the run did not fail.
	Correct    bool    `json:"correct"`
	Confidence float64 `json:"confidence"`
	// Message is the question, or the cause of a failure.
	Message string `json:"message,omitempty"`

	// Asks names, by skill, the arguments that a real run would ask for.
	Asks      map[string][]string `json:"asks,omitempty"`
	Arguments []Argument          `json:"arguments,omitempty"`
	Gaps      []Gap               `json:"missing,omitempty"`
	Execution Execution           `json:"execution,omitzero"`

	Decider      string     `json:"decider"`
	Notes        []string   `json:"notes,omitempty"`
	Tokens       bus.Tokens `json:"tokens"`
	Milliseconds float64    `json:"ms"`
}

// Outcome is how a dry run came to rest.
type Outcome string

// A plan may still lack arguments. Asked is a question about which skills to run.
const (
	Planned Outcome = "planned"
	Asked   Outcome = "asked"
	NoMatch Outcome = "no_match"
	Failed  Outcome = "failed"
)

func judge(c *Case, run *bus.Run, all catalog) Result {
	decision := cmp.Or(run.Decision, &bus.Decision{})
	r := Result{
		ID: c.ID, Text: c.Text, Language: c.Language, Expect: c.Expect, Selected: []string{}, Candidates: []string{},
		Confidence: run.Confidence, Decider: strings.TrimSpace(run.Decider + " " + decision.Model),
		Notes: decision.Notes, Tokens: decision.Tokens,
	}
	for _, candidate := range decision.Candidates {
		r.Candidates = append(r.Candidates, candidate.Skill)
	}
	switch run.Status {
	case bus.Succeeded:
		r.Outcome, r.Asks = Planned, map[string][]string{}
		for _, step := range run.Planned() {
			if r.Selected = append(r.Selected, step.Skill); len(step.Missing) > 0 {
				r.Asks[step.Skill] = append(r.Asks[step.Skill], step.Missing...)
			}
		}
		r.Arguments, r.Gaps = judgeArguments(c, run.Planned(), all), judgeGaps(c, run.Planned())
	case bus.NeedsInput:
		r.Outcome, r.Message = Asked, run.Summary
	case bus.NoMatch:
		r.Outcome = NoMatch
	default:
		r.Outcome, r.Message = Failed, run.Summary
	}
	r.Correct = r.Outcome != Failed && same(r.Selected, c.Expect, c.Ordered)
	return r
}

func same(selected, expect []string, ordered bool) bool {
	if !ordered {
		selected, expect = slices.Sorted(slices.Values(selected)), slices.Sorted(slices.Values(expect))
	}
	return slices.Equal(selected, expect)
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// without lists, once each, the items of a that b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(distinct(a), func(item string) bool { return slices.Contains(b, item) })
}

func (r *Result) kind() string {
	return [...]string{"no_skill", "one_skill", "multi_step"}[min(len(r.Expect), 2)]
}

// recall is the share of the expected skills among the first k candidates.
func (r *Result) recall(k int) float64 {
	absent := without(r.Expect, r.Candidates[:min(k, len(r.Candidates))])
	return 1 - float64(len(absent))/float64(len(distinct(r.Expect)))
}
