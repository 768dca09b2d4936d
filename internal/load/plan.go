package load

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// Namespace is where the skills are, unless another is named.
const Namespace = "bench"

// Plan is the shape of each run.
type Plan struct {
	Steps int `json:"steps"`
	// FanOut has the steps run at once. Otherwise each takes the output of the one before.
	FanOut bool `json:"fan_out"`
	// SideEffect makes the last step one that a worker must claim.
	SideEffect bool `json:"side_effect"`
	// Payload is how many bytes each step takes and gives back.
	Payload int `json:"payload_bytes"`
	// Delay is how long each step takes.
	Delay skills.Duration `json:"delay"`
}

// Request asks for one run of the plan, with the skills in a namespace.
func (p Plan) Request(namespace string) bus.Request {
	data := jsonx.Must(Letters(p.Payload))
	req := bus.Request{Confirm: p.SideEffect}
	for i := range p.Steps {
		// The number keeps a router from reusing the result of an earlier step.
		step := skills.PlanStep{Skill: readSkill(namespace), Args: skills.Args{"n": jsonx.Must(i), "data": data}}
		if p.Delay > 0 {
			step.Args["delay_ns"] = jsonx.Must(p.Delay.Std().Nanoseconds())
		}
		effect := p.SideEffect && i == p.Steps-1
		if effect {
			step.Skill = effectSkill(namespace)
		}
		switch before := "s" + strconv.Itoa(i); {
		case i == 0 || p.FanOut:
		case effect: // a request can confirm only arguments that it spells out
			step.After = []string{before}
		default:
			step.Args["data"] = skills.Ref{From: before, Path: "/data"}.JSON()
		}
		req.Plan = append(req.Plan, step)
	}
	return req
}

// Letters is text of a length, the same each time, that does not compress to nothing.
func Letters(length int) string {
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, length)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	return string(text)
}

// Ask is the Call that sends a request. Clients share the given ones evenly.
func Ask(through []*bus.Client, req bus.Request) Call {
	return func(ctx context.Context, client int) error {
		return Succeeded(through[client%len(through)].Ask(ctx, req))
	}
}

// Succeeded returns err, or else why the run did not succeed.
func Succeeded(run *bus.Run, err error) error {
	switch {
	case err != nil || run.Status == bus.Succeeded:
		return err
	case run.Error != nil:
		return run.Error
	}
	return fmt.Errorf("the run %s is %s: %s", run.ID, run.Status, cmp.Or(run.Summary, "it has no summary"))
}

// Patience is how long a bus that works may go without ending a run of the plan, at
// worst: one worker takes every client's steps in turn.
func (p Plan) Patience(clients int) time.Duration {
	return time.Minute + time.Duration(clients*p.Steps)*p.Delay.Std()
}
