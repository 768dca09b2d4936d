package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/app"
	"github.com/skillbus/skillbus/internal/broker"
)

// link is a command's way to a bus: a running one, or one in this process.
type link struct {
	*bus.Client
	*terminal
	cfg   app.Config
	flags *clientFlags
	// own says that the bus lives in this process, and so stops with it.
	own bool
}

// What a command needs of a bus that it has to start itself.
var (
	toRead  = app.Roles{Router: true, Reading: true}
	toList  = app.Roles{Router: true, Reading: true, Worker: true}
	toAct   = app.Roles{Router: true, Worker: true}
	toRoute = app.Roles{Router: true, Worker: true, Routing: true}
)

// with calls use with a link to the bus that the flags name. Without flags that
// is the configured server, else the one that serves the data folder, else the
// default server, else the data folder itself.
func (f *clientFlags) with(ctx context.Context, t *terminal, roles app.Roles, use func(*link) error) error {
	cfg, err := f.load(&f.callerFlags, &f.natsFlags)
	if err != nil {
		return err
	}
	local := f.Data != "" || len(f.Skills) > 0
	if local && (f.Server != "" || f.Context != "") {
		return usagef("--data and --skills are for a bus in a folder; leave them out with --server or --context")
	}
	if !local && (cfg.Server != "" || cfg.Context != "") {
		return f.use(ctx, t, cfg, app.Roles{}, use)
	}
	dir, err := cfg.Folder()
	if err != nil {
		return err
	}
	if cfg.Server = broker.Address(dir); cfg.Server != "" {
		cfg.NATS.NoContext = true // a context is for some other server
		if len(f.Skills) > 0 {
			t.warnf("warning: `skillbus serve` has %s open, so its skills are used and not those of --skills", dir)
		}
		return f.use(ctx, t, cfg, app.Roles{}, use)
	}
	if !local && cfg.Data == "" {
		if err := f.use(ctx, t, cfg, app.Roles{}, use); !errors.Is(err, app.ErrNoBroker) {
			return err
		}
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && f.Data != "" && !roles.Worker {
		return fmt.Errorf("there is no data folder %s", dir)
	}
	if file := recall(dir, configFile); cfg.File == "" && len(file) > 0 {
		// Its approvers, its model and its signing key hold for the folder's runs.
		remembered := *f
		remembered.Config = file[0]
		if cfg, err = remembered.load(&f.callerFlags, &f.natsFlags); err != nil {
			return fmt.Errorf("%s last ran with a config that cannot be used now, so name one with --config: %w", dir, err)
		}
		cfg.Data, cfg.Server, cfg.Skills = dir, "", f.Skills
	}
	if len(cfg.Skills) == 0 {
		cfg.Skills = recall(dir, packsFile)
	}
	roles.Broker = true
	return f.use(ctx, t, cfg, roles, use)
}

func (f *clientFlags) use(ctx context.Context, t *terminal, cfg app.Config, roles app.Roles, use func(*link) error) error {
	t.json = f.JSON
	roles.Log, roles.Progress = slog.New(warnings{t}), t.download()
	a, err := app.Start(ctx, cfg, roles)
	if err != nil {
		return err
	}
	l := &link{terminal: t, cfg: cfg, flags: f, own: roles.Broker}
	if l.Client, err = bus.New(a.Conn, &bus.Options{Prefix: cfg.Prefix, Caller: cfg.Caller}); err != nil {
		err = usageError{err}
	} else if l.own && roles.Worker && !roles.Reading {
		err = rememberSetup(cfg)
	}
	if err == nil {
		err = use(l)
	}
	if closing := a.Close(); closing != nil {
		t.warnf("warning: %v", closing)
	}
	return err
}

// These files in a data folder list, one to a line, the paths that it last ran with.
const (
	packsFile  = "packs"
	configFile = "config-path"
)

func rememberSetup(cfg app.Config) error {
	dir, err := cfg.Folder()
	if err != nil {
		return err
	}
	return errors.Join(remember(dir, packsFile, cfg.Skills...), remember(dir, configFile, cfg.File))
}

func remember(dir, name string, paths ...string) error {
	var lines strings.Builder
	for _, path := range paths {
		if path != "" {
			lines.WriteString(absolute(path) + "\n")
		}
	}
	return os.WriteFile(filepath.Join(dir, name), []byte(lines.String()), 0o600)
}

func recall(dir, name string) []string {
	lines, _ := os.ReadFile(filepath.Join(dir, name)) // none means the examples, or no config
	return strings.FieldsFunc(string(lines), func(r rune) bool { return r == '\n' })
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != app.Examples {
		return abs
	}
	return path
}

func (l *link) caller() string { return cmp.Or(l.cfg.Caller, l.Caller()) }
