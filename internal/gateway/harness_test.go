package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-openapi/jsonpointer"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

func must[T any](value T, err error) T { return bustest.Must(value, err) }

// holders are the test's tokens, by their secrets.
var holders = map[string]Holder{
	"shop":    {Caller: "shop", Approves: true},
	"agent":   {Caller: "shop"},
	"ana":     {Caller: "shop", User: "ana", Approves: true},
	"ben":     {Caller: "shop", User: "ben", Approves: true},
	"finance": {Caller: "finance", Approves: true},
}

const (
	echo = `{"skill": "lab/echo", "args": {"n": 1}}`
	send = `{"skill": "lab/send"}`
	slow = `{"skill": "lab/slow"}`
)

// site is a gateway on a real bus. Each exchange with it is checked against the OpenAPI document.
type site struct {
	testing.TB
	*bustest.Bus
	server     *Server
	url        string
	stopRouter func()
	// finish lets the steps of lab/slow end.
	finish func()
}

var grants = router.Options{Policy: policy.Policy{
	Callers:    map[string]policy.Caller{"shop": {Namespaces: []string{"lab", "bank"}}, "finance": {}},
	Namespaces: map[string]policy.Namespace{"bank": {Approvers: []string{"finance"}}},
}}

func newSite(t testing.TB) *site {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	gate := make(chan struct{})
	s := &site{TB: t, Bus: bustest.New(t), finish: sync.OnceFunc(func() { close(gate) })}
	s.stopRouter = s.Router(grants)
	s.Worker(
		bustest.Skill{Manifest: `{"id": "lab/echo", "description": "Repeats its arguments.", "trigger": ["重复一遍"], "permission_level": "read_only"}`, Handler: bustest.Echo},
		bustest.Skill{Manifest: `{"id": "lab/greet", "description": "Greets a guest.", "trigger": ["greet the guest"], "permission_level": "read_only", "parameters": {"name": "string!"}}`, Handler: bustest.Echo},
		bustest.Skill{Manifest: `{"id": "lab/send", "description": "Sends a parcel.", "side_effects": ["parcel"]}`, Handler: bustest.Echo},
		bustest.Skill{Manifest: `{"id": "bank/pay", "description": "Pays a bill.", "side_effects": ["payment"]}`, Handler: bustest.Echo},
		bustest.Skill{Manifest: `{"id": "lab/lose", "description": "Loses its way.", "side_effects": ["x"]}`, Handler: func(context.Context, json.RawMessage) (skills.Result, error) {
			return skills.Result{}, io.ErrUnexpectedEOF
		}},
		bustest.Skill{Manifest: `{"id": "lab/slow", "description": "Takes long.", "permission_level": "read_only"}`, Handler: func(ctx context.Context, args json.RawMessage) (skills.Result, error) {
			select {
			case <-gate:
			case <-ctx.Done():
			}
			return skills.Result{Output: args}, ctx.Err()
		}},
	)
	t.Cleanup(s.finish)
	opts := Options{Loopback: true, Public: must(url.Parse("https://bus.example.com")), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	for secret, holder := range holders {
		opts.Tokens = append(opts.Tokens, Token{secret, sha256.Sum256([]byte(secret)), holder})
	}
	s.server = must(New(s.Conn(), opts))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.url = "http://" + listener.Addr().String()
	go func() { _ = s.server.Serve(listener) }()
	t.Cleanup(func() { _ = s.server.Close() })
	return s
}

// request is a GET, or with a body a POST as curl sends it. headers are names and values in turn.
func (s *site) request(token, path, body string, headers ...string) *http.Request {
	req := must(http.NewRequestWithContext(s.Ctx, http.MethodGet, s.url+path, strings.NewReader(body)))
	if body != "" {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		if req.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			req.Host = pair[1]
		}
	}
	return req
}

type response struct {
	testing.TB
	header http.Header
	body   []byte
}

