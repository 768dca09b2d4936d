package jsonx_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/jsonx"
)

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{` {"a" : [1, {"b\"": "]\\"}], "a": null} `, `[ -1e9, true,"x" ]`, `"\ud800"`, `{} {}`, `[«[0],»0]`, `«[»`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.Quick(t)
		data := []byte(fuzztest.Stretch(t, text))
		members, depth, valid := jsonx.Members(data), jsonx.Depth(data), json.Valid(data)
		if err := jsonx.Strict(data, new(json.RawMessage)); (err == nil) != (valid && depth <= jsonx.MaxDepth) {
			t.Fatalf("Strict says %v of JSON that is valid: %v", err, valid)
		}
		if !valid {
			return
		}
		if want := depthByTokens(data); depth != want {
			t.Errorf("the depth is %d, want %d", depth, want)
		}
		object, list := map[string]json.RawMessage{}, []json.RawMessage{}
		for _, m := range members {
			if !bytes.HasPrefix(data[m.Offset:], m.Value) || m.KeyOffset > m.Offset {
				t.Fatalf("%s does not stand at %d", m.Value, m.Offset)
			}
			object[m.Key], list = m.Value, append(list, m.Value)
		}
		rebuilt := json.RawMessage(data)
		switch jsonx.Kind(data) {
		case "object":
			rebuilt = jsonx.Must(object)
		case "array":
			rebuilt = jsonx.Must(list)
		case "string":
			rebuilt = jsonx.Must(jsonx.Text(data))
		}
		if jsonx.Digest(rebuilt) != jsonx.Digest(json.RawMessage(data)) {
			t.Errorf("its parts make %s", rebuilt)
		}
	})
}

func depthByTokens(data []byte) (deepest int) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := dec.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
}
