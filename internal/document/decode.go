package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// Decode fills a struct by its json tags, one field at a time, so that an error
// names the field and its line. Keys match in any letter case. An unknown or
// repeated key is an error; one that starts with x- or $ is the author's own.
func Decode[T any](v Value, into *T) error {
	return decode(v, reflect.ValueOf(into).Elem(), "", v.Line)
}

func decode(v Value, into reflect.Value, path string, line int) error {
	kind := jsonx.Kind(v.JSON)
	_, custom := reflect.TypeAssert[json.Unmarshaler](into.Addr())
	switch {
	case kind == "null":
		return nil
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decode(v, into.Elem(), path, line)
	case custom:
	case into.Kind() == reflect.Struct && kind == "object":
		return decodeStruct(v, into, path)
	case into.Kind() == reflect.Map && kind == "object":
		return decodeMap(v, into, path)
	case into.Kind() == reflect.String && kind == "number":
		into.SetString(string(v.JSON))
		return nil
	case into.Kind() == reflect.Bool || into.CanInt() || into.CanFloat():
		v.JSON = unquote(v.JSON)
	}
	target := into.Addr().Interface()
	if err := jsonx.Strict(v.JSON, &target); err != nil {
		return &Error{v.File, line, path, err}
	}
	return nil
}

// unquote reads "3" and 3.0 as 3, and "Yes" as true.
func unquote(value json.RawMessage) json.RawMessage {
	switch text := strings.ToLower(strings.TrimSpace(jsonx.Text(value))); {
	case text == "yes":
		return json.RawMessage("true")
	case text == "no":
		return json.RawMessage("false")
	case json.Valid([]byte(text)):
		return json.RawMessage(strings.TrimSuffix(text, ".0"))
	}
	return value
}

func decodeStruct(v Value, into reflect.Value, path string) error {
	names := make([]string, into.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(into.Type().Field(i).Tag.Get("json"), ",")
	}
	seen := map[int]bool{}
	for _, m := range v.Members() {
		if key := strings.ToLower(m.Key); strings.HasPrefix(key, "x-") || strings.HasPrefix(key, "$") {
			continue
		}
		i := slices.Index(names, m.Key)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return Fold(name) == Fold(m.Key) })
		}
		if i < 0 || Fold(m.Key) == "" {
			return &Error{v.File, m.KeyLine, join(path, m.Key), unknownField(m.Key, names)}
		}
		if seen[i] {
			return &Error{v.File, m.KeyLine, join(path, m.Key), errors.New("is given twice")}
		}
		seen[i] = true
		if err := decode(m.Value, into.Field(i), join(path, names[i]), m.KeyLine); err != nil {
			return err
		}
	}
	return nil
}

func decodeMap(v Value, into reflect.Value, path string) error {
	into.Set(reflect.MakeMap(into.Type()))
	for _, m := range v.Members() {
		element := reflect.New(into.Type().Elem()).Elem()
		if err := decode(m.Value, element, join(path, m.Key), m.KeyLine); err != nil {
			return err
		}
		key := reflect.ValueOf(m.Key).Convert(into.Type().Key())
		if into.MapIndex(key).IsValid() {
			return &Error{v.File, m.KeyLine, join(path, m.Key), errors.New("is given twice")}
		}
		into.SetMapIndex(key, element)
	}
	return nil
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// unknownField suggests the field that starts most like key, or lists them all.
func unknownField(key string, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return Fold(name) == "" })
	best, longest := "", 2
	for _, name := range names {
		a, b, n := Fold(key), Fold(name), 0
		for n < min(len(a), len(b)) && a[n] == b[n] {
			n++
		}
		if n > longest {
			best, longest = name, n
		}
	}
	if best != "" {
		return fmt.Errorf("unknown field; did you mean %s?", best)
	}
	return fmt.Errorf("unknown field; the fields are %s", strings.Join(names, ", "))
}
