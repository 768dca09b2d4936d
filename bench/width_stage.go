package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/load"
	"github.com/skillbus/skillbus/worker"
)

const (
	goSkill   = load.Namespace + "/bench_read"
	oldestRun = "oldest"
)

var errNoQdrant = errors.New("QDRANT_URL is not set")

// shape is what sets one stage apart from another.
type shape struct {
	skills, runs  int
	model, qdrant bool
}

// stage is a `skillbus serve` with generated skills and runs, and a client for each interface.
type stage struct {
	*site
	shape
	env      []string
	nc       *nats.Conn
	client   *bus.Client
	gateway  string
	web      *http.Client
	sessions map[string]*mcp.ClientSession

	asked    int
	exported bool
}

// stages makes each when a case first needs it.
type stages struct {
	*site
	flags *widthCmd
	// backend is the URL of what the skills and the model call.
	backend string
	made    map[shape]*stage
	faults  map[shape]error
}

func newStages(s *site, flags *widthCmd) *stages {
	backend := newBackend()
	s.onClose(backend.Close)
	return &stages{s, flags, backend.URL, map[shape]*stage{}, map[shape]error{}}
}

func (all *stages) get(ctx context.Context, wc widthCase, size int) (*stage, error) {
	wanted := shape{skills: all.flags.Skills, model: wc.via == viaModel, qdrant: wc.via == viaQdrant}
	switch wc.by {
	case bySkills:
		wanted.skills = size
	case byRuns:
		wanted.runs = size
	}
	if wanted.qdrant && os.Getenv("QDRANT_URL") == "" {
		return nil, errNoQdrant
	}
	if all.made[wanted] == nil {
		s := &stage{site: &site{lab: all.lab, dir: all.path(fmt.Sprint("stage", len(all.made)))}, shape: wanted}
		all.onClose(s.close)
		all.made[wanted], all.faults[wanted] = s, s.set(ctx, all)
	}
	return all.made[wanted], all.faults[wanted]
}

func (s *stage) skillbus(ctx context.Context, args ...string) *exec.Cmd {
	cmd := s.command(ctx, s.program("skillbus"), args...)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// configure sets the environment that the server and the commands share, and returns the prefix.
func (s *stage) configure(all *stages) (prefix string) {
	prefix = "agent"
	var passed []string
	if s.model {
		s.env = append(s.env, "SKILLBUS_MODEL=scripted", "OPENAI_BASE_URL="+all.backend+"/v1")
	}
	if s.qdrant {
		// The prefix names the collection, which must be no real bus's.
		prefix, passed = fmt.Sprint("bench-", s.skills), []string{"QDRANT_URL", "QDRANT_API_KEY"}
	}
	if all.flags.Encoder != "none" {
		passed = append(passed, "HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT")
	}
	for _, name := range passed {
		s.env = append(s.env, name+"="+os.Getenv(name))
	}
	s.env = append(s.env, "SKILLBUS_PREFIX="+prefix, "SKILLBUS_ENCODER="+all.flags.Encoder, "SKILLBUS_DATA="+s.path("data"), "XDG_CONFIG_HOME="+s.dir)
	return prefix
}

func (s *stage) set(ctx context.Context, all *stages) error {
	ports, err := freePorts(2)
	if err = errors.Join(err, s.writeInputs(all.backend, all.flags.Steps)); err != nil {
		return err
	}
	prefix, token := s.configure(all), rand.Text()
	serve := s.skillbus(ctx, "serve", "--skills", "pack", "--config", "limits.yaml", "--listen", loopback(ports[0]), "--http", loopback(ports[1]))
	serve.Env = append(serve.Env, "SKILLBUS_TOKEN="+token)
	p, err := s.start(serve)
	if err == nil {
		err = p.says(ctx, "msg=ready")
	}
	if err != nil {
		return err
	}
	s.env = append(s.env, "NATS_URL="+loopback(ports[0]))
	if s.nc, err = s.connect(loopback(ports[0])); err != nil {
		return err
	}
	if s.client, err = bus.New(s.nc, &bus.Options{Prefix: prefix}); err != nil {
		return err
	}
	stop, err := load.StartWorker(ctx, s.nc, load.Namespace, worker.Options{Prefix: prefix, Concurrency: 256, Log: warnings})
	if err != nil {
		return err
	}
	s.onClose(stop)
	s.gateway, s.web = "http://"+loopback(ports[1]), &http.Client{Transport: bearer(token)}
	if err := errors.Join(s.openSessions(context.WithoutCancel(ctx)), s.awaitVectors(ctx, all.flags.Encoder), s.fill(ctx)); err != nil {
		return err
	}
	megabytes, err := p.residentMB()
	notef("serving %+v in %s MB", s.shape, figure(megabytes))
	return err
}

func (s *stage) openSessions(ctx context.Context) error {
	s.sessions = map[string]*mcp.ClientSession{}
	for via, transport := range map[string]mcp.Transport{
		viaMCP:   &mcp.StreamableClientTransport{Endpoint: s.gateway + "/mcp", HTTPClient: s.web},
		viaStdio: &mcp.CommandTransport{Command: s.skillbus(ctx, "mcp")},
	} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(ctx, transport, nil)
		if err != nil {
			return fmt.Errorf("%s: %w", via, err)
		}
		s.sessions[via] = session
		s.onClose(func() { _ = session.Close() }) // its server is about to stop
	}
	return nil
}

// awaitVectors waits out the encoding that a router does in the background, which would slow every case.
func (s *stage) awaitVectors(ctx context.Context, encoder string) error {
	if encoder == "none" {
		return nil
	}
	return eventually(ctx, 5*time.Minute, func(ctx context.Context) error {
		for i := range min(s.skills, 20) {
			run, err := s.client.Ask(ctx, bus.Request{Text: generate(s.skills - 1 - i*s.skills/20).request, DryRun: true})
			if err != nil {
				return err
			}
			if run.Decision == nil || len(run.Decision.Candidates) == 0 || run.Decision.Candidates[0].Vector == 0 || len(run.Notes) > 0 {
				return fmt.Errorf("skills have no vectors: %s", strings.Join(run.Notes, "; "))
			}
		}
		return nil
	})
}

// fill stores runs of three steps, and for each nine of them one in words.
func (s *stage) fill(ctx context.Context) error {
	plan := load.Plan{Steps: 3, Payload: 50}.Request(load.Namespace)
	oldest := plan
	oldest.ID = oldestRun
	if err := load.Succeeded(s.client.Ask(ctx, oldest)); err != nil || s.runs < 2 {
		return err
	}
	var count atomic.Int64
	return load.Measure(ctx, load.Options{Clients: 256, Runs: s.runs - 1}, func(ctx context.Context, _ int) error {
		if n := int(count.Add(1)); n%10 == 0 {
			return load.Succeeded(s.client.Ask(ctx, bus.Request{Text: generate(n / 10 % s.skills).request}))
		}
		return load.Succeeded(s.client.Ask(ctx, plan))
	}).Err()
}

// bearer is a transport that adds a token.
type bearer string

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(req)
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
