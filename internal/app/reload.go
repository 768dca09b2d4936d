package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/skillbus/skillbus/internal/executor"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

const (
	// Between these bounds, looking for edits takes a twentieth of the time.
	minPoll, maxPoll = 500 * time.Millisecond, 10 * time.Second
	// settleFor is how long an edit must stand, since a save may take several writes.
	settleFor = 200 * time.Millisecond
)

// watch reloads the packs when they are edited, until the process stops.
func (c *crew) watch() {
	for pause := minPoll; ; {
		done := make(chan struct{})
		select {
		case done = <-c.asks:
		case <-time.After(pause):
		case <-c.life.Done():
			return
		}
		started := time.Now()
		if pause = minPoll; !c.loader.Changed() || !c.reload() {
			pause = min(max(20*time.Since(started), minPoll), maxPoll)
		}
		close(done)
	}
}

// reload reports whether it found an edit.
func (c *crew) reload() bool {
	loaded, problems := c.loader.Load()
	for seen, tries := c.packs, 0; tries < 10 && !sameSkills(seen, c.withoutRefused(loaded)) && wire.Sleep(c.life, settleFor); tries++ {
		seen = c.withoutRefused(loaded)
		loaded, problems = c.loader.Load()
	}
	c.report(problems)
	c.findConflicts(loaded)
	if loaded = c.withoutRefused(loaded); sameSkills(c.packs, loaded) && !c.anyMended() {
		return false
	}
	if err := c.replace(c.life, loaded); err != nil {
		if c.life.Err() == nil {
			c.roles.Log.Error("could not reload, so the earlier skills stay", "cause", err)
		}
		return false
	}
	registered := 0
	if c.current != nil {
		registered = c.current.Registered()
	}
	c.roles.Log.Info("reloaded", "skills", registered)
	return true
}

func digests(all []*skills.Skill) map[string]bool {
	set := map[string]bool{}
	for _, s := range all {
		set[s.Digest()] = true
	}
	return set
}

// sameSkills ignores order, and a manifest that has only moved within its folder.
func sameSkills(a, b []*skills.Skill) bool {
	places := map[string][2]string{}
	for _, s := range a {
		places[s.Digest()] = [2]string{s.Pack, s.Dir}
	}
	return len(a) == len(b) && !slices.ContainsFunc(b, func(s *skills.Skill) bool { return places[s.Digest()] != [2]string{s.Pack, s.Dir} })
}

// anyMended reports whether a skill that could not run now can, as after chmod +x.
func (c *crew) anyMended() bool {
	executors, err := c.cfg.Executors(executor.Options{Log: slog.New(slog.DiscardHandler)})
	defer func() { _ = executors.Close() }() // nothing was started
	return err == nil && slices.ContainsFunc(c.stuck, func(s *skills.Skill) bool {
		_, err := executors.Handler(s)
		return err == nil
	})
}

// findConflicts asks the registry about each released version that would replace
// a skill, before that skill is given up. Only the registry knows which content
// a version was released with.
func (c *crew) findConflicts(loaded []*skills.Skill) {
	known, ids := digests(c.packs), map[string]bool{}
	for _, s := range c.packs {
		ids[s.ID] = true
	}
	for _, s := range loaded {
		if s.Version == skills.Draft || !ids[s.ID] || known[s.Digest()] || c.refused[s.Digest()] {
			continue
		}
		w, err := worker.New(c.Conn, worker.Options{Name: workerName, Prefix: c.cfg.Prefix, Log: c.roles.Log, Transient: true})
		if err == nil {
			err = errors.Join(w.Add(s, nil), c.run(c.life, w, func() {}))
			w.Drain()
		}
		if _, refusal := errors.AsType[*wire.Fault](err); refusal {
			c.refused[s.Digest()] = true
			c.roles.Log.Error("skill refused", "cause", err)
		}
	}
}

// withoutRefused has the present versions of a skill stand in for a refused one.
func (c *crew) withoutRefused(loaded []*skills.Skill) (packs []*skills.Skill) {
	wanting, has := map[string]bool{}, map[string]bool{}
	for _, s := range loaded {
		if c.refused[s.Digest()] {
			wanting[s.ID] = true
		} else {
			packs, has[s.ID+"@"+s.Version] = append(packs, s), true
		}
	}
	for _, s := range c.packs {
		if wanting[s.ID] && !has[s.ID+"@"+s.Version] {
			packs = append(packs, s)
		}
	}
	return packs
}

// outlastingEdits has a step that meets edited files wait for their reload, and
// then be tried again, by when it can move to the new version.
func (c *crew) outlastingEdits(skill *skills.Skill, handler worker.Handler) worker.Handler {
	return func(ctx context.Context, args json.RawMessage) (skills.Result, error) {
		result, err := handler(ctx, args)
		if !errors.Is(err, skills.ErrChanged) {
			return result, err
		}
		done := make(chan struct{})
		select {
		case c.asks <- done:
			select {
			case <-done:
			case <-ctx.Done():
			}
		case <-c.life.Done():
		case <-ctx.Done():
		}
		if skill.Version != skills.Draft {
			err = fmt.Errorf("%w; undo the edit, or give the skill a new version", err)
		}
		return result, skills.RetryAfter(0, err)
	}
}
