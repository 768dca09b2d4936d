package command

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/worker/internal/secret"
)

// wordsLimit is how many bytes of standard error go to the trace.
const wordsLimit = 1000

// newTail keeps enough to recognise a secret that reaches into the last words.
func newTail(secrets secret.Set) *tail { return &tail{limit: wordsLimit + secrets.Longest()} }

// lastWords is the end of standard error, with names in place of secrets.
func lastWords(stderr []byte, secrets secret.Set) string {
	return strings.TrimSpace(strings.ToValidUTF8(secrets.HideFrom(string(stderr), len(stderr)-wordsLimit), ""))
}

func output(stdout []byte) json.RawMessage {
	if len(stdout) > wire.MaxOutputBytes {
		return stdout
	}
	text := bytes.ToValidUTF8(bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\uFEFF"))), []byte("\uFFFD"))
	if len(text) == 0 || json.Valid(text) {
		return text
	}
	return jsonx.Must(string(text))
}

// head keeps the first bytes written to it, and tail the last. Neither blocks the writer.
type (
	head struct {
		data  []byte
		limit int
	}
	tail head
)

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.limit-len(h.data))]...)
	return len(p), nil
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-t.limit, 0):]
	return len(p), nil
}
