package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/app"
	"github.com/skillbus/skillbus/internal/encoder"
	"github.com/skillbus/skillbus/internal/lint"
	"github.com/skillbus/skillbus/router/prefilter"
)

type lintCmd struct {
	Paths   []string    `arg:"" name:"path" help:"A manifest, a folder of them, or builtin:office."`
	With    []string    `help:"Another pack on the same bus, which is not itself checked; may be repeated." placeholder:"PATH" sep:"none"`
	Strict  bool        `help:"Fail on warnings too."`
	Ignore  []lint.Rule `help:"Rules to leave out." placeholder:"RULE"`
	Encoder string      `help:"default, none for keywords only, or a model's folder ($$SKILLBUS_ENCODER)." placeholder:"NAME"`
	JSON    bool        `help:"Print JSON."`
	configFlags
}

// Validate is called by kong.
func (c *lintCmd) Validate() error {
	for _, rule := range c.Ignore {
		if rule == lint.Load || !slices.Contains(lint.Rules(), rule) {
			return fmt.Errorf("--ignore takes some of %v, and not %q", lint.Rules()[1:], rule)
		}
	}
	return nil
}

func (c *lintCmd) Run(ctx context.Context, t *terminal) error {
	cfg, err := c.load()
	if err != nil {
		return err
	}
	in := lint.Input{Ignore: c.Ignore}
	in.Skills, in.Problems = app.LoadPacks(c.Paths)
	var problems []error
	in.Others, problems = app.LoadPacks(c.With)
	for _, problem := range problems {
		t.warnf("warning: skipped: %v", problem)
	}
	source := &lintEncoder{name: cmp.Or(c.Encoder, cfg.Encoder, "default"), terminal: t}
	defer source.close()
	if !strings.EqualFold(source.name, "none") {
		in.Search.Open = source.open
	}
	t.status(fmt.Sprintf("… checking %d skills", len(in.Skills)))
	report, err := lint.Check(ctx, in)
	if err = cmp.Or(err, source.err); err != nil {
		return err
	}
	if t.json = c.JSON; t.json {
		printJSON(t, report)
	}
	for _, f := range report.Findings {
		t.printf("%s: %s: %s [%s]\n    %s", f.Place(), f.Severity, strings.TrimPrefix(f.Skill+": "+f.Message, ": "), f.Rule, f.Fix)
	}
	for _, note := range report.Notes {
		t.warnf("warning: overlaps were %s", note)
	}
	t.printf("%s: %s, %s", counted(report.Skills, "skill"), counted(report.Errors, "error"), counted(report.Warnings, "warning"))
	if report.Errors > 0 || c.Strict && report.Warnings > 0 {
		return exitFailed
	}
	return nil
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// lintEncoder opens the routers' encoder and vector cache, with no bus.
type lintEncoder struct {
	*terminal
	name  string
	model *encoder.Model
	cache *encoder.Cache
	// err is why a folder that the user named did not open, which is not to be done without.
	err error
}

func (e *lintEncoder) open(ctx context.Context) (_ prefilter.Encoder, _ prefilter.VectorCache, err error) {
	dir := e.name
	if strings.EqualFold(dir, "default") {
		if dir, err = encoder.Fetch(ctx, e.download()); err != nil {
			return nil, nil, errors.New("the encoder could not be downloaded") // the cause may hold a mirror's password
		}
	}
	if e.model, err = encoder.Open(dir); err != nil {
		e.err = fmt.Errorf("encoder: %w", err)
		return nil, nil, e.err
	}
	if base, err := os.UserCacheDir(); err == nil {
		if e.cache, err = encoder.OpenCache(filepath.Join(base, "skillbus"), e.model.ID()); err == nil {
			return e.model, e.cache, nil
		}
	}
	return e.model, nil, nil
}

// close has nothing to report: the findings stand, and the cache only saves time.
func (e *lintEncoder) close() {
	if e.cache != nil {
		_ = e.cache.Close()
	}
	if e.model != nil {
		_ = e.model.Close()
	}
}