func (s *site) call(status int, token, path, body string, headers ...string) response {
	s.Helper()
	req := s.request(token, path, body, headers...)
	resp := must(http.DefaultClient.Do(req))
	defer func() { _ = resp.Body.Close() }()
	got := response{s.TB, resp.Header, must(io.ReadAll(resp.Body))}
	if resp.StatusCode != status {
		s.Fatalf("%s %s as %s: want %d, got %d: %.500s", req.Method, path, token, status, resp.StatusCode, got.body)
	}
	if err := conforms(req, status, got.body); err != nil {
		s.Errorf("%s %s breaks the OpenAPI document: %v", req.Method, path, err)
	}
	return got
}

func decoded[T any](r response) (value T) {
	r.Helper()
	if err := json.Unmarshal(r.body, &value); err != nil {
		r.Fatalf("%v in %s", err, r.body)
	}
	return value
}

func (r response) run(status bus.Status) *bus.Run {
	r.Helper()
	return bustest.Expect(r, status, decoded[*bus.Run](r))
}

func (r response) refusal(code string) {
	r.Helper()
	if got := decoded[struct{ Error bus.Error }](r).Error; got.Code != code {
		r.Errorf("want %s, got %v", code, &got)
	}
}

func waitOf(run *bus.Run) string { return fmt.Sprintf(`{"wait": %q}`, run.Waiting[0].ID) }

// message is one server-sent event.
type message struct{ id, kind, data string }

// events opens a stream, and returns a function that gives its next event, or nothing at its end.
func (s *site) events(token, path string, headers ...string) (next func() message) {
	s.Helper()
	resp := must(http.DefaultClient.Do(s.request(token, path, "", headers...)))
	s.Cleanup(func() { _ = resp.Body.Close() })
	if resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Type") != "text/event-stream" {
		s.Fatalf("%s: %s, %s", path, resp.Status, resp.Header)
	}
	lines := bufio.NewScanner(resp.Body)
	return func() (m message) {
		for lines.Scan() && (lines.Text() != "" || m.kind == "") {
			name, value, _ := strings.Cut(lines.Text(), ": ")
			if field := map[string]*string{"id": &m.id, "event": &m.kind, "data": &m.data}[name]; field != nil {
				*field = value
			}
		}
		return m
	}
}

var spec = sync.OnceValue(func() any { return must(jsonschema.UnmarshalJSON(bytes.NewReader(must(openAPI())))) })

// resolve follows a pointer into the document, and then any reference that stands there.
func resolve(pointer string) (at string, node map[string]any) {
	found, _, _ := new(must(jsonpointer.New(pointer))).Get(spec())
	node, _ = found.(map[string]any)
	if ref, ok := node["$ref"].(string); ok {
		return resolve(strings.TrimPrefix(ref, "#"))
	}
	return pointer, node
}

func fits(pointer string, value []byte) error {
	compiler := jsonschema.NewCompiler()
	must(0, compiler.AddResource("urn:api", spec()))
	return must(compiler.Compile("urn:api#" + (&url.URL{Fragment: pointer}).EscapedFragment())).Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(value))))
}

func documented(pattern string) string { return strings.Replace(pattern, "...", "", 1) }

var patterns = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, byMethod := range new(Server).routes() {
		for method := range byMethod {
			mux.Handle(method+" "+pattern, http.NotFoundHandler())
		}
	}
	return mux
})

// conforms checks an answer against its operation's schema, and that each parameter which worked is described.
func conforms(req *http.Request, status int, body []byte) error {
	_, pattern := patterns().Handler(req)
	method, pattern, known := strings.Cut(pattern, " ")
	if !known {
		return nil
	}
	path := "/paths/" + jsonpointer.Escape(documented(pattern))
	operation := path + "/" + strings.ToLower(method)
	at, described := resolve(operation + "/responses/" + strconv.Itoa(status))
	if described == nil && status >= http.StatusBadRequest {
		at, _ = resolve(operation + "/responses/default")
		return fits(at+"/content/application~1json/schema", body)
	}
	unknown := req.URL.Query()
	for _, holder := range []string{path, operation} {
		for i := range 20 {
			if _, parameter := resolve(fmt.Sprint(holder, "/parameters/", i)); parameter["in"] == "query" {
				unknown.Del(parameter["name"].(string))
			}
		}
	}
	if described == nil || len(unknown) > 0 {
		return fmt.Errorf("it lacks the status %d, or the parameters %v", status, unknown)
	}
	return fits(at+"/content/application~1json/schema", body)
}
