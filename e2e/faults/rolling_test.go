//go:build unix

package main

import (
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
)

// rollout is a bus on one server, whose processes a test replaces.
type rollout struct {
	*testing.T
	*load
	unsent []order
}

func newRollout(t *testing.T, routers, workers int) *rollout {
	c, err := startCluster(t.Context(), bin, folder(t), shape{servers: 1, routers: routers, workers: workers, concurrency: 4}, t.Output())
	check(t, err)
	t.Cleanup(c.close)
	l, err := newLoad(t.Context(), c, 1000, patience)
	check(t, err)
	t.Cleanup(l.close)
	return &rollout{t, l, orders(1, 1000)}
}

// order sends the next of the mix, or with asks, those in their place.
func (r *rollout) order(count int, asks string) {
	for _, o := range r.unsent[:count] {
		if asks != "" {
			o.asks, o.deny = asks, false
		}
		// A parent that a drain has cut short is reviewed if its child is then denied.
		o.deny = o.deny && o.asks != checkout
		r.send(o)
	}
	r.unsent = r.unsent[count:]
}

// hold locks a turnstile until open is called, or the test ends.
func (r *rollout) hold(t *turnstile) (open func()) {
	t.Lock()
	open = sync.OnceFunc(t.Unlock)
	r.Cleanup(open)
	return open
}

func (r *rollout) awaitAt(t *turnstile, count int64) {
	r.Helper()
	bustest.Eventually(r, "runs wait at the turnstile", func() bool { return t.waiting.Load() >= count })
}

func (r *rollout) awaitEnds() {
	r.Helper()
	bustest.Eventually(r, "all runs have ended", func() bool { return int(r.ended.Load()) == len(r.sent) })
}

func (r *rollout) launch(p *process) {
	r.Helper()
	check(r.T, p.start())
	check(r.T, r.awaitReady(p))
}

func (r *rollout) newWorker(version string) *process {
	p := r.add(workerRole)
	check(r.T, r.configureWorker(p, version))
	r.launch(p)
	return p
}

// drain sends SIGTERM, and returns a wait for a clean exit.
func (r *rollout) drain(p *process) (wait func()) {
	exit := p.end(syscall.SIGTERM)
	return func() {
		r.Helper()
		if status := exit(); status != 0 {
			r.Errorf("%s ended with the status %d", p.name, status)
		}
	}
}

// passes checks that every run ended as its sender meant, and none needed a review.
func (r *rollout) passes() *report {
	r.Helper()
	result, err := r.finish()
	check(r.T, err)
	if !result.Passed || sum(result.Reviews) > 0 || result.Runs[bus.Succeeded] == 0 {
		r.Errorf("\n%s", result)
	}
	return result
}

// paidBy is the version that paid an order, once the load has finished.
func (r *rollout) paidBy(o order) string {
	entries := r.bank.ledger[o.name()]
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.Event == paid }); i >= 0 {
		return entries[i].Version
	}
	return ""
}

func TestSIGTERMLetsAWorkerFinishItsSteps(t *testing.T) {
	r := newRollout(t, 1, 1)
	open := r.hold(&r.bank.door)
	r.order(3, pay)
	r.awaitAt(&r.bank.door, 3)
	drained := r.drain(r.members[workerRole][0])
	bustest.Eventually(t, "the worker offers nothing more", func() bool {
		skill, err := r.clients[callers[0]].Skill(t.Context(), pay)
		return err == nil && skill.Workers == 0
	})
	open()
	drained()
	r.passes() // with no worker left
}

func TestSIGTERMLeavesARoutersRunsToTheNext(t *testing.T) {
	r := newRollout(t, 1, 1)
	open, router := r.hold(&r.bank.door), r.members[routerRole][0]
	r.order(2, pay)
	r.awaitAt(&r.bank.door, 2)
	r.order(40, "")
	r.drain(router)()
	open()
	r.launch(router)
	r.passes()
}

func TestRoutersRestartInTurn(t *testing.T) {
	r := newRollout(t, 2, 2)
	for _, router := range slices.Repeat(r.members[routerRole], 2) {
		before := r.ended.Load()
		r.order(60, "")
		bustest.Eventually(t, "runs are under way", func() bool { return r.ended.Load() > before+5 })
		r.drain(router)()
		r.launch(router)
	}
	r.passes()
}

func TestWorkersAreUpgradedAndRolledBack(t *testing.T) {
	r := newRollout(t, 2, 2)
	old, was := slices.Clone(r.members[workerRole]), "1.0.0"
	wanted := map[order]string{}
	expect := func(count int, version string) {
		for _, o := range r.sent[len(r.sent)-count:] {
			wanted[o] = version
		}
	}
	for _, version := range []string{"2.0.0", "1.0.0"} {
		// Payments are running, others wait for approval, and more steps are queued than there are slots.
		openBank := r.hold(&r.bank.door)
		r.order(3, pay)
		r.awaitAt(&r.bank.door, 3)
		expect(3, was)
		openDesk := r.hold(&r.desk)
		r.order(3, pay)
		r.order(2, checkout)
		r.awaitAt(&r.desk, 5)
		expect(5, version)
		r.order(20, reserve)
		r.awaitAt(&r.bank.door, 8)
		r.order(30, "")

		for i, p := range old {
			old[i] = r.newWorker(version)
			drained := r.drain(p)
			openBank()
			drained()
		}
		openDesk()
		r.awaitEnds()
		was = version
	}
	r.passes()
	for o, version := range wanted {
		if got := r.paidBy(o); got != version {
			t.Errorf("%s (%s) was paid by version %q, want %s", o.name(), o.asks, got, version)
		}
	}
}
