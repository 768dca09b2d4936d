package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillbus/skillbus/internal/jsonx"
)

var (
	verbs = strings.Fields("count list find measure compare rank summarise check estimate locate describe audit")
	nouns = strings.Fields("invoices shipments sensors tickets contracts vehicles patients courses recipes permits donors turbines " +
		"orchards leases claims parcels samples routes vendors tenants")
)

// generated is a skill that shares its verb and noun with many others, and a request for it.
type generated struct{ name, description, request string }

func generate(index int) generated {
	random := rand.New(rand.NewPCG(2, uint64(index)))
	verb, noun := verbs[random.IntN(len(verbs))], nouns[random.IntN(len(nouns))]
	brand, place := coin(random), coin(random)
	return generated{
		name:        fmt.Sprintf("%s_%s_%s", verb, brand, noun),
		description: fmt.Sprintf("Use it to %s the %s %s of the %s division. Not for changing them.", verb, brand, noun, place),
		request:     fmt.Sprintf("%s the %s %s of %s", verb, brand, noun, place),
	}
}

// coin makes up a word.
func coin(random *rand.Rand) string {
	var word []byte
	for range 4 {
		word = append(word, "bdfgklmnprtvz"[random.IntN(13)], "aiou"[random.IntN(4)])
	}
	return string(word)
}

// prose is sentences of made-up words, as if pasted after a request.
func prose(bytes, seed int) string {
	random := rand.New(rand.NewPCG(3, uint64(seed)))
	var text strings.Builder
	for text.Len() < bytes {
		fmt.Fprintf(&text, "Our %s was %s in the %s. ", coin(random), coin(random), coin(random))
	}
	return text.String()[:bytes]
}

// kit has a skill for each executor and for each kind of wait. %[1]s is the backend's URL.
const kit = `skills:
- {id: kit/command, description: Echoes through a program., side_effects: [], run: {command: [cat]}}
- {id: kit/python, description: Echoes through Python., side_effects: [], run: {python: "kit.py:echo"}}
- {id: kit/parent, description: Delegates to children., side_effects: [], parameters: {calls: integer!}, run: {python: "kit.py:parent"}}
- {id: kit/http, description: Echoes through a web service., side_effects: [], run: {http: {method: POST, url: "%[1]s/echo"}}}
- {id: kit/mcp, description: Echoes through a tool server., side_effects: [], run: {mcp: {url: "%[1]s/mcp", tool: echo}}}
- {id: kit/spare, description: Stands idle., side_effects: [], run: {command: [cat]}}
- {id: kit/send, description: Sends a postcard., side_effects: [mail], run: {http: {method: POST, url: "%[1]s/echo"}}}
- {id: kit/hang, description: Hangs midway., side_effects: [mail], timeout: 20ms, run: {command: [sleep, "9"]}}
- {id: kit/seats, description: Reserves seats., trigger: [reserve seats], side_effects: [], parameters: {seats: integer!}, run: {command: [cat]}}
`

const kitPython = `def echo(params):
    return params


def parent(params, ctx):
    return [ctx.call("` + goSkill + `", {"n": n, "data": ""}) for n in range(params["calls"])]
`

// writeInputs writes the pack, the Go skill's manifest, cases for eval, and the same skills as an MCP server's tools.
func (s *stage) writeInputs(backend string, steps int) error {
	var pack, cases, tools []string
	for i := range s.skills {
		g := generate(i)
		pack = append(pack, fmt.Sprintf(`{"id": "gen/%s", "description": %q, "side_effects": [], "run": {"http": {"method": "POST", "url": "%s/echo"}}}`,
			g.name, g.description, backend))
		cases = append(cases, fmt.Sprintf(`{"text": %q, "expect": ["gen/%s"]}`, g.request, g.name))
		tools = append(tools, fmt.Sprintf(`{"name": %q, "description": %q, "inputSchema": {"type": "object"}}`, g.name, g.description))
	}
	manifests := fmt.Sprintf(kit, backend)
	if s.model {
		manifests += "- {id: kit/prompt, description: Has the model reply., side_effects: [], run: {prompt: reply.md}}\n"
	}
	for _, length := range []int{steps, 10 * steps} {
		manifests += fmt.Sprintf("- id: kit/flow%d\n  description: A flow of length %[1]d.\n  run:\n    workflow:\n", length)
		for i, after := 0, ""; i < length; i, after = i+1, fmt.Sprint("w", i) {
			manifests += fmt.Sprintf("    - {id: w%d, skill: kit/http, args: {step: %[1]d}, after: [%s]}\n", i, after)
		}
	}
	var errs []error
	for name, text := range map[string]string{
		"pack/gen/skills.jsonl": strings.Join(pack, "\n"),
		"pack/kit/skills.yaml":  manifests,
		"pack/kit/kit.py":       kitPython,
		"pack/kit/reply.md":     "Reply briefly.",
		"go.json":               `{"id": "` + goSkill + `", "description": "No-op for skillbus bench.", "permission_level": "read_only"}`,
		"cases.jsonl":           strings.Join(cases[:min(len(cases), 20)], "\n"),
		"tools.json":            `{"tools": [` + strings.Join(tools, ",") + "]}",
		"limits.yaml":           "limits: {steps: 500, calls_per_skill: 500}",
		"out/.keep":             "",
	} {
		errs = append(errs, s.write(name, text))
	}
	return errors.Join(errs...)
}

var generatedID = regexp.MustCompile(`gen/\w+`)

// newBackend serves what the skills call, and a model that answers at once with the first candidate.
func newBackend() *httptest.Server {
	mux := http.NewServeMux()
	answer := func(path string, reply func(body []byte) []byte) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // a broken call fails its step
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(reply(body))
		})
	}
	answer("POST /echo", func(body []byte) []byte { return body })
	answer("POST /v1/chat/completions", func(body []byte) []byte {
		chosen := jsonx.Must([]string{string(generatedID.Find(body))})
		content := fmt.Sprintf(`{"analysis": "It fits.", "selected_skills": %s, "plan": %[1]s, "confidence": 0.9, "need_clarification": false, `+
			`"request": %q, "triggers": ["do nothing for now"], "not_for": []}`, chosen, generate(0).request)
		return fmt.Appendf(nil, `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": %s}}]}`, jsonx.Must(content))
	})
	tools := mcp.NewServer(&mcp.Implementation{Name: "backend", Version: "1"}, nil)
	tools.AddTool(&mcp.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type": "object"}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}, nil
		})
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
	return httptest.NewServer(mux)
}
