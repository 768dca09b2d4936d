package router

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/skillbus/skillbus/internal/wire"
)

// Each caller has a lane of its own for its requests, its verbs and its calls of
// the decider: a consumer and slots. So no caller's backlog stands before another's
// work, and no kind of input before another kind.

const timerConsumer = "timers"

func laneName(caller string) string { return "caller-" + caller }

func (r *Router) forEachCaller(subjects func(caller string) []string, ackWait time.Duration) (consumers []jetstream.ConsumerConfig) {
	for _, caller := range r.Policy.CallerNames() {
		consumers = append(consumers, wire.Consumer(laneName(caller), ackWait, subjects(caller)...))
	}
	return consumers
}

func (r *Router) requestsOf(caller string) []string {
	if caller == wire.DefaultCaller {
		return []string{r.prefix.Subject("requests"), r.prefix.Subject("requests", caller)}
	}
	return []string{r.prefix.Subject("requests", caller)}
}

// pullers take all of a router's stored inputs, until serving ends.
func (r *Router) pullers(serving context.Context) []wire.Puller {
	// What one caller has in flight is what another's work waits behind.
	callers, writers := r.Policy.CallerNames(), 256
	if len(callers) > 1 {
		writers = 32
	}
	// The lanes share the decider's slots, and get them in the order of their asking.
	thoughts := make(chan struct{}, r.Thoughts)
	inputs := r.prefix.Stream(inputStream)
	all := []wire.Puller{{Stream: inputs, Consumer: timerConsumer, Slots: wire.NewSlots(16), Handle: r.takeTimer}}
	for _, caller := range callers {
		lane := laneName(caller)
		all = append(all,
			wire.Puller{Stream: r.prefix.Stream(requestStream), Consumer: lane, Slots: wire.NewSlots(writers), Handle: r.paced(serving, caller)},
			wire.Puller{Stream: inputs, Consumer: lane, Slots: wire.NewSlots(min(writers, 64)), Handle: r.takeVerb},
			wire.Puller{
				Stream: r.prefix.Stream(thinkStream), Consumer: lane, Slots: wire.NewSlots(r.Thoughts),
				Handle: func(msg jetstream.Msg) {
					thoughts <- struct{}{}
					outage := r.think(serving, msg)
					if <-thoughts; outage {
						wire.Sleep(serving, 250*time.Millisecond) // or a long queue would hammer the model
					}
				},
			})
	}
	return all
}

// paced takes a caller's requests at its rate, if it has one.
func (r *Router) paced(serving context.Context, caller string) func(jetstream.Msg) {
	perSecond := r.Policy.RateOf(caller)
	if perSecond == 0 {
		return r.takeRequest
	}
	limiter := rate.NewLimiter(rate.Limit(perSecond), max(1, int(perSecond)))
	return func(msg jetstream.Msg) {
		if !isRepeat(msg) && limiter.Wait(serving) != nil {
			r.requeue(msg, 0)
			return
		}
		r.takeRequest(msg)
	}
}
