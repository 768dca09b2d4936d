package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/internal/natsconfig"
	"github.com/skillbus/skillbus/internal/wire"
)

// grant is one direction of a login's rights.
type grant struct{ allow, deny []string }

type rights struct{ publish, subscribe grant }

func grantOf(p *server.SubjectPermission) grant {
	switch {
	case p == nil:
		return grant{allow: []string{">"}}
	case len(p.Allow) == 0:
		return grant{[]string{">"}, p.Deny}
	}
	return grant{p.Allow, p.Deny}
}

// within reports whether one of the patterns matches all that a subject's own wildcards do.
func within(subject string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return server.SubjectMatchesFilter(subject, p) })
}

func meets(subject string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return server.SubjectsCollide(subject, p) })
}

func (g grant) permits(subject string) bool {
	return within(subject, g.allow) && !meets(subject, g.deny)
}

func (g grant) open() bool { return g.permits(">") }

// compare lists the needs that it does not meet, and what else it allows of the guarded subjects.
func (g grant) compare(verb string, needs, guarded []string) (missing, extra []string) {
	for _, need := range needs {
		if !g.permits(need) {
			missing = append(missing, verb+" "+need)
		}
	}
	for _, allowed := range slices.Sorted(slices.Values(g.allow)) {
		allowed, _, _ = strings.Cut(allowed, " ") // a queue group may follow
		if meets(allowed, guarded) && !within(allowed, needs) && !within(allowed, g.deny) {
			extra = append(extra, verb+" "+allowed)
		}
	}
	return missing, extra
}

func (v *visit) askRights(ctx context.Context) *rights {
	msg, err := ask(ctx, v, natsconfig.WhoAmI, func(ctx context.Context) (*nats.Msg, error) {
		return v.nc.RequestWithContext(ctx, natsconfig.WhoAmI, nil)
	})
	var reply struct{ Data *server.UserInfo }
	if err != nil || json.Unmarshal(msg.Data, &reply) != nil || reply.Data == nil {
		return nil
	}
	p := cmp.Or(reply.Data.Permissions, &server.Permissions{})
	return &rights{grantOf(p.Publish), grantOf(p.Subscribe)}
}

const regenerate = "run `skillbus nats-config -o DIR` with the routers' config, have the server reload, and use this role's context"

func (v *visit) permissions(context.Context) Finding {
	login := v.login
	switch {
	case v.rights == nil:
		return found(Unknown, "the server does not tell this login its rights").fix("let it publish on %s", natsconfig.WhoAmI)
	case login.Role == wire.AdminRole:
		return found(Warning, "this is the admin's login, which is for the nats tool").fix("give routers, workers and callers their own")
	case login.Role != "":
	case !v.rights.publish.open() || !v.rights.subscribe.open():
		return found(Unknown, "the login has limits, but its inbox prefix names no role to hold them against").
			fix("give it the inbox prefix that `skillbus nats-config --json` shows for its role")
	case len(v.cfg.Callers) > 1:
		return found(Failed, "this login may do anything, so it can call, read and approve as any of the config's %d callers", len(v.cfg.Callers)).fix(regenerate)
	default:
		return found(OK, "this login may do anything, which suits one team's bus")
	}

	p := v.prefix
	namespaces := v.cfg.NamedNamespaces()
	for _, allowed := range v.rights.publish.allow {
		// The config need not name every namespace that routers serve.
		if namespace, ok := strings.CutPrefix(allowed, "$JS.API.STREAM.CREATE."+p.QueueStream("")); ok && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	needs := natsconfig.RightsOf(login, namespaces)
	guarded := []string{p.Subject(">"), p.Inboxes() + ".>", "_INBOX.>", "$JS.>", "$KV.>"}
	missing, extra := v.rights.publish.compare("publish", needs.Publish, guarded)
	unheard, overheard := v.rights.subscribe.compare("subscribe", needs.Subscribe, guarded)
	var faults []string
	if missing = append(missing, unheard...); len(missing) > 0 {
		faults = append(faults, "lacks "+some(missing))
	}
	if extra = append(extra, overheard...); len(extra) > 0 {
		faults = append(faults, "has more than it needs: "+some(extra))
	}
	if len(faults) > 0 {
		return found(Failed, "the login for %s %s", login, strings.Join(faults, "; and ")).fix(regenerate)
	}
	return found(OK, "the login for %s has what it needs, and no more", login)
}
