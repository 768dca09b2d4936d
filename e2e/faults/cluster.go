//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/tracing"
)

// build compiles the router, and the NATS server that go.mod pins.
func build(ctx context.Context, bin string) error {
	out, err := exec.CommandContext(ctx, "go", "build", "-o", bin+string(filepath.Separator),
		"github.com/nats-io/nats-server/v2", "github.com/skillbus/skillbus/cmd/router").CombinedOutput()
	if err != nil {
		return fmt.Errorf("build the programs, which works only inside the repository: %w\n%s", err, out)
	}
	return nil
}

// shape is how many there are of each process, and how many steps a worker runs at once.
type shape struct{ servers, routers, workers, concurrency int }

// cluster is a bus of real processes, and the bank that its workers act on.
type cluster struct {
	shape
	bin, dir string
	log      *log.Logger
	bank     *bank
	members  map[role][]*process
	links    []*link
	// keys are the routers' public ones, read from their files and not from the bus.
	keys []string
	// ctx ends, with the cause, when a process dies unasked or cannot start.
	ctx   context.Context
	abort context.CancelCauseFunc
}

// startCluster starts all processes at once, as an orchestrator would, and waits until each is ready.
func startCluster(ctx context.Context, bin, dir string, s shape, progress io.Writer) (_ *cluster, err error) {
	c := &cluster{shape: s, bin: bin, dir: dir, members: map[role][]*process{}, log: log.New(progress, "", log.Ltime|log.Lmicroseconds)}
	c.ctx, c.abort = context.WithCancelCause(ctx)
	if err := os.MkdirAll(c.path("logs"), 0o700); err != nil {
		return nil, err
	}
	if c.bank, err = openBank(c.path("logs", "ledger.jsonl")); err != nil {
		return nil, err
	}
	for range s.servers {
		c.add(serverRole)
	}
	for _, server := range c.members[serverRole] {
		err = errors.Join(err, c.configureServer(server))
	}
	for range s.routers {
		err = errors.Join(err, c.configureRouter(c.add(routerRole)))
	}
	for range s.workers {
		err = errors.Join(err, c.configureWorker(c.add(workerRole), "1.0.0"))
	}
	for _, step := range []func(*process) error{(*process).start, c.awaitReady} {
		for _, p := range c.all() {
			if err == nil {
				err = step(p)
			}
		}
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) path(names ...string) string { return filepath.Join(c.dir, filepath.Join(names...)) }

func (c *cluster) all() []*process {
	return slices.Concat(c.members[serverRole], c.members[routerRole], c.members[workerRole])
}

func (c *cluster) add(r role) *process {
	name := fmt.Sprint(r, "-", len(c.members[r])+1)
	p := &process{name: name, role: r, env: []string{"HOME=" + c.dir}, logPath: c.path("logs", name+".log"), died: c.abort}
	c.members[r] = append(c.members[r], p)
	return p
}

// address is where a server listens for "nats", "cluster" or "monitoring", or empty
// while it does not. It picks free ports at each start, and its links follow it.
func (c *cluster) address(server *process, kind string) string {
	l := server.alive()
	if l == nil {
		return ""
	}
	var ports map[string][]string
	data, err := os.ReadFile(c.path(fmt.Sprintf("nats-server_%d.ports", l.cmd.Process.Pid)))
	if err != nil || json.Unmarshal(data, &ports) != nil || len(ports[kind]) == 0 {
		return ""
	}
	_, address, _ := strings.Cut(ports[kind][0], "://")
	return address
}

// connect links a process, or with nil the harness, to each other server.
func (c *cluster) connect(from *process, kind string) (urls []string, err error) {
	for _, server := range c.members[serverRole] {
		if server == from {
			continue
		}
		l, err := newLink(from, server, func() string { return c.address(server, kind) })
		if err != nil {
			return nil, err
		}
		c.links, urls = append(c.links, l), append(urls, l.url())
	}
	return urls, nil
}

func (c *cluster) configureServer(p *process) error {
	config := fmt.Sprintf("server_name: %s\nlisten: \"127.0.0.1:-1\"\nhttp: \"127.0.0.1:-1\"\nports_file_dir: %q\n"+
		"jetstream { store_dir: %q, sync_interval: always }\n", p.name, c.dir, c.path(p.name))
	routes, err := c.connect(p, "cluster")
	if err != nil {
		return err
	}
	if len(routes) > 0 {
		// Servers tell each other and clients their addresses, which would lead round the links.
		deadEnd, err := newLink(nil, nil, func() string { return "" })
		if err != nil {
			return err
		}
		deadEnd.swallow()
		c.links = append(c.links, deadEnd)
		config += fmt.Sprintf("cluster { name: faults, listen: \"127.0.0.1:-1\", advertise: %q, no_advertise: true, routes: %s }\n",
			deadEnd.listener.Addr(), jsonx.Must(routes))
	}
	p.argv = []string{filepath.Join(c.bin, "nats-server"), "-c", c.path(p.name + ".conf")}
	return os.WriteFile(p.argv[2], []byte(config), 0o600)
}

func (c *cluster) configureRouter(p *process) error {
	urls, err := c.connect(p, "nats")
	if err != nil {
		return err
	}
	key := c.path(p.name + ".key")
	signer, err := tracing.OpenSigner(key)
	if err != nil {
		return err
	}
	c.keys = append(c.keys, signer.Public())
	config := fmt.Sprintf("server: %s\ntrace_key: %q\nreplicas: %d\nencoder: none\ncallers:\n", strings.Join(urls, ","), key, c.servers)
	for _, caller := range callers {
		config += fmt.Sprintf("  %s: {namespaces: [shop]}\n", caller)
	}
	p.argv = []string{filepath.Join(c.bin, "router"), "--config", c.path(p.name + ".yaml")}
	return os.WriteFile(p.argv[2], []byte(config), 0o600)
}

func (c *cluster) configureWorker(p *process, version string) error {
	urls, err := c.connect(p, "nats")
	self, selfErr := os.Executable()
	settings := workerSettings{strings.Join(urls, ","), c.bank.listener.Addr().String(), version, c.concurrency}
	p.argv, p.env = []string{self}, append(p.env, workerVariable+"="+string(jsonx.Must(settings)))
	return errors.Join(err, selfErr)
}

// awaitReady waits until a server has caught up on all its streams, or another process says that it is ready.
func (c *cluster) awaitReady(p *process) error {
	ctx, cancel := context.WithTimeoutCause(c.ctx, 3*time.Minute, fmt.Errorf("%s did not get ready", p.name))
	defer cancel()
	for p.role == serverRole && !c.healthy(p) || p.role != serverRole && !strings.Contains(p.said(), "msg=ready") {
		if !wire.Sleep(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (c *cluster) healthy(server *process) bool {
	address := c.address(server, "monitoring")
	if address == "" {
		return false
	}
	response, err := (&http.Client{Timeout: wire.CallTimeout}).Get("http://" + address + "/healthz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (c *cluster) close() {
	c.abort(errors.New("the cluster has stopped"))
	for _, p := range slices.Backward(c.all()) {
		p.end(syscall.SIGKILL)()
	}
	for _, l := range c.links {
		l.close()
	}
	c.bank.close()
}
