package document

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/skillbus/skillbus/internal/jsonx"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A(\s*(?:<!--.*?-->\s*)?-{3,}[ \t]*\n)(.*?\n)??(?:-{3,}|\.\.\.)[ \t]*(?:\n|\z)`)
	// keyLine also takes a colon with no space after it, and a Chinese keyboard's.
	keyLine   = regexp.MustCompile(`^["']?([\pL_][\pL\pN_ .-]*)["']?[ \t]*[:：][\s\x{A0}\x{3000}]*`)
	innerLine = regexp.MustCompile(`^(\s*(?:[\pL_][\pL\pN_.-]*:|-) +)(\S.*)$`)
)

// SplitFrontMatter cuts Markdown, as ReadText returns it, into the header between
// its --- lines and the body. The header is empty if there is none, and else
// starts at line.
func SplitFrontMatter(text string) (header string, line int, body string) {
	at := frontMatter.FindStringSubmatch(text)
	if at == nil {
		return "", 0, text
	}
	return at[2], 1 + strings.Count(at[1], "\n"), text[len(at[0]):]
}

// ReadHeader reads front matter as its author meant it, since most programs that
// take it do not insist on YAML. It lists the keys in written order, repeated
// ones included, and says what it had to mend.
func ReadHeader(header string, line int) (fields []Member, repairs []string) {
	if whole, ok := parseText(header, line); ok && jsonx.Kind(whole.JSON) == "object" {
		return whole.Members(), nil
	}
	for _, p := range topLevelKeys(header, line) {
		text := string(p.text)
		at := keyLine.FindStringSubmatch(text)
		if at == nil {
			if text = strings.TrimSpace(text); text != "" && text[0] != '#' {
				repairs = append(repairs, fmt.Sprintf("line %d of the front matter has no key, and was left out", p.line))
			}
			continue
		}
		if v, ok := parseText(text, p.line); ok && len(v.Members()) == 1 {
			fields = append(fields, v.Members()...)
			continue
		}
		key := strings.TrimSpace(at[1])
		fields = append(fields, Member{Value{JSON: mend(text, len(at[0])), Line: p.line}, key, p.line})
		repairs = append(repairs, fmt.Sprintf("%s (line %d) is not valid YAML, and was read as plain text", key, p.line))
	}
	return fields, repairs
}

func parseText(text string, line int) (Value, bool) {
	values, faults := readYAML("", []byte(text), "")
	if len(values) != 1 || len(faults) > 0 {
		return Value{}, false
	}
	values[0].Line += line - 1
	return values[0], true
}

// topLevelKeys cuts a header before each line that starts with a key.
func topLevelKeys(header string, number int) []piece {
	pieces := []piece{{line: number}}
	for line := range strings.Lines(header) {
		if keyLine.MatchString(line) {
			pieces = append(pieces, piece{line: number})
		}
		last := &pieces[len(pieces)-1]
		last.text = append(last.text, line...)
		number++
	}
	return pieces
}

// mend reads a key's value, which begins at start. A nested one keeps its shape
// if putting the faulty lines' values in quotes is enough.
func mend(text string, start int) json.RawMessage {
	if strings.Contains(text[:start], "\n") {
		lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
		lines[0] = "key:"
		for i, line := range lines {
			if at := innerLine.FindStringSubmatch(line); at != nil {
				if _, ok := parseText(line, 1); !ok {
					lines[i] = at[1] + string(plain(at[2]))
				}
			}
		}
		if v, ok := parseText(strings.Join(lines, "\n"), 1); ok && len(v.Members()) == 1 {
			return v.Members()[0].JSON
		}
	}
	return plain(text[start:])
}

var blockMark = regexp.MustCompile(`^[|>][+-]? *\n`)

// plain takes a value as it is typed: text less the marks around it, or in
// brackets a list of such.
func plain(text string) json.RawMessage {
	text = strings.Join(strings.Fields(blockMark.ReplaceAllString(text, "")), " ")
	if inner, ok := between(text, "[", "]"); ok {
		var items []json.RawMessage
		for item := range strings.SplitSeq(inner, ",") {
			items = append(items, jsonx.Must(unmarked(strings.TrimSpace(item))))
		}
		return jsonx.Must(items)
	}
	return jsonx.Must(unmarked(text))
}

func unmarked(text string) string {
	for _, mark := range []string{`"`, `'`, "`"} {
		if inner, ok := between(text, mark, mark); ok {
			return inner
		}
	}
	return text
}

func between(text, open, shut string) (string, bool) {
	text, opened := strings.CutPrefix(text, open)
	text, closed := strings.CutSuffix(text, shut)
	return text, opened && closed
}
