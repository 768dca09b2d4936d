package router

import (
	"context"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/internal/registry"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/skills"
)

func (r *Router) catalog(ctx context.Context, msg *nats.Msg) error {
	if err := r.checkCaller(wire.Sender(msg.Subject)); err != nil {
		return err
	}
	switch verb := verbOf(msg); verb {
	case "list":
		return answer(r, r.listSkills)(ctx, msg)
	case "get":
		return answer(r, r.getSkill)(ctx, msg)
	case "search":
		return answer(r, r.searchSkills)(ctx, msg)
	default:
		return bus.ErrBadRequest.With("%.40q is not a verb of the catalogue; use list, get or search", verb)
	}
}

func describe(c *registry.Choice) bus.SkillInfo {
	info := bus.SkillInfo{Manifest: c.Manifest, Digest: c.Pin.Digest, Source: c.Source, Workers: c.Workers, Versions: c.Versions}
	info.Queue = c.Pin.Queue
	return info
}

func (r *Router) listSkills(ctx context.Context, caller string, q bus.CatalogQuery) (bus.CatalogPage, error) {
	page, size := bus.CatalogPage{Skills: []bus.SkillInfo{}}, 0
	if q.Limit < 0 || len(q.Filter) > wire.MaxNameBytes {
		return page, bus.ErrBadRequest.With(`"limit" cannot be negative, and "filter" has %d bytes at most`, wire.MaxNameBytes)
	}
	if err := r.registry.Sync(ctx); err != nil {
		return page, err
	}
	offer, words := r.onOffer(), strings.Fields(strings.ToLower(q.Filter))
	page.Revision = offer.revision()
	for i, choice := range offer.choices {
		if !r.Policy.Allows(caller, choice.Skill) || !offer.has(i, words) {
			continue
		}
		page.Total++
		switch {
		case choice.ID <= q.After:
		case size > wire.MaxMessageBytes/2 || q.Limit > 0 && len(page.Skills) == q.Limit:
			page.Next = page.Skills[len(page.Skills)-1].ID
		default:
			info := describe(choice)
			page.Skills, size = append(page.Skills, info), size+len(jsonx.Must(info))
		}
	}
	if q.Depth {
		r.addDepths(ctx, page.Skills)
	}
	return page, nil
}

// addDepths asks the broker once for each namespace.
func (r *Router) addDepths(ctx context.Context, infos []bus.SkillInfo) {
	known := map[string]map[string]uint64{}
	for i, info := range infos {
		namespace := skills.Namespace(info.ID)
		if _, asked := known[namespace]; !asked {
			known[namespace] = r.queueDepths(ctx, namespace)
		}
		if queues := known[namespace]; queues != nil {
			infos[i].QueueDepth = new(int(queues[info.Queue]))
		}
	}
}

func (r *Router) getSkill(ctx context.Context, caller string, q bus.CatalogQuery) (info bus.SkillInfo, err error) {
	choice, err := r.registry.Choose(ctx, strings.ToLower(strings.TrimSpace(q.ID)))
	if err != nil {
		return info, err
	}
	if choice == nil || !r.Policy.Allows(caller, choice.Skill) {
		return info, machine.NoSuchSkill(q.ID, caller)
	}
	infos := []bus.SkillInfo{describe(choice)}
	if q.Depth {
		r.addDepths(ctx, infos)
	}
	return infos[0], nil
}

func (r *Router) searchSkills(ctx context.Context, caller string, q bus.SearchQuery) (bus.Matches, error) {
	const most = 10
	matches := bus.Matches{Skills: []bus.Match{}}
	if q.Text = strings.TrimSpace(q.Text); q.Text == "" || len(q.Text) > wire.MaxTextBytes {
		return matches, bus.ErrBadRequest.With(`a search needs "text", of %d bytes at most`, wire.MaxTextBytes)
	}
	found, err := r.search(ctx, caller, q.Text)
	for _, hit := range found.Hits[:min(len(found.Hits), most)] {
		if info, err := r.getSkill(ctx, caller, bus.CatalogQuery{ID: hit.Skill.ID}); err == nil { // else it has just gone
			matches.Skills = append(matches.Skills, bus.Match{SkillInfo: info, Score: hit.Scores.Score})
		}
	}
	return matches, err
}

// index is how far the prefilter is in step with the registry.
type index struct {
	mu         sync.Mutex
	generation uint64
	offers     offers
}

func (r *Router) reindex() {
	r.index.mu.Lock()
	defer r.index.mu.Unlock()
	generation := r.registry.Generation()
	if generation == r.index.generation {
		return
	}
	var all []*skills.Skill
	for _, choice := range r.onOffer().choices {
		all = append(all, choice.Skill)
	}
	r.Prefilter.Set(all)
	r.index.generation = generation
}

// keepIndexed has new skills encoded before a request needs them.
func (r *Router) keepIndexed(ctx context.Context) {
	for {
		select {
		case <-r.registry.Changed():
			r.reindex()
			wire.Sleep(ctx, wire.HeartbeatEvery/20) // skills come in bursts
		case <-ctx.Done():
			return
		}
	}
}

// search finds skills among those that a caller may use.
func (r *Router) search(ctx context.Context, caller, text string) (prefilter.Found, error) {
	r.reindex()
	return r.Prefilter.Search(ctx, text, func(s *skills.Skill) bool { return r.Policy.Allows(caller, s) })
}
