package document_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/fuzztest"
)

// isClean reports whether ReadText could have returned the text.
func isClean(text string) bool { return utf8.ValidString(text) && !strings.ContainsAny(text, "\r\x00") }

func FuzzReadText(f *testing.F) {
	for _, seed := range []string{"a\r\nb\r", "\uFEFF字", "\xff\xfea\x00\r\x00\n\x00", "\xfe\xff\xd8\x00", "a\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		fuzztest.Quick(t)
		text, err := document.ReadText(fuzztest.File(t, "a.txt", content))
		if !isClean(string(text)) || isClean(content) && (err != nil || string(text) != strings.TrimPrefix(content, "\uFEFF")) {
			t.Errorf("read %q, %v", text, err)
		}
	})
}

// parse checks that every value is JSON and that every fault has a place.
func parse(t *testing.T, name, text, key string) []document.Value {
	fuzztest.Quick(t)
	if text = fuzztest.Stretch(t, text); !isClean(text) {
		t.Skip()
	}
	values, faults := document.ParseList(name, []byte(text), key)
	for _, v := range values {
		if !json.Valid(v.JSON) || !utf8.Valid(v.JSON) || v.Line < 1 {
			t.Errorf("line %d gives %q", v.Line, v.JSON)
		}
		for _, m := range v.Members() {
			if m.KeyLine < v.Line || m.Line < m.KeyLine {
				t.Errorf("%q is on lines %d and %d of a value on line %d", m.Key, m.KeyLine, m.Line, v.Line)
			}
		}
	}
	for _, fault := range faults {
		if placed, ok := errors.AsType[*document.Error](fault); !ok || placed.File != name || placed.Line < 1 {
			t.Errorf("the fault has no place: %v", fault)
		}
	}
	return values
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{"\n {\"a\":\n[1,\n2]}", "{}\n\n[1]\n{\n\"x\"", "«{}\n»", "«x\n»"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, lines bool) {
		name := "a.json"
		if lines {
			name += "l"
		}
		values := parse(t, name, text, "")
		if whole := []byte(fuzztest.Stretch(t, text)); json.Valid(whole) && (len(values) != 1 || !bytes.Equal(values[0].JSON, bytes.TrimSpace(whole))) {
			t.Errorf("one value reads as %v", values)
		}
	})
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		"a: 1.10\nb: [x, {c: 'd''e'}]\n? k\n: ~\nt: |-\n  x\n  y\nf: >\n  z\n---\n- \"\\u5b57\"\n...\n%YAML 1.2\n",
		"x-base: &b {a: !!str 1}\nskills:\n- <<: [*b]\n  n: &n 0x1f # c\n- {n: *n}\n",
		"a: &a [*a, *a]", "«- »a", "«[»", "«- a\n»", "a: «&a »", "«a: »", "a:\n«  b\n»",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, list bool) {
		key := ""
		if list {
			key = "skills"
		}
		parse(t, "a.yaml", text, key)
	})
}

func FuzzFrontMatter(f *testing.F) {
	for _, seed := range []string{
		"---\nname: a\ntags: [x, y]\n---\nbody", "<!-- c -->\n----\ndescription: Use it: now\nname：字\nmeta:\n\tk: a: b\n  - `x`\n...\n", "---\nk:\n«  a: b: c\n»---\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.Quick(t)
		if text = fuzztest.Stretch(t, text); !isClean(text) {
			t.Skip()
		}
		header, line, body := document.SplitFrontMatter(text)
		lines := strings.SplitAfterN(text, "\n", max(line, 1))
		if !strings.HasSuffix(text, body) || !strings.HasPrefix(lines[len(lines)-1], header) {
			t.Fatalf("it is cut into %q on line %d, and %q", header, line, body)
		}
		fields, _ := document.ReadHeader(header, line)
		for _, field := range fields {
			if !json.Valid(field.JSON) || field.KeyLine < line {
				t.Errorf("%q on line %d is %q", field.Key, field.KeyLine, field.JSON)
			}
		}
	})
}
