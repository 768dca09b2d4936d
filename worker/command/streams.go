package command

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

func output(stdout []byte) json.RawMessage {
	text := bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\uFEFF")))
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	if len(text) == 0 || json.Valid(text) {
		return text
	}
	return jsonx.Must(string(text))
}

// capped keeps what is written to it until that is too much for an output.
type capped struct {
	data     []byte
	full     bool
	overflow func()
}

func (c *capped) Write(p []byte) (int, error) {
	if c.full = c.full || len(c.data)+len(p) > skills.MaxValueBytes+len("\r\n"); c.full {
		c.data = nil
		c.overflow()
	} else {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}
