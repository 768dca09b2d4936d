package skilltest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// Mock answers calls. Exactly one of Skill, Tool, HTTP and Model is set.
type Mock struct {
	// Skill is the id of a skill that is called, and Tool the name of an MCP tool.
	Skill string `json:"skill,omitempty"`
	Tool  string `json:"tool,omitempty"`
	// HTTP is a URL or a path, after a method unless any will do. Its query is a part of the request's.
	HTTP string `json:"http,omitempty"`
	// Model is the model's reply: a text, or a value to be sent as JSON.
	Model json.RawMessage `json:"model,omitempty"`

	// Args are a part of the call's arguments, or of a request's JSON body.
	Args json.RawMessage `json:"args,omitempty"`
	// Output is a skill's or a tool's.
	Output json.RawMessage `json:"output,omitempty"`
	// Error fails the call, and for a request breaks the connection. Code is the
	// one that a calling skill sees, by default skill_failed.
	Error string `json:"error,omitempty"`
	Code  string `json:"code,omitempty"`

	// Status, Headers and Body are a response. Status defaults to 200.
	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`

	// shared marks one of the file's, which answers only what the case's own do not.
	shared bool
}

// Mocks answer in order: a call takes the first that fits and has not been used,
// or else again the last that fits.
type Mocks []Mock

// UnmarshalJSON leaves the list to readMocks, which knows its lines.
func (*Mocks) UnmarshalJSON([]byte) error { return nil }

// LoadMocks reads a file that holds a list of mocks, alone or under the key mocks.
func LoadMocks(path string) (all Mocks, err error) {
	documents, faults := document.Read(path)
	for _, v := range documents {
		if _, keyed := v.Get("mocks"); !keyed {
			v.JSON = slices.Concat([]byte(`{"mocks":`), v.JSON, []byte("}"))
		}
		mocks, err := readMocks(v)
		all, faults = append(all, mocks...), append(faults, err)
	}
	return all, errors.Join(faults...)
}

func readMocks(parent document.Value) (mocks Mocks, err error) {
	list, _ := parent.Get("mocks")
	if !slices.Contains([]string{"", "null", "array"}, jsonx.Kind(list.JSON)) {
		return nil, parent.Errorf("mocks", "must be a list, each item with one of skill, tool, http and model")
	}
	for _, item := range list.Members() {
		var m Mock
		if err := document.Decode(item.Value, &m); err != nil {
			return nil, err
		}
		if err := m.check(); err != nil {
			return nil, item.Errorf("mocks", "%w", err)
		}
		mocks = append(mocks, m)
	}
	return mocks, nil
}

func (m *Mock) check() error {
	kinds := slices.DeleteFunc([]string{m.Skill, m.Tool, m.HTTP, string(m.Model)}, func(set string) bool { return set == "" })
	responds := m.Status != 0 || m.Headers != nil || m.Body != nil
	switch _, target, err := m.request(); {
	case len(kinds) != 1:
		return errors.New("a mock has exactly one of skill, tool, http and model")
	case m.Model != nil && (m.Args != nil || m.Output != nil || m.Error != ""):
		return errors.New("a mock of the model has only its reply, as the value of model")
	case m.HTTP == "" && responds:
		return errors.New("status, headers and body go with http; a skill or a tool has an output")
	case m.Error != "" && (m.Output != nil || responds):
		return errors.New("a mock has an error or an answer, not both")
	case m.HTTP == "":
	case m.Output != nil:
		return errors.New("a response has a body, not an output")
	case err != nil || target.Host == "" && !strings.HasPrefix(target.Path, "/"):
		return fmt.Errorf("%.80q is not a request such as GET https://example.com/a or POST /a", m.HTTP)
	case m.Status != 0 && (m.Status < 200 || m.Status > 599):
		return errors.New("a status lies between 200 and 599")
	}
	return nil
}

// request reads HTTP. The method is empty if any will do.
func (m *Mock) request() (method string, target *url.URL, err error) {
	address := strings.TrimSpace(m.HTTP)
	if first, rest, found := strings.Cut(address, " "); found && !strings.Contains(first, "/") {
		method, address = strings.ToUpper(first), strings.TrimSpace(rest)
	}
	target, err = url.Parse(address)
	return method, target, err
}

// script hands out a case's mocks.
type script struct {
	mocks Mocks
	used  map[int]bool
}

func (s *script) has(is func(Mock) bool) bool { return slices.ContainsFunc(s.mocks, is) }

// take returns nil if no mock fits.
func (s *script) take(args json.RawMessage, is func(Mock) bool) *Mock {
	var last *Mock
	for i, m := range s.mocks {
		if !is(m) || m.Args != nil && !contains(args, m.Args) || m.shared && last != nil && !last.shared {
			continue
		}
		if last = &s.mocks[i]; !s.used[i] {
			s.used[i] = true
			break
		}
	}
	return last
}

// contains reports whether whole has all that part has. An object may have more
// keys, at any depth, while a list has the same length.
func contains(whole, part json.RawMessage) bool {
	kind, have, want := jsonx.Kind(part), jsonx.Members(whole), jsonx.Members(part)
	switch {
	case kind != jsonx.Kind(whole):
		return false
	case kind == "array":
		return slices.EqualFunc(have, want, func(a, b jsonx.Member) bool { return contains(a.Value, b.Value) })
	case kind == "object":
		return !slices.ContainsFunc(want, func(w jsonx.Member) bool {
			return !slices.ContainsFunc(have, func(h jsonx.Member) bool { return h.Key == w.Key && contains(h.Value, w.Value) })
		})
	case kind == "number":
		a, _, errA := big.ParseFloat(string(bytes.TrimSpace(whole)), 10, 256, big.ToNearestEven)
		b, _, errB := big.ParseFloat(string(bytes.TrimSpace(part)), 10, 256, big.ToNearestEven)
		return errA == nil && errB == nil && a.Cmp(b) == 0
	}
	return jsonx.Text(whole) == jsonx.Text(part)
}
