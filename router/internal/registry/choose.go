package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// Choice is the version of a skill that a new step gets.
type Choice struct {
	*skills.Skill
	Pin machine.Pin
	// Workers counts the live workers that run it.
	Workers int
	// Versions lists all that are on offer, highest first.
	Versions []string
}

// serving counts the live workers that run an entry, and picks a queue: the
// given one if any of them pulls from it. It is called with the lock held.
func (r *Registry) serving(e *entry, preferred string) (workers int, queue string) {
	for key, q := range r.offers[e.Digest()] {
		// Routers run a workflow, so whoever lists one serves it.
		if q == "" && e.Workflow() == nil || key.namespace != skills.Namespace(e.ID) {
			continue
		}
		if workers++; queue != preferred && (q == preferred || q > queue) {
			queue = q
		}
	}
	return workers, cmp.Or(queue, preferred)
}

// choose takes the highest version that has a live worker, else the highest on
// offer; of two drafts, the later. It is called with the lock held.
func (r *Registry) choose(id string) *Choice {
	var offered []*entry
	for _, e := range r.byID[id] {
		if !e.transient || len(r.offers[e.Digest()]) > 0 {
			offered = append(offered, e)
		}
	}
	slices.SortFunc(offered, func(a, b *entry) int {
		return cmp.Or(b.version.Compare(a.version), cmp.Compare(b.revision, a.revision))
	})
	var best *Choice
	var versions []string
	for _, e := range offered {
		versions = append(versions, e.Version)
		if workers, queue := r.serving(e, e.queue); best == nil || best.Workers == 0 && workers > 0 {
			best = &Choice{Skill: e.Skill, Workers: workers, Pin: machine.Pin{Skill: id, Version: e.Version, Digest: e.Digest(), Queue: queue}}
		}
	}
	if best != nil {
		best.Versions = slices.Compact(versions)
	}
	return best
}

// Choose returns nil if no version of the skill is on offer.
func (r *Registry) Choose(ctx context.Context, id string) (*Choice, error) {
	return find(ctx, r, func() *Choice { return r.choose(id) })
}

// Served reports whether a live worker runs a pin's version from the pin's queue.
// A retired version counts only while no other has a worker.
func (r *Registry) Served(pin machine.Pin) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	e := r.byDigest[pin.Digest]
	if e == nil {
		return false
	}
	if r.isRetired(e) {
		if other := r.choose(e.ID); other != nil && other.Workers > 0 {
			return false
		}
	}
	workers, queue := r.serving(e, pin.Queue)
	return workers > 0 && queue == pin.Queue
}

// Generation grows whenever what Offered returns may have changed.
func (r *Registry) Generation() uint64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.generation
}

// Offered lists the choice for each skill, in the order of their ids.
func (r *Registry) Offered() []*Choice {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var all []*Choice
	for _, id := range slices.Sorted(maps.Keys(r.byID)) {
		if choice := r.choose(id); choice != nil {
			all = append(all, choice)
		}
	}
	return all
}
