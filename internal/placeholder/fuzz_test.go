package placeholder_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/internal/fuzztest"
	"github.com/skillbus/skillbus/internal/placeholder"
)

func FuzzSplit(f *testing.F) {
	f.Add(`Bearer ${TOKEN} {"a": {名[0].x}} ${1} {}`)
	f.Add("«{a»")
	spellings := map[placeholder.Kind]string{placeholder.Literal: "%s", placeholder.Argument: "{%s}", placeholder.Variable: "${%s}"}
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.Quick(t)
		text = fuzztest.Stretch(t, text)
		var joined strings.Builder
		for _, part := range placeholder.Split(text) {
			if fmt.Fprintf(&joined, spellings[part.Kind], part.Text); part.Text == "" {
				t.Error("a part is empty")
			}
		}
		if joined.String() != text {
			t.Errorf("the parts make %q", &joined)
		}
	})
}
