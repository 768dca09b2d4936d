package read

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/skillbus/skillbus/internal/fuzztest"
)

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		`Mail İ@Example.com "A-1001" https://example.com/a?b=1 by next Friday at 3:30pm +08:00`,
		"from March 3 to 5, 2024-02-29T10:00Z, Q3 2025, last 14 days, two weeks ago, before 2023, 12/31/26",
		"$1,200.50, -3.5k, 1.200,50, twenty-one hundred, half an hour, 50%",
		"上周三到本月１５号下午三点半，“一万二千零五”元，去年第二季度，最近三个月，两三天后",
		"«1,»", "«一»", "«may 1 to »", "«\"»",
	} {
		f.Add(seed, uint16(len(seed)), uint8(len(seed)))
	}
	f.Fuzz(func(t *testing.T, text string, day uint16, lean uint8) {
		fuzztest.Quick(t)
		if text = fuzztest.Stretch(t, text); !utf8.ValidString(text) {
			t.Skip("requests are UTF-8")
		}
		now := time.Date(2027, 1, int(day), 23, 30, 0, 0, time.FixedZone("", -5*3600))
		found := Scan(text, now, Lean(lean%3))
		spans := map[string][]Span{"URL": found.URLs, "address": found.Emails, "id": found.IDs, "quote": found.Quotes}
		for _, d := range found.Dates {
			spans["date"] = append(spans["date"], d.Span)
			if d.Last.Before(d.First) || d.First.Year() < 0 || d.Last.Year() > 9999 {
				t.Errorf("%q is %s to %s", found.At(d.Span), d.First, d.Last)
			}
		}
		for _, c := range found.Clocks {
			spans["time"] = append(spans["time"], c.Span)
			if c.Sure && (c.Hour > 23 || c.Minute > 59 || c.Second > 59 || min(c.Hour, c.Minute, c.Second) < 0) {
				t.Errorf("%q is %+v", found.At(c.Span), c)
			}
		}
		for _, n := range found.Numbers {
			spans["number"] = append(spans["number"], n.Span)
		}
		for kind, list := range spans {
			start := 0
			for _, s := range list {
				raw := found.Raw(s)
				if s.Start < start || !utf8.ValidString(raw) || !strings.Contains(text, raw) || Fold(raw) != found.At(s) {
					t.Errorf("the %s at %v is %q, written %q", kind, s, found.At(s), raw)
				}
				start = s.Start
			}
		}
	})
}
