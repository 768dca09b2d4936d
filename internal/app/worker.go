package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/skillbus/skillbus/examples/office"
	"github.com/skillbus/skillbus/internal/executor"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

func (c *Config) hasExamples() bool { return len(c.Skills) == 0 || slices.Contains(c.Skills, Examples) }

// loadSkills logs each faulty manifest, and fails only if no skill is left.
func (a *App) loadSkills() error {
	var problems []error
	if a.packs, problems = skills.Load(onDisk(a.cfg.Skills)...); len(a.packs) == 0 && !a.cfg.hasExamples() {
		return errors.Join(problems...)
	}
	for _, problem := range problems {
		a.roles.Log.Warn("skipped", "cause", problem)
	}
	return nil
}

func (a *App) startWorker(ctx context.Context) error {
	w, err := worker.New(a.Conn, worker.Options{
		Name: "skillworker", Prefix: a.cfg.Prefix, Concurrency: a.cfg.Concurrency, Log: a.roles.Log, Metrics: a.metrics,
		// A folder is opened with other packs from one time to the next.
		Transient: a.roles.Broker,
	})
	if err == nil {
		err = a.addSkills(w)
	}
	if err != nil {
		return err
	}
	a.background(func(ctx context.Context) {
		if err := w.Run(ctx); err != nil {
			a.fail(err)
		}
	})
	select {
	case <-w.Ready():
		a.roles.Log.Info("registered", "skills", w.Registered())
		return nil
	case err := <-a.failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *App) addSkills(w *worker.Worker) error {
	if a.cfg.hasExamples() {
		dir, err := a.cfg.Folder()
		if err == nil {
			err = office.Register(w, office.Options{
				Outbox: filepath.Join(dir, "outbox"), SMTPURL: os.Getenv("SKILLBUS_SMTP_URL"), From: os.Getenv("SKILLBUS_MAIL_FROM"),
			})
		}
		if err != nil {
			return err
		}
	}
	executors, err := a.cfg.Executors(executor.Options{Log: a.roles.Log})
	if err != nil {
		return err
	}
	a.onClose(executors.Close)
	for _, skill := range a.packs {
		// A skill that cannot run here is still listed, so that a request for it
		// waits, and does not go to a lesser one.
		handler, err := executors.Handler(skill)
		if err != nil {
			a.roles.Log.Warn(skill.ID+" cannot run here", "cause", fmt.Errorf("%s: %w", skill.Source, err))
		}
		if handler != nil {
			a.warnOfGaps(skill)
		}
		if err := w.Add(skill, handler); err != nil {
			return err
		}
	}
	return nil
}

// Executors makes the handlers of this configuration.
func (c *Config) Executors(opts executor.Options) (_ *executor.Set, err error) {
	if opts.Chat == nil && c.Model.Name != "" {
		opts.Chat, err = c.Chat()
	}
	return executor.New(opts), err
}

// warnOfGaps names what a command will probably miss when it runs.
func (a *App) warnOfGaps(skill *skills.Skill) {
	if script := skill.MissingScript(); script != "" {
		a.roles.Log.Warn(skill.ID+" may fail", "cause", fmt.Sprintf("%s: run.command: there is no %s in %s", skill.Source, script, skill.Dir))
	}
	for _, name := range skill.Requires.Env {
		if _, set := os.LookupEnv(name); !set {
			a.roles.Log.Warn(skill.ID+" may fail", "cause", fmt.Sprintf("%s: requires.env: %s is not set", skill.Source, name))
		}
	}
}
