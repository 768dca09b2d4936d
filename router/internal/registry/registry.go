// Package registry is a router's view of what there is: the versions of skills,
// which routers keep in a KV bucket, and the workers that are alive.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

// format is the version of the stored values.
const format = 1

// stored is a value of the bucket: a version of a skill, a retirement, a policy or a router's key.
type stored struct {
	Format int `json:"v"`

	Manifest  *skills.Manifest `json:"manifest,omitempty"`
	Content   string           `json:"content,omitempty"`
	Source    string           `json:"source,omitempty"`
	Queue     string           `json:"queue,omitempty"`
	Transient bool             `json:"transient,omitempty"`

	Retirement *retirement `json:"retirement,omitempty"`

	Policy *policy.Policy `json:"policy,omitempty"`
	Key    string         `json:"key,omitempty"`
	Since  time.Time      `json:"since,omitzero"`
}

// entry is one version of a skill.
type entry struct {
	*skills.Skill
	queue     string
	transient bool
	version   *semver.Version
	revision  uint64
}

// Registry caches the bucket. It is safe for concurrent use.
type Registry struct {
	js      jetstream.JetStream
	kv      jetstream.KeyValue
	secret  string
	watcher jetstream.KeyWatcher
	changed chan struct{}

	mu       sync.RWMutex
	byKey    map[string]*entry
	byDigest map[string]*entry
	// byID holds what is not retired, by digest within an id.
	byID    map[string]map[string]*entry
	retired map[release]retiredAt
	// keys holds when each was introduced.
	keys     map[string]*time.Time
	policies map[string]*policy.Policy
	// seen is the revision up to which the bucket has been read.
	seen       uint64
	generation uint64
	presence
}

