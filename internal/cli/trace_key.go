package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/tracing"
)

type keyCmd struct{ clientFlags }

func (c *keyCmd) Run(ctx context.Context, t *terminal) error {
	return c.with(ctx, t, toRead, func(l *link) error {
		keys, err := l.Keys(ctx)
		if err == nil && t.json {
			printJSON(t, keys)
		}
		for _, key := range keys {
			t.printf("%s", key.Key)
		}
		return err
	})
}

// keyList is a flag whose values are each a public key, or a file of them. It holds the keys.
type keyList []string

// Decode is called by kong, which would take a key that starts with a hyphen for a flag.
func (k *keyList) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	value, _ := token.Value.(string)
	if token.IsEOL() || strings.TrimSpace(value) == "" {
		return errors.New("give a public key or a file of them, as `skillbus trace key` prints them")
	}
	// A key comes first, so that a file which is named for one cannot stand in for it.
	keys, err := tracing.ParseKeys(value)
	if err != nil {
		keys, err = keysInFile(value, err)
	}
	*k = append(*k, keys...)
	return err
}

// keysInFile says notKeys if the path is text that was meant as keys.
func keysInFile(path string, notKeys error) ([]string, error) {
	if _, err := os.Stat(path); err != nil && strings.Contains(path, "\n") {
		return nil, notKeys
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, usagef("%.80q is neither a file nor a public key, which is 43 letters, digits, - and _", path)
	}
	text, err := document.ReadText(path)
	if err != nil {
		return nil, err
	}
	keys, err := tracing.ParseKeys(string(text))
	if err != nil {
		return nil, &document.Error{File: path, Err: err}
	}
	return keys, nil
}
