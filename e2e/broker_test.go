//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
)

var buildServer = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", bin, "github.com/nats-io/nats-server/v2").CombinedOutput()
})

// server is a nats-server process that syncs every write.
type server struct {
	*process
	m           *machine
	port, extra string
}

// natsServer starts one, and points the machine's programs at it. extra is more of its config.
func (m *machine) natsServer(extra string) *server {
	if out, err := buildServer(); err != nil {
		m.Fatalf("%v: %s", err, out)
	}
	s := &server{m: m, port: "-1", extra: extra}
	s.start()
	m.env = append(m.env, "NATS_URL="+s.url())
	return s
}

// start keeps the port and the folder of the time before.
func (s *server) start() {
	s.m.write("nats.conf", fmt.Sprintf("host: 127.0.0.1\nport: %s\njetstream {store_dir: nats, sync_interval: always}\n%s", s.port, s.extra))
	s.process = s.m.start("nats-server", "-c", "nats.conf")
	s.port = s.await(`(?s)client connections on 127.0.0.1:(\d+).*Server is ready`)
}

func (s *server) url() string { return "nats://127.0.0.1:" + s.port }

func (m *machine) connect(url string) *nats.Conn {
	nc := must(nats.Connect(url, nats.MaxReconnects(-1)))
	m.Cleanup(nc.Close)
	return nc
}

func (m *machine) client(url, caller string) *bus.Client {
	return must(bus.New(m.connect(url), &bus.Options{Caller: caller}))
}

// metric sums the series whose name and labels match a pattern.
func (p *process) metric(pattern string) (sum float64) {
	for _, series := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllStringSubmatch(p.metrics(), -1) {
		sum += must(strconv.ParseFloat(series[1], 64))
	}
	return sum
}