// Open creates the bucket if need be, and returns once it has read all of it. secret
// is a token that only routers know.
func Open(ctx context.Context, js jetstream.JetStream, bucket, secret string, replicas int) (*Registry, error) {
	kv, err := js.KeyValue(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		kv, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket, Replicas: replicas})
	}
	if err != nil {
		return nil, fmt.Errorf("open the registry: %w", err)
	}
	watcher, err := kv.WatchAll(context.WithoutCancel(ctx))
	if err != nil {
		return nil, fmt.Errorf("watch the registry: %w", err)
	}
	r := &Registry{
		js: js, kv: kv, secret: secret, watcher: watcher, changed: make(chan struct{}, 1), presence: newPresence(),
		byKey: map[string]*entry{}, byDigest: map[string]*entry{}, byID: map[string]map[string]*entry{}, keys: map[string]*time.Time{},
		retired: map[release]retiredAt{}, policies: map[string]*policy.Policy{},
	}
	go r.watch()
	if err := r.Sync(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close stops watching.
func (r *Registry) Close() error {
	// The broker forgets the watcher when it restarts.
	if err := r.watcher.Stop(); !errors.Is(err, nats.ErrConsumerNotFound) {
		return err
	}
	return nil
}

func (r *Registry) watch() {
	for update := range r.watcher.Updates() {
		if update != nil {
			r.see(update.Key(), update.Value(), update.Revision())
		}
	}
}

// hidden is where the bucket holds a key. Anyone can have the server send a PubAck
// to a subject that they can name, and there it would replace the value.
func (r *Registry) hidden(key string) string { return "_" + r.secret + "." + key }

// see caches the bucket's next value.
func (r *Registry) see(key string, data []byte, revision uint64) {
	if strings.HasPrefix(key, "_") {
		_, key, _ = strings.Cut(key, ".")
	}
	r.put(key, data, revision)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = max(r.seen, revision)
}

// put caches a value. What a router did not write is passed over.
func (r *Registry) put(key string, data []byte, revision uint64) {
	r.mu.RLock()
	known := r.byKey[key]
	r.mu.RUnlock()
	var value stored
	if known != nil && known.revision >= revision || json.Unmarshal(data, &value) != nil || value.Format != format {
		return
	}
	var e *entry
	if value.Manifest != nil {
		version, err := semver.StrictNewVersion(value.Manifest.Version)
		if err != nil {
			return
		}
		skill := skills.Restore(*value.Manifest, skills.Origin{Source: value.Source, Content: value.Content})
		e = &entry{skill, value.Queue, value.Transient, version, revision}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if value.Key != "" {
		r.keys[value.Key] = &value.Since
	}
	if value.Policy != nil {
		r.policies[strings.TrimPrefix(key, "policy.")] = value.Policy
	}
	if value.Retirement != nil {
		r.putRetirement(*value.Retirement, revision)
	}
	if known := r.byKey[key]; e == nil || known != nil && known.revision >= revision {
		return
	}
	r.byKey[key], r.byDigest[e.Digest()] = e, e
	r.list(e)
}

// list puts an entry among those to choose from, or takes it out if it is
// retired. It is called with the lock held.
func (r *Registry) list(e *entry) {
	if r.byID[e.ID] == nil {
		r.byID[e.ID] = map[string]*entry{}
	}
	if r.byID[e.ID][e.Digest()] = e; r.isRetired(e) {
		delete(r.byID[e.ID], e.Digest())
	}
	r.bump()
}

// bump is called with the lock held.
func (r *Registry) bump() {
	r.generation++
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Changed has a value after the skills on offer may have changed.
func (r *Registry) Changed() <-chan struct{} { return r.changed }

// Sync returns once the cache has all that any router wrote before the call.
func (r *Registry) Sync(ctx context.Context) error {
	stream, err := r.js.Stream(ctx, "KV_"+r.kv.Bucket())
	if err != nil {
		return fmt.Errorf("read the registry: %w", err)
	}
	for state, before, idle := stream.CachedInfo().State, uint64(0), 0; ; idle++ {
		r.mu.RLock()
		seen := r.seen
		r.mu.RUnlock()
		if seen >= state.LastSeq || state.Msgs == 0 {
			return nil
		}
		if seen != before {
			before, idle = seen, 0
		}
		if idle == 50 { // after a broker's restart the watcher takes many seconds to come back
			prefix := "$KV." + r.kv.Bucket() + "."
			return wire.Each(ctx, stream, prefix+">", seen, func(msg *jetstream.RawStreamMsg) error {
				r.see(strings.TrimPrefix(msg.Subject, prefix), msg.Data, msg.Sequence)
				return nil
			})
		}
		if !wire.Sleep(ctx, time.Millisecond) {
			return fmt.Errorf("read the registry: %w", ctx.Err())
		}
	}
}

// find looks in the cache, and on a miss once more after Sync.
func find[T comparable](ctx context.Context, r *Registry, look func() T) (found T, err error) {
	locked := func() T {
		r.mu.RLock()
		defer r.mu.RUnlock()
		return look()
	}
	var none T
	if found = locked(); found != none {
		return found, nil
	}
	err = r.Sync(ctx)
	return locked(), err
}

// ByDigest returns any version that was ever registered.
func (r *Registry) ByDigest(ctx context.Context, digest string) (*skills.Skill, error) {
	e, err := find(ctx, r, func() *entry { return r.byDigest[digest] })
	if e == nil {
		return nil, errors.Join(fmt.Errorf("the registry has no digest %s", digest), err)
	}
	return e.Skill, nil
}

// Trusts reports whether a router has published this public key.
func (r *Registry) Trusts(ctx context.Context, key string) (bool, error) {
	return find(ctx, r, func() bool { return r.keys[key] != nil })
}

// Introduce stores a router's public key and its policy, which its records name.
// It returns the policy's digest.
func (r *Registry) Introduce(ctx context.Context, key string, p *policy.Policy) (string, error) {
	digest := jsonx.Digest(p)
	for name, value := range map[string]stored{"key." + key: {Key: key, Since: time.Now().UTC()}, "policy." + digest: {Policy: p}} {
		if err := r.write(ctx, name, value, 0); err != nil && !errors.Is(err, jetstream.ErrKeyExists) {
			return "", fmt.Errorf("write to the registry: %w", err)
		}
	}
	return digest, nil
}

// write is a compare-and-set on the key's revision, which is zero for a new key.
func (r *Registry) write(ctx context.Context, key string, value stored, over uint64) error {
	value.Format = format
	data := jsonx.Must(value)
	revision, err := r.kv.Update(ctx, r.hidden(key), data, over)
	if wire.IsConflict(err) && over != 0 {
		revision, err = r.kv.Update(ctx, r.hidden(key), data, 0) // it may lie under an earlier secret
	}
	if wire.IsConflict(err) {
		return jetstream.ErrKeyExists
	}
	if err == nil {
		r.put(key, data, revision)
	}
	return err
}

// keyOf gives a released version one key, so that two contents meet there.
func keyOf(s *skills.Skill) string {
	if s.Version == skills.Draft {
		return release{s.ID, "draft-" + s.Digest()}.key("skill")
	}
	return release{s.ID, s.Version}.key("skill")
}

// release names a version, or all drafts of a skill.
type release struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

func (v release) key(kind string) string {
	return kind + "." + strings.Replace(v.ID, "/", ".", 1) + "." + strings.ReplaceAll(v.Version, "+", "=")
}
