package replay

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/eval"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// Golden is the case that a run makes, if it makes one. It does if it is a text that
// stood alone and whose first decision held: no skill fits, or a plan succeeded.
func Golden(frames []Frame) (eval.Case, bool) {
	last := frames[len(frames)-1].State
	decisions := slices.DeleteFunc(slices.Clone(frames), func(f Frame) bool { return f.Input.Decided == nil })
	if len(decisions) == 0 || last.Ended != bus.Succeeded && last.Ended != bus.NoMatch {
		return eval.Case{}, false
	}
	first, req := decisions[0], last.Requested.Request
	if first.Input.Decided.Question != "" || len(first.Input.Decided.Turns) > 0 {
		return eval.Case{}, false
	}
	c := eval.Case{ID: last.Key.Caller + "/" + last.Key.Run, Text: req.Text, Inputs: req.Inputs, Expect: []string{}}
	var steps []*machine.Step
	for _, planned := range first.State.Chain() {
		st := last.Step(planned.ID)
		if st.Weak || st.Phase != machine.Succeeded && st.Phase != machine.Planned {
			return eval.Case{}, false
		}
		steps, c.Expect = append(steps, st), append(c.Expect, st.Pin.Skill)
		c.Ordered = c.Ordered || len(st.After) > 0
	}
	c.Args, c.Missing = map[string]map[string][]json.RawMessage{}, map[string]skills.Strings{}
	for i, st := range steps {
		if id := st.Pin.Skill; slices.Index(c.Expect, id) == i && !slices.Contains(c.Expect[i+1:], id) {
			expectArguments(&c, frames, st)
		}
	}
	return c, true
}

// expectArguments expects the values that the text itself gave. Others, such as a date
// that it gave as "tomorrow" or a value from an earlier result, would not come again.
func expectArguments(c *eval.Case, frames []Frame, st *machine.Step) {
	at := slices.IndexFunc(frames, func(f Frame) bool { return f.Input.Filled != nil && f.Input.Filled.For.Step == st.ID })
	if at < 0 {
		return
	}
	read, stated := frames[at].State, map[string][]json.RawMessage{}
	for name, value := range read.Step(st.ID).Args {
		param, _ := st.Skill.Input.Param(name)
		kind, text := jsonx.Kind(value), strings.ToLower(jsonx.Text(value))
		if (kind == "string" || kind == "number") && text != "" && (len(param.Enum) > 0 && len(st.After) == 0 || strings.Contains(strings.ToLower(c.Text), text)) {
			stated[name] = []json.RawMessage{value}
		}
	}
	if len(stated) > 0 {
		c.Args[st.Pin.Skill] = stated
	}
	for _, w := range read.OpenWaits() {
		if w.Step == st.ID && w.Kind == bus.Question {
			c.Missing[st.Pin.Skill] = w.Missing
		}
	}
}
