package document

import (
	"bytes"
	"regexp"
)

// piece is a part of a YAML file that parses on its own, so that a fault in it
// leaves the others. The parser also needs quadratic time for some long texts.
type piece struct {
	text []byte
	line int
	// opens says that it is the first of a document.
	opens bool
}

// documents cuts a file at its --- and ... lines, which YAML allows nowhere else.
func documents(text []byte) []piece {
	docs := []piece{{line: 1}}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch last := &docs[len(docs)-1]; {
		case startsWithWord(line, "---"):
			docs = append(docs, piece{text: append([]byte("   "), line[3:]...), line: number})
		case startsWithWord(line, "..."), bytes.HasPrefix(line, []byte("%YAML")):
			docs = append(docs, piece{line: number + 1})
		default:
			last.text = append(last.text, line...)
		}
	}
	return docs
}

func startsWithWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n')
}

var keyAlone = regexp.MustCompile(`^["']?([\w -]+)["']? *:\s*(#.*)?\n`)

// splitList takes out the items of a list written with dashes, which is the whole
// document or the value of its key. In what is left, their lines are empty.
func splitList(doc piece, key string) (rest piece, items []piece) {
	const none = -1
	rest.line = doc.line
	number, dashAt, expected := doc.line-1, none, true
	for line := range bytes.Lines(doc.text) {
		number++
		content := bytes.TrimLeft(line, " ")
		indent, dash := len(line)-len(content), startsWithWord(content, "-")
		switch trimmed := bytes.TrimSpace(content); {
		case len(trimmed) == 0 || trimmed[0] == '#':
		case dash && (expected || indent == dashAt):
			items, dashAt, expected = append(items, piece{line: number}), indent, false
		case indent == 0 && line[0] != '\t' && !dash:
			name := keyAlone.FindSubmatch(line)
			dashAt, expected = none, name != nil && Fold(string(name[1])) == Fold(key)
		default:
			expected = false
		}
		if dashAt != none {
			items[len(items)-1].text = append(items[len(items)-1].text, line...)
			line = []byte("\n")
		}
		rest.text = append(rest.text, line...)
	}
	return rest, items
}
