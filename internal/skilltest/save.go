package skilltest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// Save adds cases to a YAML test file, as a document after all that it holds.
func Save(path string, cases []Case) error {
	if document.Format(path) != "yaml" {
		return fmt.Errorf("%s: cases are saved as YAML; name the file like order.test.yaml", path)
	}
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var text strings.Builder
	if len(strings.TrimSpace(string(before))) > 0 {
		existing, err := Load(path)
		if err != nil {
			return fmt.Errorf("nothing was saved, since the file is no test file: %w", err)
		}
		if slices.Contains(before, 0) {
			return fmt.Errorf("%s is in UTF-16; save it as UTF-8, or name another file", path)
		}
		for _, c := range cases {
			if slices.ContainsFunc(existing, func(other Case) bool { return other.Name == c.Name }) {
				return fmt.Errorf("%s already has a case named %q", path, c.Name)
			}
		}
		text.WriteString("\n---\n")
	}
	text.WriteString("cases:\n")
	for _, c := range cases {
		writeItem(&text, "  ", jsonx.Must(c))
	}
	if len(before)+text.Len() > document.MaxBytes {
		return fmt.Errorf("%s would be larger than %d MB", path, document.MaxBytes>>20)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String())
	return errors.Join(err, file.Close())
}

// writeItem writes a case or a mock as an item of a YAML list. Its values stay
// JSON, which YAML cannot take for anything else.
func writeItem(text *strings.Builder, margin string, object []byte) {
	mark := "- "
	for _, m := range jsonx.Members(object) {
		if m.Key != "mocks" {
			fmt.Fprintf(text, "%s%s%s: %s\n", margin, mark, m.Key, m.Value)
		} else {
			fmt.Fprintf(text, "%s%smocks:\n", margin, mark)
			for _, mock := range jsonx.Members(m.Value) {
				writeItem(text, margin+"    ", mock.Value)
			}
		}
		mark = "  "
	}
}
