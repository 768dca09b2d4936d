package router

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/skillbus/skillbus/router/internal/registry"
)

// offer is all that the registry offers at one generation, in the order of ids.
type offer struct {
	generation uint64
	choices    []*registry.Choice
	// revision is the same on every router that offers the same skills.
	revision func() string
	// texts are what a filter searches, for each choice.
	texts func() []string
}

// offers keeps the latest offer, since making one takes a walk over every skill.
type offers struct {
	mu     sync.Mutex
	latest *offer
}

func (r *Router) onOffer() *offer {
	all := &r.index.offers
	all.mu.Lock()
	defer all.mu.Unlock()
	if generation := r.registry.Generation(); all.latest == nil || all.latest.generation != generation {
		o := &offer{generation: generation, choices: r.registry.Offered()}
		o.revision, o.texts = sync.OnceValue(o.digest), sync.OnceValue(o.lowerTexts)
		all.latest = o
	}
	return all.latest
}

func (o *offer) digest() string {
	sum := sha256.New()
	for _, choice := range o.choices {
		sum.Write([]byte(choice.Pin.Digest))
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

func (o *offer) lowerTexts() []string {
	texts := make([]string, len(o.choices))
	for i, c := range o.choices {
		texts[i] = strings.ToLower(strings.Join(slices.Concat([]string{c.ID, c.Name, c.Description}, c.Trigger, c.Tags), " "))
	}
	return texts
}

// has reports whether a choice's texts have all the words, which are in lower case.
func (o *offer) has(choice int, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(o.texts()[choice], word) })
}
