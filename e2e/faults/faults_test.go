//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"
)

// bin holds the programs, which only the tests that start a cluster build.
var (
	bin   string
	built = sync.OnceValue(func() error { return build(context.Background(), bin) })
)

// patience only ends a test that has failed.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) != "" {
		main()
	}
	var err error
	if bin, err = os.MkdirTemp("", "skillbus-faults-"); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(bin)
	os.Exit(code)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is for one cluster. It stays if the test fails.
func folder(t *testing.T) string {
	t.Parallel()
	check(t, built())
	dir, err := os.MkdirTemp("", "skillbus-faults-")
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs and the ledger are in %s", dir)
		} else {
			check(t, os.RemoveAll(dir))
		}
	})
	return dir
}

func TestAShortFaultRun(t *testing.T) {
	// This seed pauses a worker past its lease, kills a server and a worker, and cuts off a router.
	o := options{runs: 600, faults: 4, window: 100, seed: 2569, patience: patience}
	r, err := faultRun(t.Context(), bin, folder(t), o, t.Output())
	check(t, err)
	if t.Logf("\n%s", r); !r.Passed || r.Chains != o.runs || r.Replayed != o.runs || r.Entries[paid] == 0 || r.Entries[denied] == 0 {
		t.Fail()
	}
	for _, role := range []role{serverRole, routerRole, workerRole} {
		if sum(r.Faults[role]) == 0 {
			t.Errorf("no %s had a fault", role)
		}
	}
}

func TestEachDozenFaultsHasEveryKindForEveryRole(t *testing.T) {
	c := &cluster{members: map[role][]*process{}}
	for _, r := range []role{serverRole, routerRole, workerRole} {
		c.add(r)
	}
	faults := schedule(options{runs: 1000, faults: 24, seed: 7}, c)
	seen := map[string]int{}
	for i, f := range faults {
		seen[fmt.Sprint(f.target.role, " ", f.kind)]++
		if i > 0 && f.before < faults[i-1].before || f.before >= 1000 {
			t.Errorf("fault %d comes before request %d, so it would never be injected", i, f.before)
		}
	}
	for pair, count := range seen {
		if count != 2 {
			t.Errorf("%s comes %d times", pair, count)
		}
	}
}
