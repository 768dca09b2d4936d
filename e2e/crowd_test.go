//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
)

var (
	crowd     = flag.Int("crowd", 0, "run TestCrowd with this many waiting runs, and as many queued requests")
	crowdWait = flag.Duration("crowd-wait", 10*time.Minute, "when TestCrowd's approvals expire, which must be after its restart")
)

var countWords = bus.Request{Skill: "text/word_count", Args: bustest.Args(`{"text":"a b c"}`)}

// TestCrowd measures what a quiet caller notices of two that are not, and then
// kills the router and the broker under all their timers.
func TestCrowd(t *testing.T) {
	if *crowd == 0 {
		t.Skip("a measurement; give -crowd 100000")
	}
	m := newMachine(t)
	m.lifetime = 2 * time.Hour
	slowModel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-time.After(20 * time.Second):
			fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"content":"{\"plan\":[],\"confidence\":1}"}}]}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(slowModel.Close)
	m.write("bus.yaml", fmt.Sprintf("callers: {waiting: {namespaces: mail}, loud: {namespaces: text}, quiet: {namespaces: text}}\n"+
		"limits: {wait: %s}\nmodel: {name: slow, base_url: %q}\nmetrics: 127.0.0.1:0", *crowdWait, slowModel.URL))
	broker := m.natsServer("")
	router := m.service("router", "--config", "bus.yaml")
	m.service("skillworker", "--skills", "builtin:office")
	quiet := m.client(broker.url(), "quiet")
	idle := latency(t, quiet, "idle")

	started := time.Now()
	flood(t, m.client(broker.url(), "waiting"), bus.Request{Skill: "mail/send_email", Args: bustest.Args(`{"to":"a@example.com", "body":"hello"}`)})
	settle(t, "the approvals are open", func() bool { return router.metric(`skillbus_router_waits_total{kind="approval"}`) >= float64(*crowd) })
	flood(t, m.client(broker.url(), "loud"), bus.Request{Text: "count the words in this"})
	latency(t, quiet, "while the loud caller's requests are being taken")
	settle(t, "the requests are queued", func() bool { return router.metric(`skillbus_router_backlog{caller="loud",kind="requests"}`) == 0 })
	time.Sleep(15 * time.Second) // for the last of them to get their timers
	t.Logf("%.0f decisions are queued", router.metric(`skillbus_router_backlog{caller="loud",kind="decisions"}`))
	if crowded := latency(t, quiet, "in the crowd"); crowded > 2*idle {
		t.Errorf("the median is %.1f times the idle one", float64(crowded)/float64(idle))
	}
	t.Logf("the broker's peak is %d MB", broker.peakMB())
	checkPeak(t, router)

	if time.Since(started) > *crowdWait {
		t.Fatal("approvals have expired before the restart; raise -crowd-wait")
	}
	router.signal(syscall.SIGKILL)
	broker.signal(syscall.SIGKILL)
	broker.start()
	var mu sync.Mutex
	expired := map[string]bool{}
	must(m.connect(broker.url()).Subscribe("agent.results.waiting.*", func(msg *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		if decode[*bus.Run](result{TB: t, stdout: string(msg.Data)}).Status == bus.Expired {
			expired[msg.Subject] = true
		}
	}))
	router = m.service("router", "--config", "bus.yaml")
	settle(t, "the decisions are queued again", func() bool {
		return router.metric(`skillbus_router_backlog{caller="loud",kind="decisions"}`) > 0.98*float64(*crowd)-500
	})
	// Nobody asks about these runs, so only their timers can end them.
	settle(t, "every approval has expired", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(expired) == *crowd
	})
	checkPeak(t, router)
}

func flood(t *testing.T, client *bus.Client, request bus.Request) {
	var sent atomic.Int64
	var senders sync.WaitGroup
	started := time.Now()
	for range 32 {
		senders.Go(func() {
			for sent.Add(1) <= int64(*crowd) {
				must(client.Submit(t.Context(), request))
			}
		})
	}
	senders.Wait()
	t.Logf("stored %d requests in %s", *crowd, time.Since(started).Round(time.Second))
}

func settle(t *testing.T, what string, holds func() bool) {
	t.Helper()
	started := time.Now()
	for ; !holds(); time.Sleep(time.Second) {
		if time.Since(started) > *crowdWait+20*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
	t.Logf("%s after %s", what, time.Since(started).Round(time.Second))
}

// latency is the median of direct calls, one at a time, for five seconds.
func latency(t *testing.T, client *bus.Client, when string) time.Duration {
	var times []time.Duration
	for first := time.Now(); time.Since(first) < 5*time.Second; {
		started := time.Now()
		expect(t, bus.Succeeded, must(client.Ask(t.Context(), countWords)))
		times = append(times, time.Since(started))
	}
	slices.Sort(times)
	t.Logf("a direct call %s: median %s, 99th percentile %s, of %d", when, times[len(times)/2], times[len(times)*99/100], len(times))
	return times[len(times)/2]
}

// peakMB is the most resident memory that the process has had, or zero where /proc does not say.
func (p *process) peakMB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
		return must(strconv.Atoi(string(peak[1]))) * 1024 / 1e6
	}
	return 0
}

func checkPeak(t *testing.T, router *process) {
	if t.Logf("the router's peak is %d MB", router.peakMB()); router.peakMB() >= 500 {
		t.Error("that is 500 MB or more")
	}
}
