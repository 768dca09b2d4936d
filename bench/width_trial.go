package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/load"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

// trial is a case at one size. It keeps its first error, so cases check none.
type trial struct {
	*stage
	ctx context.Context
	// n is the size, and repeat counts the times before this one.
	n, repeat int

	started      time.Time
	conversation string
	err          error
}

// restart leaves what came before out of the time.
func (t *trial) restart() { t.started = time.Now() }

func (t *trial) check(err error) {
	if t.err == nil {
		t.err = err
	}
}

// ask expects a request to succeed.
func (t *trial) ask(via string, req bus.Request) {
	req.ID = bus.NewID()
	switch via {
	case viaNATS:
		t.check(succeeded(t.nats("ask", jsonx.Must(req))))
	case viaHTTP:
		t.check(succeeded(t.http("/v1/runs?wait=30s", jsonx.Must(req))))
	case viaMCP, viaStdio:
		t.check(succeeded(t.mcp(via, "using-agent-skills", toolArgs{ID: req.ID, Request: req.Text, Skill: req.Skill, Args: req.Args, Conversation: req.Conversation})))
	case viaCLI:
		args := []string{"ask", req.Text}
		if req.Skill != "" {
			args = []string{"call", req.Skill}
		}
		if req.Args != nil {
			args = append(args, "--args", string(jsonx.Must(req.Args)))
		}
		if req.Conversation != "" {
			args = append(args, "--conversation", req.Conversation)
		}
		t.cli(args...)
	default:
		t.run(req, bus.Succeeded)
	}
}

// run asks through the Go client, and expects a status.
func (t *trial) run(req bus.Request, want bus.Status) *bus.Run {
	run, err := t.client.Ask(t.ctx, req)
	if t.check(err); err != nil {
		return &bus.Run{}
	}
	if run.Status != want {
		t.check(fmt.Errorf("want %s, got %.400s", want, jsonx.Must(run)))
	}
	return run
}

func (t *trial) nats(subject string, body []byte) []byte {
	reply, err := t.nc.RequestWithContext(t.ctx, "agent."+subject, body)
	if t.check(err); err != nil {
		return nil
	}
	if reply.Header.Get("Nats-Service-Error-Code") != "" {
		t.check(fmt.Errorf("%s: %.400s", subject, reply.Data))
	}
	return reply.Data
}

// http is a POST if there is a body, and else a GET.
func (t *trial) http(path string, body []byte) []byte {
	req, err := http.NewRequestWithContext(t.ctx, http.MethodGet, t.gateway+path, bytes.NewReader(body))
	if t.check(err); err != nil {
		return nil
	}
	if body != nil {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := t.web.Do(req)
	if t.check(err); err != nil {
		return nil
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	if t.check(err); res.StatusCode >= http.StatusMultipleChoices {
		t.check(fmt.Errorf("%s: %s: %.400s", path, res.Status, data))
	}
	return data
}

// toolArgs are the arguments of any of the bus's MCP tools.
type toolArgs struct {
	ID           string      `json:"id,omitempty"`
	Request      string      `json:"request,omitempty"`
	Skill        string      `json:"skill,omitempty"`
	Args         skills.Args `json:"args,omitempty"`
	Conversation string      `json:"conversation,omitempty"`
	Query        string      `json:"query,omitempty"`
	Run          string      `json:"run,omitempty"`
}

// mcp returns a tool's structured content.
func (t *trial) mcp(via, tool string, args toolArgs) []byte {
	result, err := t.sessions[via].CallTool(t.ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if t.check(err); err != nil {
		return nil
	}
	if result.IsError {
		t.check(fmt.Errorf("%s: %.400s", tool, jsonx.Must(result.Content)))
	}
	return jsonx.Must(result.StructuredContent)
}

// cli runs skillbus to its exit, which must be 0.
func (t *trial) cli(args ...string) []byte {
	var said strings.Builder
	cmd := t.skillbus(t.ctx, args...)
	cmd.Stderr = &said
	printed, err := cmd.Output()
	if err != nil {
		all := string(printed) + said.String()
		t.check(fmt.Errorf("%w: %s", err, strings.TrimSpace(all[max(0, len(all)-400):])))
	}
	return printed
}

// words is a request that one of the generated skills fits, another each time.
func (t *trial) words() string {
	t.asked++
	return generate(t.asked % t.skills).request
}

// bundle exports the bus's runs once, with its key as trace.pub.
func (t *trial) bundle() string {
	const file = "out/bundle.jsonl"
	if !t.exported {
		t.cli("trace", "export", "-o", file)
		t.check(t.write("trace.pub", string(t.cli("trace", "key"))))
		t.exported = t.err == nil
	}
	return file
}

// nextTurn is a request in a conversation that has had n turns.
func (t *trial) nextTurn() bus.Request {
	if t.repeat == 0 {
		t.conversation = bus.NewID()
		for i := 0; i < t.n && t.err == nil; i++ {
			t.run(bus.Request{Text: t.words(), Conversation: t.conversation}, bus.Succeeded)
		}
	}
	return bus.Request{Text: t.words(), Conversation: t.conversation}
}

// addAndFind starts a worker with a skill that no router has seen, and searches until it is found.
func (t *trial) addAndFind() {
	name := "x" + bus.NewID()
	w, err := worker.New(t.nc, worker.Options{Name: "zoo", Transient: true, Log: warnings})
	if t.check(err); err != nil {
		return
	}
	feed := skills.Define[struct{}, struct{}](skills.Manifest{ID: "zoo/" + name, Description: "Feeds the " + name + "."})
	t.check(worker.Handle(w, feed, func(context.Context, struct{}) (struct{}, error) { return struct{}{}, nil }))
	stop, err := load.Start(t.ctx, w)
	if t.check(err); err != nil {
		return
	}
	t.onClose(stop)
	t.check(eventually(t.ctx, wire.CallTimeout, func(ctx context.Context) error {
		found, err := t.client.Search(ctx, "feed the "+name)
		if err == nil && !slices.ContainsFunc(found, func(m bus.Match) bool { return m.ID == feed.Manifest.ID }) {
			err = fmt.Errorf("%s was not found", feed.Manifest.ID)
		}
		return err
	}))
}
