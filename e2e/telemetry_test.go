//go:build unix

package e2e

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/model/modeltest"
	"github.com/skillbus/skillbus/internal/pythontest"
)

const (
	otelTrace, otelCaller = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	otelContent           = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true"
)

type otelSpan struct {
	*otlp.Span
	service string
}

func (s otelSpan) id() string { return hex.EncodeToString(s.SpanId) }

func (s otelSpan) attribute(key string) string {
	for _, a := range s.Attributes {
		if a.Key == key && a.Value.GetIntValue() != 0 {
			return fmt.Sprint(a.Value.GetIntValue())
		} else if a.Key == key {
			return a.Value.GetStringValue()
		}
	}
	return ""
}

// otelCollector takes OTLP over HTTP and gRPC.
type otelCollector struct {
	collect.UnimplementedTraceServiceServer
	http, grpc string

	mu    sync.Mutex
	spans []otelSpan
}

func newOtelCollector(t *testing.T) *otelCollector {
	c := &otelCollector{}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var sent collect.ExportTraceServiceRequest
		if r.URL.Path != "/v1/traces" || proto.Unmarshal(must(io.ReadAll(r.Body)), &sent) != nil {
			t.Errorf("the collector got a bad request for %s", r.URL)
		}
		must(c.Export(r.Context(), &sent))
	}))
	t.Cleanup(web.Close)
	listener, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
	collect.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }() // until Stop
	t.Cleanup(server.Stop)
	c.http, c.grpc = "OTEL_EXPORTER_OTLP_ENDPOINT="+web.URL, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+listener.Addr().String()
	return c
}

func (c *otelCollector) Export(_ context.Context, sent *collect.ExportTraceServiceRequest) (*collect.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, from := range sent.ResourceSpans {
		service := otelSpan{Span: &otlp.Span{Attributes: from.Resource.Attributes}}.attribute("service.name")
		for _, scope := range from.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans = append(c.spans, otelSpan{span, service})
			}
		}
	}
	return &collect.ExportTraceServiceResponse{}, nil
}

// take returns the spans so far, and forgets them.
func (c *otelCollector) take() (spans []otelSpan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	spans, c.spans = c.spans, nil
	return spans
}

