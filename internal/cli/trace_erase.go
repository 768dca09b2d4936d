package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/skillbus/skillbus/bus"
)

type eraseCmd struct {
	Reason string `help:"Kept for ever in the record of the removal, such as a ticket's number." placeholder:"TEXT"`
	DryRun bool   `help:"Only count the runs."`
	Yes    bool   `short:"y" help:"Do not ask first."`
	clientFlags
}

// Help is called by kong.
func (*eraseCmd) Help() string {
	return "--user is whom to erase, and on a bus with several callers --caller is whose user that is. Where there are logins, it takes the admin's."
}

func (c *eraseCmd) Run(ctx context.Context, t *terminal) error {
	switch {
	case c.User == "":
		return usagef("name the person with --user")
	case !c.Yes && !c.DryRun && !t.interactive:
		return usagef("erasing cannot be undone; add --yes to go ahead, or --dry-run to count the runs")
	}
	return c.with(ctx, t, toRead, func(l *link) error {
		ask := bus.Erasure{Caller: l.cfg.Caller, User: c.User, Reason: c.Reason, DryRun: c.DryRun || !c.Yes}
		erased, err := l.Erase(ctx, ask)
		if err == nil && ask.DryRun && !c.DryRun && erased.Runs > 0 {
			answer, _ := t.readLine(ctx, fmt.Sprintf("Erase %s of %q for good? [y/N] ", counted(erased.Runs, "run"), c.User))
			if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
				t.warnf("Nothing was erased.")
				return exitFailed
			}
			ask.DryRun = false
			erased, err = l.Erase(ctx, ask)
		}
		if err != nil {
			return err
		}
		return c.report(t, erased)
	})
}

func (c *eraseCmd) report(t *terminal, erased *bus.Erased) error {
	if t.json {
		printJSON(t, erased)
	}
	did, left := "Erased", "Left"
	if c.DryRun {
		did, left = "Would erase", "Would leave"
	}
	t.printf("%s %s, of the user %q of the caller %s.", did, runsAndRecords(erased.Runs, erased.Records, 0), c.User, erased.Caller)
	if erased.Runs+erased.Left == 0 {
		t.warnf("note: that user has no runs there; the name must match exactly, and --caller names another caller")
	}
	for _, run := range erased.LeftRuns {
		t.printf("%s %q: %s.", left, run.ID, run.Why)
	}
	if more := erased.Left - len(erased.LeftRuns); more > 0 {
		t.printf("%s %d more.", left, more)
	}
	if erased.Left > 0 && !c.DryRun {
		return exitFailed
	}
	return nil
}
