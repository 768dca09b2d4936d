package skilltest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/skillbus/skillbus/internal/executor"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/model"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

// Tester runs cases.
type Tester struct {
	// Skills are those whose manifests are known. A mock of any other is taken unchecked.
	Skills []*skills.Skill
	// Handlers run the skills that are written in Go, by id.
	Handlers map[string]worker.Handler
	// Live lets the skill under test run even if it asks first, and reach its own
	// server or Chat if the case has no mock of that kind. The skills that it calls
	// are mocked all the same.
	Live bool
	Chat *model.Client
}

// ErrActs refuses a program that may have side effects, which no mock can catch.
var ErrActs = errors.New("is not declared free of side effects, and what a program does cannot be mocked")

// rootStep is the id that the machine gives the subject's step.
const rootStep = "s1"

// reaches reports whether running a skill would reach anything that is not mocked.
func (t *Tester) reaches(s *skills.Skill, mocks Mocks) bool {
	lacks := func(is func(Mock) bool) bool { return t.Live && !slices.ContainsFunc(mocks, is) }
	switch run := s.Run; {
	case run == nil, len(run.Command) > 0, run.Python != "":
		return true
	case run.HTTP != nil:
		return lacks(isHTTP)
	case run.MCP != nil:
		return lacks(isTool)
	}
	return s.Run.Prompt != "" && lacks(isModel)
}

func isHTTP(m Mock) bool  { return m.HTTP != "" }
func isTool(m Mock) bool  { return m.Tool != "" }
func isModel(m Mock) bool { return m.Model != nil }

// equip gives the subject its environment and its handler. release is never nil.
func (r *run) equip(c Case) (release func(), err error) {
	var releases []func()
	release = func() {
		for _, undo := range slices.Backward(releases) {
			undo()
		}
	}
	s, acts := r.subject, r.reaches(r.subject, c.Mocks)
	switch {
	case s.Run == nil && r.Handlers[s.ID] == nil:
		return release, fmt.Errorf("%s has no run, so only its own worker can run it", s.ID)
	case acts && s.AsksFirst() && !r.Live:
		return release, fmt.Errorf("%s %w", s.ID, ErrActs)
	}
	env, opts := map[string]string{}, executor.Options{Chat: r.Chat}
	switch {
	case acts:
	case s.Run.HTTP != nil:
		env, opts.Transport = standInEnv(s), (*transport)(r)
	case s.Run.MCP != nil:
		r.handler = r.callTool
		return release, nil
	case s.Run.Prompt != "":
		var stop func()
		if opts.Chat, stop, err = r.serveModel(); err != nil {
			return release, err
		}
		releases = append(releases, stop)
	}
	maps.Copy(env, c.Env)
	for name, value := range env {
		undo, err := setenv(name, value)
		if err != nil {
			return release, fmt.Errorf("env: %q: %w", name, err)
		}
		releases = append(releases, undo)
	}
	if r.handler = r.Handlers[s.ID]; s.Run != nil {
		executors := executor.New(opts)
		releases = append(releases, func() { _ = executors.Close() }) // the case's outcome is known by then
		r.handler, err = executors.Handler(s)
	}
	return release, err
}

func setenv(name, value string) (undo func(), err error) {
	before, was := os.LookupEnv(name)
	return func() {
		// Neither can fail for a name that was set.
		if _ = os.Unsetenv(name); was {
			_ = os.Setenv(name, before)
		}
	}, os.Setenv(name, value)
}

// standInEnv replaces the variables of a mocked request, so that a test needs no
// secret and a snapshot holds none.
func standInEnv(s *skills.Skill) map[string]string {
	env := map[string]string{}
	for _, name := range s.Requires.Env {
		if env[name] = "test-" + strings.ToLower(name); strings.HasPrefix(s.Run.HTTP.URL, "${"+name+"}") {
			host := cmp.Or(append(slices.Clone(s.Requires.Hosts), "*")...)
			env[name] = "https://" + strings.Replace(host, "*", "test.invalid", 1)
		}
	}
	return env
}

