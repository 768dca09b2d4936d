package router

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/internal/registry"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// The cache shares the results of reads that have a cache_ttl between one user's
// runs. It is in memory, and losing it costs only another read. Whenever a step of
// that user's may change something, a new mark voids all of their results. With no
// mark, none counts, since the stream may have lost the one that voided it.

// cached is a read's result.
type cached struct {
	Run  string `json:"run"`
	Step string `json:"step"`
	skills.Result
	// Began is no later than the read, and Until the end of its cache_ttl.
	Began time.Time `json:"began"`
	Until time.Time `json:"until"`
}

// cacheUse spares a bus on which no skill has a cache_ttl all work for the cache.
type cacheUse struct {
	mu         sync.Mutex
	generation uint64
	seen       bool
}

func (r *Router) caches() bool {
	use := &r.cacheUse
	use.mu.Lock()
	defer use.mu.Unlock()
	if generation := r.registry.Generation(); !use.seen && generation != use.generation {
		use.generation = generation
		use.seen = slices.ContainsFunc(r.registry.Offered(), func(c *registry.Choice) bool { return c.CacheTTL > 0 })
	}
	return use.seen
}

func (r *Router) cacheStream() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: r.prefix.Stream("CACHE"), Subjects: []string{r.internal("cache", "*", "*")}, Storage: jetstream.MemoryStorage,
		MaxMsgsPerSubject: 1, MaxBytes: 64 << 20, Discard: jetstream.DiscardOld,
	}
}

func (t *turn) cacheSubject(name string) string {
	return t.internal("cache", jsonx.Digest(t.state.Owner()), name)
}

// resultSubject is false for a step whose arguments are too large to compare.
func (t *turn) resultSubject(st *machine.Step) (string, bool) {
	work := t.state.Work(st)
	// A handler reads "today" in the request's time zone.
	_, zone := work.Time.Zone()
	return t.cacheSubject(jsonx.Digest(skills.Args{"skill": jsonx.Must(work.Digest), "args": work.Args.JSON(), "zone": jsonx.Must(zone)})), !work.Large
}

// recall answers from the cache the steps that are about to be queued.
func (t *turn) recall() error {
	if !slices.ContainsFunc(t.state.Steps, func(st machine.Step) bool { return t.state.MayRecall(&st) }) {
		return nil
	}
	for missed := []string{}; ; {
		pending := t.state.Pending(t.owed)
		i := slices.IndexFunc(pending, func(e machine.Effect) bool {
			return e.Dispatch != nil && t.state.MayRecall(e.Dispatch) && !slices.Contains(missed, e.Dispatch.ID)
		})
		if i < 0 {
			return nil
		}
		st := pending[i].Dispatch
		missed = append(missed, st.ID)
		if hit, ok := t.lookUp(st); ok {
			if err := t.feed(machine.Input{Recalled: &machine.Recalled{Step: st.ID, Run: hit.Run, Result: hit.Result}}); err != nil {
				return err
			}
		}
	}
}

func (t *turn) lookUp(st *machine.Step) (hit cached, ok bool) {
	subject, ok := t.resultSubject(st)
	if !ok {
		return hit, false
	}
	mark, err := t.streams.cache.GetLastMsgForSubject(t.ctx, t.cacheSubject("changed"))
	if errors.Is(err, jetstream.ErrMsgNotFound) && t.appended && st.Queued.Equal(t.state.Updated) {
		// A first mark names the step that is only now to be queued, whose result it does
		// not void. If it is not stored, that result is not shared.
		_, _ = t.js.Publish(t.ctx, t.cacheSubject("changed"), []byte(t.key.Run+" "+st.ID),
			jetstream.WithExpectLastSequencePerSubject(0), jetstream.WithRetryAttempts(0))
	}
	if err != nil {
		return hit, false
	}
	msg, err := t.streams.cache.GetLastMsgForSubject(t.ctx, subject)
	if err != nil || json.Unmarshal(msg.Data, &hit) != nil || time.Now().After(hit.Until) {
		return hit, false
	}
	return hit, mark.Time.Before(hit.Began) || string(mark.Data) == hit.Run+" "+hit.Step
}

// remember stores the result that a step has just reported.
func (t *turn) remember(st *machine.Step) {
	if !t.state.Cacheable(st) || !st.Ran() || st.Stored != nil {
		return
	}
	if subject, ok := t.resultSubject(st); ok {
		result := cached{t.key.Run, st.ID, st.Result, st.Queued, st.Queued.Add(st.Skill.CacheTTL.Std())}
		if _, err := t.js.Publish(t.ctx, subject, jsonx.Must(result), jetstream.WithRetryAttempts(0)); err != nil {
			t.Log.Warn("could not cache a result", "skill", st.Pin.Skill, "cause", err)
		}
	}
}

// forget voids the user's results, before a step's claim, report or settlement is recorded.
func (t *turn) forget() error {
	if !t.caches() {
		return nil
	}
	if t.state.Position == 0 {
		if err := t.read(); err != nil {
			return err
		}
	}
	_, err := t.js.Publish(t.ctx, t.cacheSubject("changed"), nil, jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		err = t.restoreVolatile(t.ctx) // the broker has lost the results too
	}
	return err
}
