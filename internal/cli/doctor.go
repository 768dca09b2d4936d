package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/skillbus/skillbus/internal/doctor"
)

type doctorCmd struct {
	configFlags
	packFlags
	routingFlags
	natsFlags
	Caller  string        `help:"Look only at this caller's skills ($$SKILLBUS_CALLER)." placeholder:"NAME" group:"Bus"`
	System  string        `help:"A context in the system account, to read the servers' sync mode." placeholder:"NAME"`
	Monitor []string      `help:"A server's monitoring port, for the same; may be repeated." placeholder:"URL"`
	Timeout time.Duration `help:"How long to wait for any part." default:"10s"`
	JSON    bool          `help:"Print JSON."`
}

func (c *doctorCmd) Run(ctx context.Context, t *terminal) error {
	if t.json = c.JSON; c.Timeout <= 0 {
		return usagef("--timeout must be above zero")
	}
	groups := []override{&c.packFlags, &c.routingFlags, &c.natsFlags}
	cfg, faulty := c.load(groups...)
	if faulty != nil {
		cfg, _ = (&configFlags{Prefix: c.Prefix}).load(groups...) // with no file it cannot fail
	}
	cfg.Caller = cmp.Or(c.Caller, cfg.Caller)
	findings := doctor.Examine(ctx, doctor.Options{Config: cfg, ConfigError: faulty, Monitors: c.Monitor, System: c.System, Timeout: c.Timeout})
	failed := slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Failed })
	if c.JSON {
		printJSON(t, struct {
			OK       bool             `json:"ok"`
			Findings []doctor.Finding `json:"findings"`
		}{!failed, findings})
	}
	var rows [][]string
	for _, f := range findings {
		if rows = append(rows, []string{string(f.Status), f.Check, strings.ReplaceAll(f.Message, "\n", "; ")}); f.Fix != "" {
			rows = append(rows, []string{"", "", "→ " + f.Fix})
		}
	}
	if t.table(rows); failed {
		return exitFailed
	}
	return nil
}
