//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/load"
)

func TestBenchOnAPrivateBus(t *testing.T) {
	m := newMachine(t)
	m.write("disk/kept", "")
	got := decode[load.Result](m.skillbus(0, "bench", "--json", "--dir", "disk", "--duration", "100ms", "--clients", "4", "--connections", "2",
		"--workers", "2", "--steps", "3", "--side-effect", "--payload", "1kB", "--delay", "5ms"))
	if got.Runs < 4 || got.Failed != 0 || got.RunsPerS <= 0 || got.P50 < 15 || got.P99 < got.P50 {
		t.Errorf("got %+v", got)
	}
	if left := must(os.ReadDir(m.path("disk"))); len(left) != 1 {
		t.Errorf("it left %v", left)
	}
	if _, err := os.Stat(m.path("data")); err == nil {
		t.Error("it made the user's data folder")
	}
	m.skillbus(2, "bench", "--clients", "0").says("--clients must be between 1 and")
	m.skillbus(2, "bench", "--fan-out", "--steps", "9", "--payload", "100kB").says("over 512 KiB")
}

func TestBenchOnANamedBus(t *testing.T) {
	m := newMachine(t)
	m.write("bus.yaml", "callers: {shop: {namespaces: [shop]}, boss: {}}\nnamespaces: {shop: {approvers: [boss]}}\n")
	_, url := m.serve("--config", "bus.yaml")
	bench := func(status int, args ...string) result {
		return m.skillbus(status, append([]string{"bench", "-s", url, "--duration", "50ms", "--clients", "2"}, args...)...)
	}
	bench(1, "--caller", "stranger").says("stranger", "forbidden")
	bench(1, "--caller", "shop").says("not granted the namespace bench", "--namespace")
	bench(1, "--caller", "shop", "--namespace", "shop", "--side-effect").says("may not approve")
	bench(0, "--caller", "shop", "--namespace", "shop", "--steps", "3", "--fan-out").says("stay in that bus's trace", "runs a second")

	client := m.client(url, "shop")
	latest := must(client.List(t.Context(), bus.Query{Limit: 1})).Runs[0]
	if run := expect(t, bus.Succeeded, must(client.Get(t.Context(), latest.ID))); len(run.Steps) != 3 {
		t.Errorf("the last run has the steps %s", planOf(run))
	}
	if listed := m.skillbus(0, "skills", "list", "-s", url, "--caller", "shop"); strings.Contains(listed.stdout, "bench_") {
		t.Errorf("its skills stayed:\n%s", listed.stdout)
	}
}
