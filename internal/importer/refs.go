package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// file is a document that a $ref can point into.
type file struct {
	root *node
	// path is from the folder of the first document, and folder is nil if that is no file.
	path   string
	folder *folder
}

// folder holds the documents that a $ref has led to, each read once.
type folder struct {
	dir   string
	files map[string]*file
}

// standalone parses a document whose references stay within it.
func standalone(data json.RawMessage) *node {
	f := &file{}
	f.root = parseNode(data, f)
	return f.root
}

// readDocument reads a JSON or YAML file, whose references may lead to files in or under its folder.
func readDocument(path string) (*node, error) {
	return (&folder{filepath.Dir(path), map[string]*file{}}).read(filepath.Base(path))
}

func (d *folder) read(name string) (*node, error) {
	if f := d.files[name]; f != nil {
		return f.root, nil
	}
	path := filepath.Join(d.dir, name)
	text, err := document.ReadText(path)
	if err != nil {
		return nil, err
	}
	data, err := parseDocument(path, text)
	if err != nil {
		return nil, err
	}
	f := &file{path: name, folder: d}
	f.root, d.files[name] = parseNode(data, f), f
	return f.root, nil
}

// parseDocument gives JSON, whatever the file is called. Several values make a list.
func parseDocument(name string, text []byte) (json.RawMessage, error) {
	if json.Valid(text) {
		return text, nil
	}
	values, faults := document.ParseList(name, text, "")
	switch {
	case len(faults) > 0:
		return nil, faults[0]
	case len(values) == 0:
		return nil, fmt.Errorf("%s: it is empty", name)
	case len(values) == 1:
		return values[0].JSON, nil
	}
	var list []json.RawMessage
	for _, v := range values {
		list = append(list, v.JSON)
	}
	return jsonx.Must(list), nil
}

// target is what the node's $ref points to. It fetches nothing.
func (n *node) target() (*node, error) {
	ref := n.get("$ref").text()
	target, err := n.file.lookup(ref)
	if err != nil {
		return nil, fmt.Errorf("the $ref %.100q %w", ref, err)
	}
	return target, nil
}

func (f *file) lookup(ref string) (*node, error) {
	name, pointer, _ := strings.Cut(ref, "#")
	at := f.root
	if name != "" {
		path := filepath.Join(filepath.Dir(f.path), name)
		if f.folder == nil || strings.Contains(name, ":") || strings.HasPrefix(name, "/") || !filepath.IsLocal(path) {
			return nil, errors.New("is outside the document's folder, and is not fetched")
		}
		var err error
		if at, err = f.folder.read(path); err != nil {
			return nil, fmt.Errorf("cannot be read (%w)", err)
		}
	}
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	steps, err := jsonpointer.New(pointer)
	for _, step := range steps.DecodedTokens() {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(at.list()) {
			at = at.items[i]
		} else {
			at = at.get(step)
		}
	}
	if err != nil || at == nil {
		return nil, errors.New("points to nothing")
	}
	return at, nil
}

func (n *node) isRef() bool { return n.get("$ref").is("string") }

// resolved follows the references of something that is not a schema, such as a
// parameter. What stands beside a $ref wins over its target.
func (n *node) resolved() (*node, error) {
	for hops := 0; n.isRef(); hops++ {
		target, err := n.target()
		if err != nil {
			return nil, err
		}
		if hops == maxRefDepth {
			return nil, fmt.Errorf("the $ref %.100q leads in a circle", n.get("$ref").text())
		}
		n = target.with(n.with(nil).set("$ref", nil))
	}
	return n, nil
}
