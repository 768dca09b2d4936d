package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// catalog is what routers say of the skills.
type catalog struct {
	// alive says that a router answered, if only to refuse. err is why skills is not whole.
	alive  bool
	err    error
	skills map[string]bus.SkillInfo
	// granted are the namespaces that should have some.
	granted []string
	// configured says that doctor's config names callers, which routers should then know.
	configured bool
}

var errNoCaller = errors.New("this login is not a caller's")

func (v *visit) readCatalog(ctx context.Context) catalog {
	ctx, cancel := context.WithTimeout(ctx, v.Timeout)
	defer cancel()
	c := catalog{skills: map[string]bus.SkillInfo{}, configured: len(v.cfg.Callers) > 0}
	switch v.login.Role {
	case wire.AuditorRole:
		c.err = errNoCaller
		return c
	case wire.WorkerRole:
		// A router refuses a read that names no step, and so shows itself.
		_, c.err = wire.Call[wire.Chunk](ctx, v.nc, v.prefix.Worker(v.login.Names[0], "read"), wire.Read{})
		if fault, ok := errors.AsType[*wire.Fault](c.err); ok && fault.Code != wire.Unavailable {
			c.alive, c.err = true, errNoCaller
		}
		return c
	}
	for _, caller := range v.callers() {
		var listed []bus.SkillInfo
		if listed, c.err = v.list(ctx, caller); c.err != nil {
			// Where the server lets the question through, a refusal is a router's.
			c.alive = c.alive || errors.Is(c.err, bus.ErrForbidden) && v.rights != nil && v.rights.publish.permits(v.prefix.Subject("catalog", caller, "list"))
			break
		}
		c.alive, c.granted = true, append(c.granted, v.cfg.Callers[caller].Namespaces...)
		for _, skill := range listed {
			c.skills[skill.ID] = skill
		}
	}
	// Any other login sees only a part of the catalogue.
	if v.login.Role != wire.CallerRole {
		c.granted = slices.AppendSeq(c.granted, maps.Keys(v.cfg.Namespaces))
	}
	return c
}

// callers are the login's, or else enough of the config's to see every granted skill.
func (v *visit) callers() (names []string) {
	switch {
	case v.cfg.Caller != "":
		return []string{v.cfg.Caller}
	case v.login.Role == wire.CallerRole:
		return v.login.Names
	case len(v.cfg.Callers) == 0:
		return []string{wire.DefaultCaller}
	}
	var seen []string
	for _, name := range slices.Sorted(maps.Keys(v.cfg.Callers)) {
		granted := v.cfg.Callers[name].Namespaces
		if names == nil || slices.ContainsFunc(granted, func(namespace string) bool { return !slices.Contains(seen, namespace) }) {
			names, seen = append(names, name), append(seen, granted...)
		}
	}
	return names
}

func (v *visit) list(ctx context.Context, caller string) (_ []bus.SkillInfo, err error) {
	nc := v.nc
	if v.login.Role == wire.RouterRole || v.login.Role == wire.AdminRole {
		cfg := v.cfg
		cfg.NATS.InboxPrefix = v.prefix.CallerInbox(caller) // routers reply nowhere else
		if nc, err = v.dial(cfg); err != nil {
			return nil, err
		}
		defer nc.Close()
	}
	client, err := bus.New(nc, &bus.Options{Prefix: string(v.prefix), Caller: caller})
	if err != nil {
		return nil, bus.ErrForbidden.With("%v", err)
	}
	return client.Skills(ctx)
}

const asCaller = "run doctor with a caller's login, or with the routers' login and config"

func (c catalog) routers() Finding {
	switch {
	case c.alive:
		return found(OK, "a router answers")
	case errors.Is(c.err, errNoCaller), errors.Is(c.err, bus.ErrForbidden):
		return found(Unknown, "%v", c.err).fix(asCaller)
	}
	return found(Failed, "%v", c.err).fix("start `router` or `skillbus serve`, with the same prefix and in the same account")
}

func (c catalog) workers() Finding {
	if c.alive && c.configured && errors.Is(c.err, bus.ErrForbidden) {
		return found(Failed, "a router refuses a caller: %v", c.err).fix("start every router with --config and the file that names this caller")
	}
	if errors.Is(c.err, errNoCaller) || errors.Is(c.err, bus.ErrForbidden) {
		return found(Unknown, "%v", c.err).fix(asCaller)
	} else if c.err != nil {
		return found(Unknown, "only a router knows the skills").fix("start one")
	}
	var idle []string
	for _, id := range slices.Sorted(maps.Keys(c.skills)) {
		// A router runs a workflow itself.
		if skill := c.skills[id]; skill.Workers == 0 && skill.Workflow() == nil {
			idle = append(idle, id)
		}
		c.granted = slices.DeleteFunc(slices.Clone(c.granted), func(namespace string) bool { return namespace == skills.Namespace(id) })
	}
	const start = "start `skillworker --skills PATH` for them"
	switch {
	case len(idle) > 0:
		return found(Failed, "skills with no worker, whose steps wait: %s", some(idle)).fix(start + ", or take them out with `skillbus skills retire`")
	case len(c.skills) == 0:
		return found(Failed, "the bus has no skills").fix("start `skillworker --skills PATH`")
	case len(c.granted) > 0:
		return found(Warning, "namespaces of the config with no skills: %s", some(slices.Compact(slices.Sorted(slices.Values(c.granted))))).
			fix(start + ", or check their spelling in the config")
	}
	return found(OK, "each skill has one (skills: %d)", len(c.skills))
}
