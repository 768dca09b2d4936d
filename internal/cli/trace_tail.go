package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/timeline"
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
			entry, err := timeline.Of(r)
			if err != nil {
				entry.Text = "unreadable: " + err.Error()
			}
			t.printf("%s %s #%d %s", r.Time.Local().Format("2006-01-02 15:04:05.000"), skills.Shorten(r.Run, 80), r.Position, skills.Shorten(timeline.Line(entry), 400))
			return nil
		})
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
}
