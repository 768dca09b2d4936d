package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// lab holds the flags that all commands share.
type lab struct {
	Bin  string `help:"A folder with skillbus, router and nats-server. By default they are built." type:"existingdir" placeholder:"DIR"`
	Dir  string `help:"Where temporary folders go, and so which disk is measured." type:"existingdir" placeholder:"DIR"`
	Out  string `help:"Also save the results in this folder, as Markdown, JSON and any chart." type:"path" placeholder:"DIR"`
	JSON bool   `help:"Print JSON."`

	built string
}

// open readies the programs, and refuses to measure what it could not save.
func (l *lab) open(ctx context.Context, name string) error {
	if l.Out != "" {
		for _, kind := range []string{".md", ".json", ".svg"} {
			if _, err := os.Stat(filepath.Join(l.Out, name+kind)); err == nil {
				return fmt.Errorf("%s has %s already; remove it, or name another folder", l.Out, name+kind)
			}
		}
		if err := os.MkdirAll(l.Out, 0o755); err != nil {
			return err
		}
	}
	if l.Bin != "" {
		return nil
	}
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/skillbus/skillbus").Output()
	if err != nil {
		return fmt.Errorf("find the source of skillbus; run this in bench/, or give --bin: %w", err)
	}
	if l.built, err = os.MkdirTemp("", "skillbus-programs-"); err != nil {
		return err
	}
	notef("building the programs")
	build := exec.CommandContext(ctx, "go", "build", "-o", l.built, "./cmd/skillbus", "./cmd/router", "github.com/nats-io/nats-server/v2")
	build.Dir, build.Stderr, l.Bin = strings.TrimSpace(string(root)), os.Stderr, l.built
	return build.Run()
}

func (l *lab) close() {
	if l.built != "" {
		warn(os.RemoveAll(l.built))
	}
}

func (l *lab) program(name string) string { return filepath.Join(l.Bin, name) }

// publish prints a command's results, and saves them. chart may be empty.
func publish[T any](l *lab, name string, data T, page *page, chart string) error {
	files := map[string]string{".md": page.String(), ".json": string(jsonx.Must(data)) + "\n", ".svg": chart}
	if l.JSON {
		fmt.Print(files[".json"])
	} else {
		fmt.Print(files[".md"])
	}
	var errs []error
	for kind, text := range files {
		if l.Out != "" && text != "" {
			errs = append(errs, os.WriteFile(filepath.Join(l.Out, name+kind), []byte(text), 0o644))
		}
	}
	return errors.Join(errs...)
}

func notef(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func warn(err error) {
	if err != nil {
		notef("warning: %v", err)
	}
}