// otelTree lists the spans below a parent, in the order of their names.
func otelTree(spans []otelSpan, parent, indent string) string {
	var lines []string
	for _, s := range spans {
		if hex.EncodeToString(s.ParentSpanId) == parent {
			lines = append(lines, indent+s.Name+" ("+s.service+")\n"+otelTree(spans, s.id(), indent+"  "))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func otelNamed(spans []otelSpan, name string) otelSpan {
	return spans[slices.IndexFunc(spans, func(s otelSpan) bool { return s.Name == name })]
}

func TestTelemetryContinuesACallersTraceAcrossRouters(t *testing.T) {
	m, collector, broker := newMachine(t), newOtelCollector(t), bustest.New(t)
	headers := make(chan http.Header, 1)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		http.Error(w, "the zebra is unknown", http.StatusBadRequest)
	}))
	defer service.Close()
	m.write("pack/skills.yaml", `skills:
- {id: bank/pay, queue: q, description: Pays an invoice by bank transfer., side_effects: [transfer], run: {command: [sh, -c, 'echo $TRACEPARENT $TRACESTATE zebra']}}
- {id: bank/check, queue: q, description: Looks up a balance., permission_level: read_only, run: {http: {method: GET, url: "`+service.URL+`"}}}
`)
	model := modeltest.Script(t, modeltest.Plan("bank/pay"), modeltest.Say(`{"mismatches": []}`))
	m.env = append(m.env, "NATS_URL="+broker.URL, "OPENAI_BASE_URL="+model.URL, "SKILLBUS_MODEL=scripted", collector.http)
	router := m.start("router")
	m.env = append(m.env, collector.grpc, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	worker := m.start("skillworker", "--skills", "pack")
	worker.await("msg=ready")

	ask := func(id, flags, body string) *bus.Run {
		reply := must(broker.Conn().RequestMsgWithContext(broker.Ctx, &nats.Msg{Subject: "agent.ask", Data: []byte(body), Header: nats.Header{
			"traceparent": {"00-" + id + "-" + otelCaller + "-" + flags}, "tracestate": {"shop=1"},
		}}))
		return result{t, string(reply.Data), ""}.run()
	}
	run := expect(t, bus.NeedsApproval, ask(otelTrace, "01", `{"text": "pay the zebra invoice", "user": "zebra-keeper"}`))
	router.signal(syscall.SIGTERM)
	m.env = append(m.env, "OTEL_SERVICE_NAME=second")
	router = m.start("router")
	router.await("msg=ready")
	run = expect(t, bus.Succeeded, m.skillbus(0, "runs", "approve", run.ID, "--json").run())

	const failedTrace, unsampledTrace = "11111111111111111111111111111111", "22222222222222222222222222222222"
	expect(t, bus.Failed, ask(failedTrace, "01", `{"skill": "bank/check"}`))
	sentOn := (<-headers).Get("Traceparent")
	expect(t, bus.Failed, ask(unsampledTrace, "00", `{"skill": "bank/check"}`))
	if got := (<-headers).Get("Traceparent"); !strings.Contains(got, unsampledTrace) || !strings.HasSuffix(got, "-00") {
		t.Errorf("a trace that is not sampled went on as %s", got)
	}
	worker.signal(syscall.SIGTERM)
	router.signal(syscall.SIGTERM)

	traces := map[string][]otelSpan{}
	for _, s := range collector.take() {
		if traces[hex.EncodeToString(s.TraceId)] = append(traces[hex.EncodeToString(s.TraceId)], s); strings.Contains(s.String(), "zebra") {
			t.Errorf("a span holds content: %s", s)
		}
	}
	spans := traces[otelTrace]
	want := `process agent.requests (skillbus-router)
  invoke_agent skillbus (second)
    check bank/pay (skillbus-router)
      chat scripted (skillbus-router)
    plan skillbus (skillbus-router)
      chat scripted (skillbus-router)
    send agent.skills.bank.q (second)
      process agent.skills.bank.q (skillbus-worker)
        execute_tool bank/pay (skillbus-worker)
    wait approval (second)
`
	if got := otelTree(spans, otelCaller, ""); got != want || len(spans) != strings.Count(want, "\n") || len(traces) != 2 {
		t.Fatalf("got %d traces, and of %d spans:\n%s", len(traces), len(spans), got)
	}
	if chat := otelNamed(spans, "chat scripted"); chat.attribute("gen_ai.usage.input_tokens") != fmt.Sprint(modeltest.PromptTokens) {
		t.Errorf("got %s", chat)
	}
	if want := "00-" + otelTrace + "-" + otelNamed(spans, "execute_tool bank/pay").id() + "-01 shop=1"; !strings.Contains(string(run.Output), want) {
		t.Errorf("the command saw %s, not %s", run.Output, want)
	}
	tool, whole := otelNamed(traces[failedTrace], "execute_tool bank/check"), otelNamed(traces[failedTrace], "invoke_agent skillbus")
	if !strings.Contains(sentOn, tool.id()) || tool.Status.Code != otlp.Status_STATUS_CODE_ERROR || whole.attribute("error.type") != "skill_failed" {
		t.Errorf("the service saw %s, of %s in %s", sentOn, tool, whole)
	}
}

func TestTelemetryOfOneCommand(t *testing.T) {
	m, collector := newMachine(t), newOtelCollector(t)
	base := m.env
	count := func(env ...string) (result, []otelSpan) {
		m.env = slices.Concat(base, env)
		return m.skillbus(0, "call", "text/word_count", "--args", `{"text": "a zebra"}`, "--data", "data", "--json"), collector.take()
	}
	_, spans := count(collector.http, otelContent)
	if got := otelTree(spans, "", ""); strings.Count(got, "(skillbus)") != 5 || !strings.Contains(otelNamed(spans, "execute_tool text/word_count").attribute("gen_ai.tool.call.arguments"), "zebra") {
		t.Errorf("got\n%s%v", got, spans)
	}
	for _, off := range [][]string{nil, {collector.http, "OTEL_SDK_DISABLED=true"}, {collector.http, "OTEL_TRACES_EXPORTER=none"}} {
		out, spans := count(off...)
		if records := m.skillbus(0, "trace", "tail", "--data", "data", "--json", "--run", out.run().ID).says("requested").stdout; len(spans) > 0 || strings.Contains(records, `"trace"`) {
			t.Errorf("with %v there were %d spans, and the records %s", off, len(spans), records)
		}
	}
	if _, spans := count(collector.http, "OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0"); len(spans) > 0 {
		t.Errorf("a ratio of 0 gave %v", spans)
	}
	out, _ := count("OTEL_EXPORTER_OTLP_ENDPOINT=collector:4318")
	out.says("must look like http://")

	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	out, _ = count("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+silent.Addr().String(), "OTEL_EXPORTER_OTLP_TIMEOUT=600000")
	out.says("did not take the last spans", `"succeeded"`)
}

func TestTelemetryReachesPython(t *testing.T) {
	pythontest.Need(t)
	m, collector := newMachine(t), newOtelCollector(t)
	m.write("pack/skill.yaml", "{id: lab/where, description: Names its span., permission_level: read_only, run: {python: where.py}}")
	m.write("pack/where.py", "import os\ndef run(params):\n    return os.environ['TRACEPARENT']\n")
	m.env = append(m.env, collector.http)
	out := m.skillbus(0, "call", "lab/where", "--skills", "pack")
	out.says(otelNamed(collector.take(), "execute_tool lab/where").id())
}
