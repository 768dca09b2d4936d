package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// retirement has a key of its own, so that no registration can undo it.
type retirement struct {
	release
	Retired bool `json:"retired"`
}

type retiredAt struct {
	retired  bool
	revision uint64
}

// isRetired is called with the lock held.
func (r *Registry) isRetired(e *entry) bool { return r.retired[release{e.ID, e.Version}].retired }

// Retired reports whether a digest's version is.
func (r *Registry) Retired(digest string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	e := r.byDigest[digest]
	return e != nil && r.isRetired(e)
}

// putRetirement is called with the lock held.
func (r *Registry) putRetirement(value retirement, revision uint64) {
	if r.retired[value.release].revision >= revision {
		return
	}
	r.retired[value.release] = retiredAt{value.Retired, revision}
	for _, e := range r.byDigest {
		if e.ID == value.ID {
			r.list(e)
		}
	}
}

// versions lists all that a skill ever had, highest first.
func (r *Registry) versions(id string) (all []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var entries []*entry
	for _, e := range r.byDigest {
		if e.ID == id {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return b.version.Compare(a.version) })
	for _, e := range entries {
		all = append(all, e.Version)
	}
	return slices.Compact(all)
}

// Retire stores a retirement, and returns the versions that it names. ByDigest
// still finds them. A refusal is a *bus.Error.
func (r *Registry) Retire(ctx context.Context, ask bus.Retirement) ([]string, error) {
	if err := r.Sync(ctx); err != nil {
		return nil, err
	}
	versions := r.versions(ask.ID)
	switch version := strings.TrimLeft(strings.TrimSpace(ask.Version), "vV"); {
	case len(versions) == 0:
		return nil, bus.ErrUnknownSkill.With("there is no skill %.300q", ask.ID)
	case slices.Contains(versions, version):
		versions = []string{version}
	case ask.Version != "":
		return nil, bus.ErrNotFound.With("%s has no version %.40q; it has %.500s", ask.ID, ask.Version, strings.Join(versions, ", "))
	}
	for _, version := range versions {
		value := retirement{release{ask.ID, version}, !ask.Undo}
		key, data := value.key("retired"), jsonx.Must(stored{Format: format, Retirement: &value})
		revision, err := r.kv.Put(ctx, key, data)
		if err != nil {
			return nil, fmt.Errorf("write to the registry: %w", err)
		}
		r.put(key, data, revision)
	}
	return versions, nil
}
