// Package document reads the files that people write, in JSON, JSON Lines or
// YAML, as JSON that still knows its lines.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// MaxBytes bounds a file.
const MaxBytes = 64 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d MB", MaxBytes>>20)

// Value is JSON whose line breaks stand where the file's do.
type Value struct {
	JSON json.RawMessage
	File string
	Line int // of the first byte
}

// Error is a fault at a place in a file. Line and Field may be unknown.
type Error struct {
	File  string
	Line  int
	Field string
	Err   error
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	if e.Field != "" {
		place += ": " + e.Field
	}
	return place + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Format is "json", "jsonl" or "yaml" by a file's extension, else "".
func Format(path string) string {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		return "json"
	case ".jsonl", ".ndjson":
		return "jsonl"
	case ".yaml", ".yml":
		return "yaml"
	}
	return ""
}

// Read returns a file's top-level values: one for JSON, one a line for JSON
// Lines, one a document for YAML, which is also the format of any other
// extension. A line or document that does not parse leaves the others.
func Read(path string) ([]Value, []error) { return ReadList(path, "") }

// ReadList is Read for a file that may hold a long list, as a whole YAML document
// or under one of its keys. Each item written with a dash then comes as a list of
// its own, so that one that does not parse leaves the others, and the key is null.
func ReadList(path, key string) ([]Value, []error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, []error{err}
	}
	return ParseList(path, text, key)
}

// ParseList is ReadList for what ReadText returned. path gives the format, and
// names the file in values and faults.
func ParseList(path string, text []byte, key string) ([]Value, []error) {
	whole := Value{text, path, 1}
	var values []Value
	var faults []error
	add := func(v Value) {
		if len(bytes.TrimSpace(v.JSON)) == 0 {
			return
		}
		if err := v.checkSyntax(); err != nil {
			faults = append(faults, err)
			return
		}
		start := len(v.JSON) - len(bytes.TrimLeft(v.JSON, " \t\n"))
		values = append(values, Value{bytes.TrimSpace(v.JSON), path, v.lineAt(start)})
	}
	switch format := Format(path); {
	case format == "json", format == "jsonl" && json.Valid(text): // one value, laid out on many lines
		add(whole)
	case format == "jsonl":
		for i, line := range bytes.Split(text, []byte("\n")) {
			add(Value{line, path, i + 1})
		}
	default:
		return readYAML(path, text, key)
	}
	return values, faults
}

// ReadText returns a file as UTF-8 with Unix line endings and no byte order mark.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	tooLarge := &Error{File: path, Err: errTooLarge}
	if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err == nil && len(text) <= MaxBytes {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, tooLarge
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, &Error{File: path, Line: number, Err: errors.New("this is not UTF-8; save the file as UTF-8")}
		}
	}
	return text, nil
}

func (v Value) checkSyntax() error {
	err := json.Unmarshal(v.JSON, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &Error{File: v.File, Line: v.lineAt(int(syntax.Offset) - 1), Err: fmt.Errorf("not valid JSON: %w", err)}
	}
	return err
}

func (v Value) lineAt(offset int) int {
	return v.Line + bytes.Count(v.JSON[:max(offset, 0)], []byte("\n"))
}

// Member is one key of an object, or one element of a list.
type Member struct {
	Value
	Key     string
	KeyLine int
}

// Members lists an object's or a list's members in written order.
func (v Value) Members() []Member {
	var members []Member
	offset, line := 0, v.Line
	advance := func(to int) int {
		if to > offset {
			line += bytes.Count(v.JSON[offset:to], []byte("\n"))
			offset = to
		}
		return line
	}
	for _, m := range jsonx.Members(v.JSON) {
		keyLine := advance(m.KeyOffset)
		members = append(members, Member{Value{m.Value, v.File, advance(m.Offset)}, m.Key, keyLine})
	}
	return members
}

// Get finds an object's member, whatever its letter case.
func (v Value) Get(key string) (Member, bool) {
	for _, m := range v.Members() {
		if Fold(m.Key) == Fold(key) {
			return m, true
		}
	}
	return Member{}, false
}

// Errorf is a fault in a dotted field, on that field's line or its parent's.
func (v Value) Errorf(field, format string, args ...any) error {
	at, line := v, v.Line
	for key := range strings.SplitSeq(field, ".") {
		m, ok := at.Get(key)
		if !ok {
			break
		}
		at, line = m.Value, m.KeyLine
	}
	return &Error{v.File, line, field, fmt.Errorf(format, args...)}
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold makes input_schema, Input-Schema and inputSchema one key.
func Fold(key string) string { return separators.Replace(strings.ToLower(key)) }
