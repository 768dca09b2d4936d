package bus_test

import (
	"testing"
	"unicode/utf8"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
)

// A request that is accepted is stored as JSON, and must read back the same.
func FuzzParseRequest(f *testing.F) {
	for _, seed := range []string{
		"what is in stock?", "\uFEFF \"查库存\" ", `[1]`, `{"text":"a","id":"seq:1"}`, `{"text":"a","args":«[»}`,
		`{"text":"hi","id":"a.b *","user":"u","conversation":"c","inputs":{"n":1e3},"timeout":"1.5h","timezone":"UTC","dry_run":true}`,
		`{"skill":"a/b","args":{"x":[null,"<\ud800>"]},"confirm":true,"timeout":0.1}`,
		`{"plan":[{"id":"a","skill":"a/b"},{"skill":"c","args":{"x":{"$from":"a","path":"/0"}},"after":["a"]}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		fuzztest.Quick(t)
		req, fault := bus.ParseRequest([]byte(fuzztest.Stretch(t, message)))
		if max(len(req.ID), len(req.User)) > wire.MaxNameBytes || wire.IsGenerated(req.ID) || !utf8.ValidString(req.ID+req.User+req.Text) {
			t.Fatalf("the request cannot name a run: %+v", req)
		}
		if fault != nil {
			if fault.Code == "" || len(fault.Message) > 2000 || !utf8.ValidString(fault.Message) {
				t.Fatalf("the refusal is unfit to show: %q", fault)
			}
			return
		}
		stored := jsonx.Must(req)
		if again, fault := bus.ParseRequest(stored); fault != nil || jsonx.Digest(again) != jsonx.Digest(req) {
			t.Fatalf("%s reads back as %s, %v", stored, jsonx.Must(again), fault)
		}
	})
}
