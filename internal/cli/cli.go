// Package cli is the command line of the three programs. It reaches a bus only
// through bus.Client.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/skillbus/skillbus/bus"
)

// exitStatus ends a command that has said all there is to say.
type exitStatus int

const (
	exitFailed  exitStatus = 1
	exitUsage   exitStatus = 2
	exitWaiting exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// usageError is a command line that cannot be meant.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Skillbus runs the skillbus command, and returns its exit status.
func Skillbus(args []string) int {
	var commands struct {
		versionFlag
		Run    runCmd    `cmd:"" help:"Run one request, with the whole bus in this process."`
		Serve  serveCmd  `cmd:"" help:"Serve a broker, a router and workers."`
		Ask    askCmd    `cmd:"" help:"Send a request in plain words to a bus."`
		Call   callCmd   `cmd:"" help:"Call one skill by its id."`
		Runs   runsCmd   `cmd:"" help:"Look at runs, and approve, answer or stop them."`
		Skills skillsCmd `cmd:"" help:"Look at the skills on a bus."`
		Trace  traceCmd  `cmd:"" help:"Read the record of decisions."`
		Eval   evalCmd   `cmd:"" help:"Measure routing: dry runs against expectations."`

		Chat    chatCmd    `cmd:"" help:"Hold a conversation with a bus."`
		MCP     mcpCmd     `cmd:"" name:"mcp" help:"Serve a bus to an MCP client, on standard input and output."`
		Gateway gatewayCmd `cmd:"" help:"Serve HTTP, MCP and the console for a bus on an external NATS server."`

		NATSConfig natsConfigCmd `cmd:"" name:"nats-config" help:"Write a NATS server's config, with a user of least privilege for each role."`
		Doctor     doctorCmd     `cmd:"" help:"Say what is wrong with a bus, and how to fix it."`
		Bench      benchCmd      `cmd:"" help:"Measure how many runs a second a bus takes, and how long each lasts."`
	}
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(len(args), 1):], "--help")
	}
	return execute("skillbus", "Routes requests in plain words to skills, asks before any side effect, and records why.", &commands, args)
}

// Router runs the router service, and returns its exit status.
func Router(args []string) int {
	return execute("router", "Routes the requests of a bus on an external NATS server. Run any number.", &routerCmd{}, args)
}

// Worker runs the worker service, and returns its exit status.
func Worker(args []string) int {
	return execute("skillworker", "Runs skills for a bus on an external NATS server. Run any number.", &workerCmd{}, args)
}

type versionFlag struct {
	Version kong.VersionFlag `help:"Print the version."`
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(devel)"
}

func execute[T any](name, description string, grammar *T, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	t := newTerminal()
	parsed, err := kong.Must(grammar, kong.Name(name), kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(t),
		kong.Vars{"version": version()},
	).Parse(args)
	if err != nil {
		t.warnf("%s: %v; see --help", name, err)
		return int(exitUsage)
	}
	if err = parsed.Run(); err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if refusal, ok := errors.AsType[*bus.Error](err); ok && t.json {
		printJSON(t, map[string]*bus.Error{"error": refusal})
	}
	t.warnf("%s: %v", name, err)
	if _, ok := errors.AsType[usageError](err); ok {
		return int(exitUsage)
	}
	return int(exitFailed)
}
