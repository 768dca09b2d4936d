package jsonx

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"
)

// FuzzScanning holds the functions that scan JSON to what encoding/json makes of it.
func FuzzScanning(f *testing.F) {
	for _, seed := range []string{
		`{"b": [1.50, -0, 1e3, {"": null}], "a": "x,", "a": "<\u0041\/\ud800>"}`, ` [ ] `, `{}`, `[[],{},""]`, "[\"\u2028\xff\x7f\"]",
		`{"\u0061":1,"a":2}`, `"a\\"`, `[1,]`, `{"a" 1}`, `01`, `"`, `[true,false,null] x`, `{"a":"\\\" b"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if Valid(data) != json.Valid(data) {
			t.Fatalf("Valid is %t", Valid(data))
		}
		if !Valid(data) {
			return
		}
		if got, want := Compact(data), Must(json.RawMessage(data)); !bytes.Equal(got, want) {
			t.Errorf("Compact gave %s, want %s", got, want)
		}
		var tree any
		dec := json.NewDecoder(bytes.NewReader(data))
		if dec.UseNumber(); dec.Decode(&tree) != nil {
			t.Fatal("it does not decode")
		}
		if got, want := canonical(nil, gjson.ParseBytes(Compact(data))), Must(tree); !bytes.Equal(got, want) {
			t.Errorf("the canonical form is %s, want %s", got, want)
		}
		object, list := map[string]json.RawMessage{}, []json.RawMessage{}
		for _, m := range Members(data) {
			object[m.Key], list = m.Value, append(list, m.Value)
		}
		if got, want := Object(object), Must(object); !bytes.Equal(got, want) {
			t.Errorf("Object gave %s, want %s", got, want)
		}
		if kind := Kind(data); kind == "object" && !Same(Must(object), data) || kind == "array" && !Same(Must(list), data) {
			t.Errorf("its members are %q", list)
		}
	})
}
