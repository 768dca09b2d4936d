package eval

import (
	"slices"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/internal/fuzztest"
)

func FuzzCases(f *testing.F) {
	f.Add(`{"id": 1, "text": " 查 stock", "expect": "A/b", "args": {"a/B": {"n": [1, null]}}, "missing": {"a/b": "x"}}`+"\n"+`{"text": "hi", "expect": []}`, false)
	f.Add("- {text: a, expect: [a/b, a/b], ordered: yes, inputs: {n: 1}, output_points: x}\n- text: b\n", true)
	f.Fuzz(func(t *testing.T, text string, yaml bool) {
		fuzztest.Quick(t)
		name := "cases.jsonl"
		if yaml {
			name = "cases.yaml"
		}
		cases, err := Load(fuzztest.File(t, name, text))
		if err == nil && len(cases) == 0 || err != nil && !strings.Contains(err.Error(), name) {
			t.Errorf("%d cases, and the error %v", len(cases), err)
		}
		ids := map[string]bool{}
		for _, c := range cases {
			if ids[c.ID] || c.ID == "" || c.Text == "" || c.Expect == nil {
				t.Errorf("%+v cannot be scored", c)
			}
			ids[c.ID] = true
			for id := range c.Args {
				if !slices.Contains(c.Expect, id) {
					t.Errorf("%q has arguments, and is not in %q", id, c.Expect)
				}
			}
		}
	})
}
