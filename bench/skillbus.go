package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/load"
	"github.com/skillbus/skillbus/worker"
)

const (
	requestStream = "AGENT_REQUESTS"
	traceStream   = "AGENT_TRACE"
	resultStream  = "AGENT_RESULTS"
)

var warnings = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))

func (s *site) connect(url string) (*nats.Conn, error) {
	nc, err := nats.Connect(url)
	if err == nil {
		s.onClose(nc.Close)
	}
	return nc, err
}

// serve starts `skillbus serve` on a data folder, and does not wait for it.
func (s *site) serve(ctx context.Context, data string, args ...string) (_ *server, url string, err error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, "", err
	}
	args = append([]string{"serve", "--data", data, "--listen", loopback(ports[0]), "--encoder", "none"}, args...)
	p, err := s.start(s.command(ctx, s.program("skillbus"), args...))
	return p, "nats://" + loopback(ports[0]), err
}

// served is a new `skillbus serve` that is ready.
func (s *site) served(ctx context.Context) (url string, err error) {
	p, url, err := s.serve(ctx, s.path("data"))
	if err != nil {
		return "", err
	}
	return url, p.says(ctx, "msg=ready")
}

// natsServers starts one that syncs every write for each folder, as a cluster if
// there are several.
func (s *site) natsServers(ctx context.Context, folders ...string) (url string, err error) {
	ports, err := freePorts(2 * len(folders))
	if err != nil {
		return "", err
	}
	var routes []string
	for _, port := range ports[len(folders):] {
		routes = append(routes, "nats://"+loopback(port))
	}
	for i, folder := range folders {
		name := fmt.Sprint("nats", i)
		config := fmt.Sprintf("server_name: %s\nlisten: %s\njetstream {store_dir: %q, sync_interval: always}\n", name, loopback(ports[i]), folder)
		if len(folders) > 1 {
			config += fmt.Sprintf("cluster {name: bench, listen: %q, routes: %s}\n", loopback(ports[len(folders)+i]), jsonx.Must(routes))
		}
		if err := s.write(name+".conf", config); err != nil {
			return "", err
		}
		p, err := s.start(s.command(ctx, s.program("nats-server"), "-c", name+".conf"))
		if err == nil {
			err = p.says(ctx, "Server is ready")
		}
		if err != nil {
			return "", err
		}
	}
	return "nats://" + loopback(ports[0]), nil
}

// router starts one whose key is in a data folder, and returns the URL of its metrics.
func (s *site) router(ctx context.Context, url, data string, replicas int) (_ *server, metrics string, err error) {
	ports, err := freePorts(1)
	if err == nil {
		err = s.write("router.yaml", fmt.Sprint("replicas: ", replicas))
	}
	if err != nil {
		return nil, "", err
	}
	p, err := s.start(s.command(ctx, s.program("router"),
		"--server", url, "--data", data, "--encoder", "none", "--config", "router.yaml", "--metrics", loopback(ports[0])))
	if err != nil {
		return nil, "", err
	}
	return p, "http://" + loopback(ports[0]) + "/metrics", p.says(ctx, "msg=ready")
}

// crew says how this process uses a bus.
type crew struct {
	// connections is how many the clients share. With none, each client is a plain
	// NATS connection of its own.
	connections int
	// concurrency is each worker's, or zero for the default.
	workers, concurrency int
}

// skillbus is a bus with this process's clients and workers on it.
type skillbus struct {
	*site
	url     string
	js      jetstream.JetStream
	clients []*bus.Client
	plain   []*nats.Conn
	// stopWorkers may be called before the site closes.
	stopWorkers func()
}

func (s *site) join(ctx context.Context, url string, c crew) (*skillbus, error) {
	nc, err := s.connect(url)
	if err != nil {
		return nil, err
	}
	b := &skillbus{site: s, url: url, stopWorkers: func() {}}
	if b.js, err = jetstream.New(nc); err != nil {
		return nil, err
	}
	for range c.connections {
		if nc, err = s.connect(url); err != nil {
			return nil, err
		}
		client, err := bus.New(nc, nil)
		if err != nil {
			return nil, err
		}
		b.clients = append(b.clients, client)
	}
	for range c.workers {
		if nc, err = s.connect(url); err != nil {
			return nil, err
		}
		stop, err := load.StartWorker(ctx, nc, load.Namespace, worker.Options{Concurrency: c.concurrency, Log: warnings})
		if err != nil {
			return nil, err
		}
		others := b.stopWorkers
		b.stopWorkers = func() { others(); stop() }
		s.onClose(stop)
	}
	return b, nil
}

func (b *skillbus) prepare(_ context.Context, plan load.Plan, clients int) (load.Call, string, error) {
	req := plan.Request(load.Namespace)
	if len(b.clients) > 0 {
		return load.Ask(b.clients, req), connections(min(clients, len(b.clients))), nil
	}
	for len(b.plain) < clients {
		nc, err := b.connect(b.url)
		if err != nil {
			return nil, "", err
		}
		b.plain = append(b.plain, nc)
	}
	body := jsonx.Must(req)
	return func(ctx context.Context, client int) error { return askPlainly(ctx, b.plain[client], body) }, connections(clients), nil
}

func connections(count int) string {
	if count == 1 {
		return "1 connection"
	}
	return fmt.Sprint(count, " connections")
}

// askPlainly is what a caller with only a NATS library does.
func askPlainly(ctx context.Context, nc *nats.Conn, body []byte) error {
	reply, err := nc.RequestWithContext(ctx, "agent.ask", body)
	if err != nil {
		return err
	}
	return succeeded(reply.Data)
}

// succeeded checks a run's JSON.
func succeeded(data []byte) error {
	var run struct{ Status bus.Status }
	if json.Unmarshal(data, &run) != nil || run.Status != bus.Succeeded {
		return fmt.Errorf("the answer was %.400s", data)
	}
	return nil
}

func (b *skillbus) held(ctx context.Context) (holding, error) { return heldInStreams(ctx, b.js) }

// heldInStreams counts a run that has both a trace and a result. The bytes leave out
// the requests, which are kept only until the trace has them.
func heldInStreams(ctx context.Context, js jetstream.JetStream) (holding, error) {
	states, err := fileStreams(ctx, js)
	h := holding{runs: int64(min(states[traceStream].NumSubjects, states[resultStream].NumSubjects))}
	for name, state := range states {
		if name != requestStream && !strings.HasPrefix(name, "KV_") {
			h.bytes += int64(state.Bytes)
		}
	}
	return h, err
}

func fileStreams(ctx context.Context, js jetstream.JetStream) (map[string]jetstream.StreamState, error) {
	states := map[string]jetstream.StreamState{}
	streams := js.ListStreams(ctx)
	for info := range streams.Info() {
		if info.Config.Storage == jetstream.FileStorage {
			states[info.Config.Name] = info.State
		}
	}
	return states, streams.Err()
}
