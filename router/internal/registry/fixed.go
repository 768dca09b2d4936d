package registry

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// Fixed is a registry of these skills, with no broker and no worker. It can only be read.
// Of two with the same id and version, it chooses the later.
func Fixed(all []*skills.Skill) *Registry {
	r := &Registry{
		js: noBroker{}, kv: noBucket{}, presence: newPresence(),
		byKey: map[string]*entry{}, byDigest: map[string]*entry{}, byID: map[string]map[string]*entry{},
	}
	for i, skill := range all {
		value := stored{Format: format, Manifest: new(skill.Published()), Content: skill.Content, Source: skill.Source, Queue: skill.Queue}
		r.put(keyOf(skill), jsonx.Must(value), uint64(i+1))
	}
	return r
}

// These tell Sync that there is nothing more to read.
type (
	noBroker struct{ jetstream.JetStream }
	noBucket struct{ jetstream.KeyValue }
	noStream struct{ jetstream.Stream }
)

func (noBroker) Stream(context.Context, string) (jetstream.Stream, error) { return noStream{}, nil }
func (noBucket) Bucket() string                                           { return "" }
func (noStream) CachedInfo() *jetstream.StreamInfo                        { return &jetstream.StreamInfo{} }
