// Command bench measures skillbus beside its peers, at scale, and through each
// interface. README.md gives the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

func main() {
	var commands struct {
		lab
		Compare compareCmd `cmd:"" default:"withargs" help:"Run the same plans on skillbus, bare JetStream, DBOS and Temporal."`
		Workers workersCmd `cmd:"" help:"Compare eight workers with one, on slow steps."`
		Routers routersCmd `cmd:"" help:"Compare two routers with one."`
		Stored  storedCmd  `cmd:"" help:"Compare a bus that holds many runs with an empty one."`
		Width   widthCmd   `cmd:"" help:"Time each feature at a usual size and at ten times it."`

		BareServer bareServerCmd `cmd:"" hidden:""`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	parsed := kong.Parse(&commands, kong.Name("bench"), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(&commands.lab),
		kong.Exit(func(status int) { os.Exit(min(status, 1) * 2) }))
	err := parsed.Run()
	if commands.close(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
