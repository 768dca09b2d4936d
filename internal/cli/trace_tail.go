package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
)

type tailCmd struct {
	ID       string `name:"run" help:"Only this run, from its first record." placeholder:"ID"`
	All      bool   `help:"Start from the first record, not from now."`
	NoFollow bool   `help:"Print the stored records and stop."`
	clientFlags
}

func (c *tailCmd) Run(ctx context.Context, t *terminal) error {
	return c.with(ctx, t, toRead, func(l *link) error {
		once := c.NoFollow || l.own
		err := l.Tail(ctx, bus.TailOptions{Run: c.ID, All: c.All || once, Once: once}, func(r *tracing.Record) error {
			if t.json {
				// Byte for byte, since the signature covers the body as it is written.
				_, err := fmt.Fprintf(os.Stdout, "%s\n", jsonx.Must(r))
				return err
			}
			t.printf("%s %s #%d %s", r.Time.Local().Format("2006-01-02 15:04:05.000"), skills.Shorten(r.Run, 80), r.Position, describe(r))
			return nil
		})
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
}

// describe puts a record on one line: what happened, then what followed from it.
func describe(r *tracing.Record) string {
	var t machine.Transition
	if err := json.Unmarshal(r.Body, &t); err != nil {
		return "unreadable: " + err.Error()
	}
	var followed []string
	for _, e := range t.Events {
		for _, st := range slices.Concat(e.Planned, e.Added) {
			followed = append(followed, st.ID+" is "+st.Skill)
		}
		switch {
		case e.Moved != nil && e.Moved.To != machine.Pending:
			followed = append(followed, e.Moved.Step+" "+string(e.Moved.To))
		case e.Opened != nil:
			followed = append(followed, string(e.Opened.Kind)+" "+e.Opened.ID)
		case e.Stopping != nil:
			followed = append(followed, e.Stopping.Error.Error())
		case e.Ended != "":
			followed = append(followed, "run "+string(e.Ended))
		}
	}
	return skills.Shorten(strings.TrimSuffix(happened(t.Input)+" → "+strings.Join(followed, ", "), " → "), 400)
}

func happened(in machine.Input) string {
	switch {
	case in.Requested != nil:
		req := in.Requested.Request
		return fmt.Sprintf("requested %q", skills.Shorten(cmp.Or(req.Text, req.Skill), 100))
	case in.Decided != nil:
		return "decided by the " + decidedBy(&in.Decided.Decision)
	case in.Filled != nil:
		return fmt.Sprintf("filled %s with %s", in.Filled.For.Step, skills.Shorten(string(in.Filled.Args.JSON()), 150))
	case in.Checked != nil:
		return fmt.Sprintf("cross-checked %s: %s", in.Checked.For.Step, cmp.Or(strings.Join(in.Checked.Mismatches, " "), "no mismatch"))
	case in.Joined != nil:
		return "answered the question of " + in.Joined.Run
	case in.Stalled != nil:
		return in.Stalled.Cause
	case in.Claimed != nil:
		return fmt.Sprintf("%s claimed %s", in.Claimed.Worker, in.Claimed.Step)
	case in.Called != nil:
		return fmt.Sprintf("%s called %s", in.Called.Step, in.Called.Skill)
	case in.Recalled != nil:
		return fmt.Sprintf("%s took the cached result of the run %s", in.Recalled.Step, in.Recalled.Run)
	case in.Reported != nil:
		return fmt.Sprintf("%s reported %s as %s in %.1f ms", in.Reported.Worker, in.Reported.Step, in.Reported.Outcome, in.Reported.DurationMS)
	case in.Acted != nil:
		return fmt.Sprintf("%s by %s", in.Acted.Verb, in.Acted.By)
	case in.Broke != nil:
		return in.Broke.Error()
	}
	return "time passed"
}
