package lang

import (
	"testing"
	"unicode/utf8"

	"github.com/skillbus/skillbus/internal/fuzztest"
)

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		`Please chart İt, then email "a, b. and c" to x@example.com saying hi; but first, if it rains, don't book.`,
		"Before you send it, get the sales and the stock after checking https://example.com/a.b\n> pasted\n```\ncode\n```",
		"先查一下库存，然后把“周报”发给ＡＢ，别删除。如果下雨就告诉他：明天见",
		"«send it and »", "«查，»", "«'a »",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.Quick(t)
		if text = fuzztest.Stretch(t, text); !utf8.ValidString(text) {
			t.Skip("requests are UTF-8")
		}
		clauses := Split(text, func(stem string) bool { return stem == "chart" })
		if len(clauses) > MaxClauses {
			t.Errorf("%d clauses", len(clauses))
		}
		for _, c := range clauses {
			if !utf8.ValidString(c.Text) || !utf8.ValidString(c.Gist) || len(c.Text) > 2*len(text) {
				t.Errorf("the clause is %+v", c)
			}
		}
		seen := map[string]bool{}
		for _, term := range Terms(text) {
			if seen[term.Text] || term.Text == "" || !utf8.ValidString(term.Text) || term.Weight <= 0 || term.Weight > 1 {
				t.Errorf("the term is %+v", term)
			}
			seen[term.Text] = true
		}
		if Yes(text) && No(text) || Ordinal(text) < 0 {
			t.Errorf("as a reply it is yes: %v, no: %v, and choice %d", Yes(text), No(text), Ordinal(text))
		}
	})
}
