package app

import (
	"strings"
	"testing"

	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// A config is refused by its file's name, or else means the same written as JSON.
func FuzzConfig(f *testing.F) {
	f.Add("prefix: shop\ndata: ~/d\nskills: [a, builtin:office]\nReplicas: '3'\nmodel: {name: m, timeout: 90, local_stands_in: yes}\ntimezone: UTC\nlimits: {steps: 10, wait: 2d}\n")
	f.Add("callers: {shop: {namespaces: [sales]}, finance: }\nnamespaces: {sales: {approvers: [finance/ann], public: true}}\nauto_approve_above: 0.85\nauto_approve_skills: a/b\n")
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.Quick(t)
		path := fuzztest.File(t, "skillbus.yaml", text)
		var c, again Config
		if err := c.read(path); err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		if err := c.check(); err != nil {
			t.Fatalf("it loads, but does not start: %v", err)
		}
		written := string(jsonx.Must(c))
		if err := again.read(fuzztest.File(t, "skillbus.json", written)); err != nil || string(jsonx.Must(again)) != written {
			t.Errorf("%s reads back as %s, %v", written, jsonx.Must(again), err)
		}
	})
}
