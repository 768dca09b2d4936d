// Package doctor looks at a bus and at what it depends on, and says what is wrong
// and how to mend it. It changes nothing, and what it cannot see it does not pass.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skillbus/skillbus/internal/app"
)

// Status is the verdict of one check.
type Status string

// Only Failed means that something is wrong now. Unknown is no pass.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Unknown Status = "unknown"
)

// Finding is what one check found.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Fix says what to do, or for Unknown, how to find out.
	Fix string `json:"fix,omitempty"`
}

func found(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func (f Finding) of(check string) Finding {
	f.Check = check
	return f
}

// Options say what to look at.
type Options struct {
	Config app.Config
	// ConfigError is why the config file could not be read.
	ConfigError error
	// Monitors are the URLs of the servers' monitoring ports, and System is a context
	// in the system account. Either shows the sync mode.
	Monitors []string
	System   string
	// Timeout bounds each wait. The checks run side by side.
	Timeout time.Duration
}

type check struct {
	name string
	run  func(context.Context) Finding
}

func (o *Options) all(ctx context.Context, checks ...check) []Finding {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	findings := make([]Finding, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() { findings[i] = c.run(ctx).of(c.name) })
	}
	running.Wait()
	return findings
}

// Examine runs every check that it can.
func Examine(ctx context.Context, o Options) []Finding {
	onBus := make(chan []Finding, 1)
	go func() { onBus <- o.examineBus(ctx) }()
	local := o.all(ctx, check{"config", o.config}, check{"model", o.model}, check{"encoder", o.encoder}, check{"qdrant", o.qdrant})
	return slices.Concat(local[:1], <-onBus, local[1:])
}

// some lists the first few of many.
func some(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
