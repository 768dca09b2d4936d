package jsonx

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Digest is 128 bits of SHA-256 over v's JSON, in hex. Key order and white
// space do not change it. v must encode, as for Must.
func Digest[T any](v T) string {
	sum := sha256.Sum256(canonical(nil, gjson.ParseBytes(Must(v))))
	return hex.EncodeToString(sum[:16])
}

// canonical appends a value as Marshal writes it once it has been decoded, with exact numbers.
func canonical(out []byte, value gjson.Result) []byte {
	switch {
	case value.IsArray():
		out = append(out, '[')
		for _, item := range value.Array() {
			out = append(canonical(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case value.IsObject():
		members := map[string]gjson.Result{}
		value.ForEach(func(key, member gjson.Result) bool {
			members[Text([]byte(key.Raw))] = member
			return true
		})
		out = append(out, '{')
		for _, key := range slices.Sorted(maps.Keys(members)) {
			out = append(canonical(append(appendText(out, key), ':'), members[key]), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case value.Type == gjson.String:
		return appendText(out, Text([]byte(value.Raw)))
	}
	return append(out, value.Raw...)
}

// Object is Must for members that are JSON already, but quicker.
func Object(members map[string]json.RawMessage) json.RawMessage {
	out := []byte{'{'}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		value := members[key]
		if !Valid(value) || !utf8.ValidString(key) {
			return Must(members)
		}
		out = append(append(append(appendText(out, key), ':'), Compact(value)...), ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}

func appendText(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == '\u2028' || r == '\u2029' }) {
		return append(out, Must(text)...)
	}
	return append(append(append(out, '"'), text...), '"')
}

// Same reports whether two valid values have one Digest.
func Same(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	if kind := Kind(a); kind != Kind(b) || kind == "number" && !bytes.Equal(bytes.TrimSpace(a), bytes.TrimSpace(b)) {
		return false
	}
	return Digest(a) == Digest(b)
}
