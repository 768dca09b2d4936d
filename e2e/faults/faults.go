//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/skillbus/skillbus/internal/wire"
)

type faultKind string

const (
	kill      faultKind = "kill"
	pause     faultKind = "pause"
	blackHole faultKind = "black hole"
	reset     faultKind = "reset"
)

type fault struct {
	// before is the number of the request that it comes before.
	before int
	target *process
	kind   faultKind
	lasts  time.Duration
	// lossy ends a black hole with a reset, so that what it swallowed never arrives.
	lossy bool
	// stranding parts a server only from its peers, so that its clients stay with it.
	stranding bool
}

func (f fault) String() string {
	text := fmt.Sprintf("%s of %s for %s", f.kind, f.target.name, f.lasts)
	if f.lossy {
		text += ", losing what it holds"
	}
	if f.stranding {
		text += ", with its clients"
	}
	return text
}

// schedule spreads the faults over the requests. Any three in a row hit each role,
// and each dozen has every kind for every role. One in four outlasts a lease, and
// one in four comes together with the fault before.
func schedule(o options, c *cluster) (faults []fault) {
	random := rand.New(rand.NewPCG(o.seed, 1))
	roles, decks := []role{workerRole, serverRole, routerRole}, map[role][]int{}
	for i := range o.faults {
		r := roles[i%len(roles)]
		if len(decks[r]) == 0 {
			decks[r] = random.Perm(4)
		}
		f := fault{
			before: (i + 1) * o.runs / (o.faults + 1), target: c.members[r][random.IntN(len(c.members[r]))],
			kind: []faultKind{kill, pause, blackHole, reset}[decks[r][0]], lasts: time.Duration(500+random.IntN(3000)) * time.Millisecond,
		}
		decks[r] = decks[r][1:]
		f.lossy = f.kind == blackHole && random.IntN(2) == 0
		f.stranding = r == serverRole && (f.kind == blackHole || f.kind == reset) && random.IntN(2) == 0
		if random.IntN(4) == 0 {
			f.lasts += wire.Lease + time.Second
		}
		if random.IntN(4) == 0 && i > 0 {
			f.before = faults[i-1].before
		}
		faults = append(faults, f)
	}
	return faults
}

// injector keeps to what three replicas promise: while one server is at fault or
// catching up, the other two are left alone. All other faults may overlap.
type injector struct {
	*cluster
	counts map[role]map[faultKind]int
	// busy is locked while a process has a fault. The servers share one.
	busy    map[*process]*sync.Mutex
	running sync.WaitGroup
}

func newInjector(c *cluster) *injector {
	in := &injector{cluster: c, counts: map[role]map[faultKind]int{}, busy: map[*process]*sync.Mutex{}}
	servers := new(sync.Mutex)
	for _, p := range c.all() {
		if in.counts[p.role], in.busy[p] = map[faultKind]int{}, new(sync.Mutex); p.role == serverRole {
			in.busy[p] = servers
		}
	}
	return in
}

// start returns once the fault has begun.
func (in *injector) start(ctx context.Context, f fault) {
	busy := in.busy[f.target]
	if busy.Lock(); ctx.Err() != nil {
		busy.Unlock()
		return
	}
	in.log.Print(f)
	in.counts[f.target.role][f.kind]++
	mend := in.inflict(f)
	in.running.Go(func() {
		defer busy.Unlock()
		wire.Sleep(ctx, f.lasts)
		err := mend()
		for _, p := range in.all() {
			if err == nil && (p == f.target || p.role == serverRole && f.target.role == serverRole) {
				err = in.awaitReady(p)
			}
		}
		if err != nil {
			in.abort(err)
			return
		}
		in.log.Printf("%s is back", f.target.name)
	})
}

func (in *injector) wait() { in.running.Wait() }

func (in *injector) inflict(f fault) (mend func() error) {
	switch f.kind {
	case kill:
		f.target.end(syscall.SIGKILL)()
		return f.target.start
	case pause:
		f.target.signal(syscall.SIGSTOP)
		return func() error { f.target.signal(syscall.SIGCONT); return nil }
	}
	mends := map[*link]func(){}
	for _, l := range in.links {
		route := l.from != nil && l.from.role == serverRole
		switch {
		case l.from != f.target && l.to != f.target, f.stranding && !route:
		case f.kind == reset:
			mends[l] = l.cut()
		default:
			mends[l] = l.swallow()
		}
	}
	return func() error {
		for l, mend := range mends {
			if f.lossy {
				l.cut()()
			}
			mend()
		}
		return nil
	}
}
