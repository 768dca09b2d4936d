package router_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
)

var update = flag.Bool("update", false, "write docs/schemas again")

func schemaPath(name string) string { return filepath.Join("..", "docs", "schemas", name+".json") }

func enum[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// schemaOf describes a message. One that routers read is closed, as they are
// strict; one that they write may gain fields.
func schemaOf[T any](closed bool) *jsonschema.Schema {
	schema := must(jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[skills.Duration](): {Types: []string{"string", "number"}, Description: `Such as "30s" or "7d", or a number of seconds.`},
		reflect.TypeFor[bus.Status]():      enum(bus.Statuses()...),
		reflect.TypeFor[bus.WaitKind]():    enum(bus.Approval, bus.Question, bus.Review),
		reflect.TypeFor[bus.Settlement]():  enum(bus.Done, bus.NotDone, bus.TryAgain),
		reflect.TypeFor[wire.Outcome]():    enum(wire.Succeeded, wire.Failed, wire.Retry, wire.Unknown, wire.NotHere),
	}}))
	var open func(*jsonschema.Schema)
	open = func(s *jsonschema.Schema) {
		if s == nil || closed {
			return
		}
		if s.Properties != nil {
			s.AdditionalProperties = nil
		}
		for _, property := range s.Properties {
			open(property)
		}
		open(s.Items)
	}
	open(schema)
	schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	return schema
}

func TestPublishedSchemasAreCurrent(t *testing.T) {
	query := schemaOf[bus.Query](true)
	query.Properties["status"].Enum = append(query.Properties["status"].Enum, string(bus.AnyWaiting))
	for name, schema := range map[string]*jsonschema.Schema{
		"request": schemaOf[bus.Request](true), "run": schemaOf[bus.Run](false),
		"action": schemaOf[bus.Action](true), "refusal": schemaOf[wire.Refusal](false),
		"query": query, "page": schemaOf[bus.Page](false),
		"catalog-query": schemaOf[bus.CatalogQuery](true), "catalog-page": schemaOf[bus.CatalogPage](false),
		"skill":        schemaOf[bus.SkillInfo](false),
		"registration": schemaOf[wire.Registration](true), "registered": schemaOf[wire.Registered](false),
		"heartbeat": schemaOf[wire.Heartbeat](true), "step": schemaOf[wire.Step](false),
		"claim": schemaOf[wire.Claim](true), "grant": schemaOf[wire.Grant](false),
		"report": schemaOf[wire.Report](true), "abort": schemaOf[wire.Attempt](false),
		"call": schemaOf[wire.Invocation](true), "inquiry": schemaOf[wire.Inquiry](true), "child": schemaOf[wire.Child](false),
		"put": schemaOf[wire.Put](true), "read": schemaOf[wire.Read](true), "chunk": schemaOf[wire.Chunk](false),
		"retirement": schemaOf[bus.Retirement](true), "retired": schemaOf[bus.Retired](false),
		"timeline": schemaOf[bus.Timeline](false), "search": schemaOf[bus.SearchQuery](true), "matches": schemaOf[bus.Matches](false),
		"export": schemaOf[bus.Export](true), "exported": schemaOf[bus.Exported](false),
		"erasure": schemaOf[bus.Erasure](true), "erased": schemaOf[bus.Erased](false),
		"record": schemaOf[tracing.Record](false),
	} {
		want := append(must(json.MarshalIndent(schema, "", "  ")), '\n')
		if *update {
			must(0, os.WriteFile(schemaPath(name), want, 0o644))
		}
		if got := must(os.ReadFile(schemaPath(name))); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is out of date; run go test ./router -run Schemas -update", schemaPath(name))
		}
	}
}

func TestRealMessagesFitTheSchemas(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	nc, messages := b.Conn(), make(chan *nats.Msg, 1000)
	must(nc.ChanSubscribe("agent.>", messages))
	must(nc.RTT())
	b.Router(router.Options{})
	b.Worker(bustest.Skill{Manifest: payManifest, Handler: bustest.Echo})
	client := b.Client("")
	run := must(client.Ask(b.Ctx, bus.Request{Text: "pay the invoice", Inputs: args(`{"amount":1}`), Timeout: skills.Duration(bustest.Patience)}))
	must(client.Approve(b.Ctx, onWait(run)))
	expect(t, bus.Succeeded, must(client.Wait(b.Ctx, run.ID)))
	must(nc.RTT())

	seen := map[string]bool{}
	schemas := map[string]string{
		"requests": "request", "results": "run", "runs": "action", "skills": "step", "trace": "record",
		"register": "registration", "heartbeat": "heartbeat", "claim": "claim", "report": "report",
	}
	for len(messages) > 0 {
		msg := <-messages
		tokens := strings.Split(msg.Subject, ".")
		if tokens[1] == "workers" {
			tokens[1], _, _ = strings.Cut(tokens[3], "-")
		}
		if name := schemas[tokens[1]]; name != "" {
			seen[name] = true
			holder := must(skills.New(skills.Manifest{ID: "a/b", Description: name, OutputSchema: must(os.ReadFile(schemaPath(name)))}, skills.Origin{}))
			if err := holder.Output.Check(msg.Data); err != nil {
				t.Errorf("%s: %v in %s", msg.Subject, err, msg.Data)
			}
		}
	}
	if len(seen) != len(schemas) {
		t.Errorf("saw only %v", seen)
	}
}
