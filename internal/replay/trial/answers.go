package trial

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// answers holds what the decider has said, so that identical requests are decided once.
type answers struct {
	choices  *otter.Cache[question, answer[decide.Choice]]
	fillings *otter.Cache[question, answer[decide.Filling]]
	verdicts *otter.Cache[question, answer[decide.Verdict]]
}

type question [sha256.Size]byte

type answer[T any] struct {
	value   T
	refusal error
}

func newAnswers() *answers {
	return &answers{newCache[decide.Choice](), newCache[decide.Filling](), newCache[decide.Verdict]()}
}

func newCache[T any]() *otter.Cache[question, answer[T]] {
	return otter.Must(&otter.Options[question, answer[T]]{
		MaximumWeight: 16 << 20,
		Weigher:       func(_ question, a answer[T]) uint32 { return uint32(256 + len(jsonx.Must(a.value))) },
	})
}

// once keeps an answer or a refusal, but not an outage.
func once[T, Q any](ctx context.Context, cache *otter.Cache[question, answer[T]], asked Q, ask func() (T, error)) (T, error) {
	a, err := cache.Get(ctx, sha256.Sum256(jsonx.Must(asked)), otter.LoaderFunc[question, answer[T]](func(context.Context, question) (answer[T], error) {
		value, err := ask()
		if _, refused := errors.AsType[*bus.Error](err); refused {
			return answer[T]{value, err}, nil
		}
		return answer[T]{value: value}, err
	}))
	return a.value, errors.Join(err, a.refusal)
}

// remembering is one run's decider.
type remembering struct {
	decide.Decider
	*answers
	// sight stands for the skills that the run's caller may use.
	sight string
	// recorded is the input that is being made anew.
	recorded machine.Input
}

func (r *remembering) Select(ctx context.Context, task decide.Task) (decide.Choice, error) {
	type turn struct {
		Turn  decide.Turn
		Steps []stepKey
	}
	asked := struct {
		Sight, Text, Day string
		Inputs           skills.Args
		Answers          []decide.Exchange
		Turns            []turn
		Earlier          []stepKey
		Again            bool
	}{Sight: r.sight, Text: task.Text, Inputs: task.Inputs, Answers: task.Answers, Earlier: stepKeys(task.Earlier), Again: task.Again}
	for _, t := range task.Turns {
		steps := stepKeys(t.Steps)
		t.Steps = nil
		// Only a follow-up is read for dates while it is planned.
		asked.Turns, asked.Day = append(asked.Turns, turn{t, steps}), task.Now.Format(dayLayout)
	}
	return once(ctx, r.choices, asked, func() (decide.Choice, error) { return r.Decider.Select(ctx, task) })
}

func (r *remembering) Fill(ctx context.Context, form decide.Form) (decide.Filling, error) {
	asked := keyOf(form)
	// "In ten minutes" depends on the clock. Two requests of one day that got the same arguments did not.
	if f := r.recorded.Filled; f != nil {
		asked.When, asked.Recorded = form.Now.Format(dayLayout), f.Args
	}
	return once(ctx, r.fillings, asked, func() (decide.Filling, error) { return r.Decider.Fill(ctx, form) })
}

func (r *remembering) Check(ctx context.Context, form decide.Form) (decide.Verdict, error) {
	asked := keyOf(form)
	asked.When = form.Now.Format(dayLayout)
	return once(ctx, r.verdicts, asked, func() (decide.Verdict, error) { return r.Decider.Check(ctx, form) })
}

const dayLayout = "2006-01-02Z07:00"

// stepKey and formKey have a digest in the place of each skill.
type stepKey struct {
	Step  decide.Step
	Skill string
}

func stepKeys(steps []decide.Step) (keys []stepKey) {
	for _, step := range steps {
		digest := step.Skill.Digest()
		step.Skill = nil
		keys = append(keys, stepKey{step, digest})
	}
	return keys
}

type formKey struct {
	Form              decide.Form
	Skill, When, Zone string
	Upstream          []stepKey
	Recorded          skills.Args
}

func keyOf(form decide.Form) formKey {
	key := formKey{Skill: form.Skill.Digest(), When: form.Now.Format(time.RFC3339), Zone: form.Now.Location().String(), Upstream: stepKeys(form.Upstream)}
	form.Skill, form.Now, form.Upstream = nil, time.Time{}, nil
	key.Form = form
	return key
}