// exchange records a call, and finds its mock.
func (r *run) exchange(e Exchange, is func(Mock) bool) (*Mock, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m, own := r.script.take(e.Sent, is), r.note(rootStep)
	if m != nil && isHTTP(*m) && m.Error == "" {
		e.Status = cmp.Or(m.Status, http.StatusOK)
	}
	if own.Calls = append(own.Calls, e); m == nil {
		return nil, r.refuse("the call of " + e.To)
	}
	return m, nil
}

func (r *run) callTool(_ context.Context, args json.RawMessage) (skills.Result, error) {
	tool := r.subject.Run.MCP.Tool
	m, err := r.exchange(Exchange{To: "tool " + tool, Sent: args}, func(m Mock) bool { return m.Tool == tool })
	if err != nil {
		return skills.Result{}, err
	}
	return m.answer()
}

// transport answers a run's requests from its mocks. It opens no connection.
type transport run

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	e := Exchange{To: req.Method + " " + req.URL.Redacted()}
	for name := range t.subject.Run.HTTP.Headers {
		if value := req.Header.Get(name); value != "" {
			e.Headers = with(e.Headers, name, value)
		}
	}
	if req.Body != nil {
		body, err := io.ReadAll(req.Body)
		if err = errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
		// A multipart body's boundary is random.
		if _, boundary, found := strings.Cut(req.Header.Get("Content-Type"), "boundary="); found {
			body = bytes.ReplaceAll(body, []byte(boundary), []byte("boundary"))
		}
		if e.Sent = body; len(body) > 0 && !json.Valid(body) {
			e.Sent = jsonx.Must(string(body))
		}
	}
	m, err := (*run)(t).exchange(e, func(m Mock) bool { return isHTTP(m) && m.fits(req) })
	if err != nil {
		return nil, err
	}
	if m.Error != "" {
		return nil, errors.New(m.Error)
	}
	body, header := []byte(jsonx.Text(m.Body)), http.Header{"Content-Type": {"application/json"}}
	if jsonx.Kind(m.Body) == "string" {
		header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	for name, value := range m.Headers {
		header.Set(name, value)
	}
	return &http.Response{
		StatusCode: cmp.Or(m.Status, http.StatusOK), Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)), Request: req,
	}, nil
}

func (m *Mock) fits(req *http.Request) bool {
	method, target, err := m.request()
	if err != nil || method != "" && method != req.Method || cmp.Or(target.Path, "/") != cmp.Or(req.URL.Path, "/") ||
		target.Host != "" && !strings.EqualFold(target.Scheme+target.Host, req.URL.Scheme+req.URL.Host) {
		return false
	}
	for name, values := range target.Query() {
		if !slices.Equal(values, req.URL.Query()[name]) {
			return false
		}
	}
	return true
}

// serveModel answers a real client from the mocks, on loopback.
func (r *run) serveModel() (client *model.Client, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, fmt.Errorf("serve the mocked model: %w", err)
	}
	if client, err = model.New(model.Options{BaseURL: "http://" + listener.Addr().String() + "/v1", Name: "mock"}); err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: http.HandlerFunc(r.complete)}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return client, func() { _ = server.Close() }, nil
}

func (r *run) complete(w http.ResponseWriter, req *http.Request) {
	var asked struct {
		Messages []openai.ChatCompletionMessage `json:"messages"`
	}
	var m *Mock
	err := json.NewDecoder(req.Body).Decode(&asked)
	if err == nil {
		// Line by line, so that a snapshot shows which line of a prompt changed.
		var lines []string
		for _, message := range asked.Messages {
			lines = append(lines, strings.Split(message.Role+": "+message.Content, "\n")...)
		}
		m, err = r.exchange(Exchange{To: "model", Sent: jsonx.Must(lines)}, isModel)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusGone)
		return
	}
	reply := jsonx.Text(jsonx.Must(m.Model))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{Choices: []openai.ChatCompletionChoice{{ // a client that has gone needs no answer
		FinishReason: openai.FinishReasonStop, Message: openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: reply},
	}}})
}
