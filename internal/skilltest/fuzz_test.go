package skilltest_test

import (
	"strings"
	"testing"

	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/skilltest"
)

// Cases are saved as JSON, and must then read the same.
func FuzzTestFile(f *testing.F) {
	f.Add(`skill: a
env: {A: 1}
mocks: [{model: hi}]
cases:
- {name: one, args: {n: 1}, time: 2026-03-02 09:00, ignore: /id, expect: {status: Failed, error: x, output: {}}}
- name: two
  mocks: [{http: "get /a?b=1", status: 404, body: [1]}, {skill: b, error: e, code: c}, {tool: t, args: {}, output: 1}]
`)
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.Quick(t)
		cases, err := skilltest.Load(fuzztest.File(t, "a.test.yaml", text))
		if err != nil {
			if !strings.Contains(err.Error(), "a.test.yaml") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		for _, c := range cases {
			saved := `{"cases":[` + string(jsonx.Must(c)) + "]}"
			if again, err := skilltest.Load(fuzztest.File(t, "a.test.json", saved)); err != nil || jsonx.Digest(again[0]) != jsonx.Digest(c) {
				t.Errorf("%s reads back as %s, %v", saved, jsonx.Must(again), err)
			}
		}
	})
}
