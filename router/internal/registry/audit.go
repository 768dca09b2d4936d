package registry

import (
	"cmp"
	"context"
	"slices"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

// Keys lists the public keys that routers have introduced, oldest first.
func (r *Registry) Keys(ctx context.Context) ([]bus.Key, error) {
	if err := r.Sync(ctx); err != nil {
		return nil, err
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	var keys []bus.Key
	for key, since := range r.keys {
		keys = append(keys, bus.Key{Key: key, Since: *since})
	}
	slices.SortFunc(keys, func(a, b bus.Key) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Key, b.Key)) })
	return keys, nil
}

// Policy returns one that a router has introduced, or nil.
func (r *Registry) Policy(ctx context.Context, digest string) (*policy.Policy, error) {
	return find(ctx, r, func() *policy.Policy { return r.policies[digest] })
}

// Version is ByDigest, but for a digest that is not there it returns nil.
func (r *Registry) Version(ctx context.Context, digest string) (*skills.Skill, error) {
	e, err := find(ctx, r, func() *entry { return r.byDigest[digest] })
	if e == nil {
		return nil, err
	}
	return e.Skill, nil
}
