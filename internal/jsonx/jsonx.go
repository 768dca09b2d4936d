// Package jsonx holds the few JSON habits that every package shares: compact
// output that leaves text alone, strict input, and digests that ignore layout.
package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// Marshal is json.Marshal without HTML escaping, which would make markup six
// times its size and so break the size limits.
func Marshal[T any](v T) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Must is Marshal for values that always encode: plain structs, and raw
// messages that were decoded before.
func Must[T any](v T) json.RawMessage {
	data, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Strict decodes one JSON value and refuses unknown fields and trailing data.
// Its errors name fields as the JSON does, not as Go does.
func Strict[T any](data []byte, into *T) error {
	if Depth(data) > MaxDepth {
		return fmt.Errorf("nested more than %d levels deep", MaxDepth)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	err := dec.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		message := fmt.Sprintf("want %s, got %s", kindName(mismatch.Type), mismatch.Value)
		if mismatch.Field != "" {
			message = mismatch.Field + ": " + message
		}
		return errors.New(message)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon")
	case err != nil:
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the JSON value")
	}
	return nil
}

// MaxDepth bounds the nesting of a whole message or file. It leaves room for the
// envelope around a value that is as deep as a skill's may be.
const MaxDepth = 100

// Depth is how deeply the objects and lists of a value nest.
func Depth(data []byte) int {
	depth, deepest := 0, 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = closingQuote(data, i)
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
	}
	return deepest
}

// closingQuote finds the end of the string that opens at a place, or of data.
func closingQuote(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at+1:], '"')
		if next < 0 {
			return len(data)
		}
		at += 1 + next
		if escapes := at - len(bytes.TrimRight(data[:at], `\`)); escapes%2 == 0 {
			return at
		}
	}
}

func kindName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// Member is one key of an object, or one element of a list.
type Member struct {
	Key   string // empty in a list
	Value json.RawMessage
	// KeyOffset and Offset are where the key ends and the value starts.
	KeyOffset, Offset int
}

// Members lists an object's or a list's members in written order, repeated
// keys included. Any other value has none. The values are parts of data.
func Members(data []byte) (members []Member) {
	if kind := Kind(data); kind != "object" && kind != "array" || !Valid(data) {
		return nil
	}
	gjson.ParseBytes(data).ForEach(func(key, value gjson.Result) bool {
		end := value.Index + len(value.Raw)
		m := Member{Value: data[value.Index:end:end], Offset: value.Index}
		if key.Raw != "" {
			keyEnd := key.Index + len(key.Raw)
			m.Key, m.KeyOffset = Text(data[key.Index:keyEnd]), keyEnd
		}
		members = append(members, m)
		return true
	})
	return members
}

// Valid is json.Valid, several times as fast. The bound on nesting is the same.
func Valid(data []byte) bool {
	const deepest = 10_000
	return (len(data) < deepest || Depth(data) <= deepest) && gjson.ValidBytes(data)
}

// Compact returns a valid value without white space: itself, if it has none.
func Compact(data []byte) json.RawMessage {
	if compact := pretty.Ugly(data); len(compact) < len(data) {
		return compact
	}
	return data
}

// Kind is the JSON Schema name of a value's type, with "number" for all
// numbers, or "" for no value.
func Kind(data []byte) string {
	data = bytes.TrimSpace(data)
	if len(data) == 0 {
		return ""
	}
	switch data[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}

// Text is a string's content, or any other value's JSON.
func Text(data []byte) string {
	if plain(data) {
		return string(data[1 : len(data)-1])
	}
	var s string
	if Kind(data) == "string" && json.Unmarshal(data, &s) == nil {
		return s
	}
	return string(data)
}

// plain reports whether data is a string that needs no decoding.
func plain(data []byte) bool {
	if len(data) < 2 || data[0] != '"' || data[len(data)-1] != '"' {
		return false
	}
	for _, c := range data[1 : len(data)-1] {
		if c < ' ' || c == '"' || c == '\\' {
			return false
		}
	}
	return utf8.Valid(data)
}
