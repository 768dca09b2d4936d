package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/internal/load"
)

func measured(system string, clients int, p50 float64, rates ...float64) *point {
	p := &point{System: system, Plan: "1", Clients: clients}
	for _, rate := range rates {
		p.Rounds = append(p.Rounds, sample{Result: load.Result{RunsPerS: rate, P50: p50}})
	}
	return p
}

func TestTargetsTakeEachSidesBestMedian(t *testing.T) {
	c := &comparison{Points: []*point{
		measured("skillbus", 1, 2, 500), measured("skillbus", 64, 20, 3000, 9000, 1000), measured("skillbus", 256, 90, 2800),
		measured("dbos", 64, 50, 900, 1100), measured("dbos-queue", 1, 5, 200), measured("dbos-queue", 64, 50, 1200),
		measured("jetstream", 256, 30, 7500),
	}}
	var values []float64
	var met []bool
	for _, target := range c.targets() {
		values, met = append(values, target.Value), append(met, target.Met)
	}
	if !slices.Equal(values, []float64{2.5, 0.4, 0.4}) || !slices.Equal(met, []bool{true, false, true}) {
		t.Errorf("got %+v", c.targets())
	}
	if page := c.page(timing{}).String(); !strings.Contains(page, "| 64 | 3,000 (1,000–9,000) |") {
		t.Errorf("no median with its spread in:\n%s", page)
	}
	var chart struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(c.chart()), &chart); err != nil || !slices.Contains(chart.Texts, "3,000") || slices.Contains(chart.Texts, "2,800") {
		t.Errorf("the chart says %q: %v", chart.Texts, err)
	}
}
