package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/cpu"
)

// page is Markdown.
type page struct{ strings.Builder }

// newPage begins with the machine.
func newPage() *page {
	model := runtime.GOARCH
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	p := &page{}
	p.sayf("%d cores of %s, %s, %s.", runtime.NumCPU(), model, runtime.GOOS, runtime.Version())
	return p
}

func (p *page) sayf(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// table aligns all but the first few columns, which hold words, to the right.
func (p *page) table(words int, header []string, rows [][]string) {
	rule := slices.Concat(slices.Repeat([]string{"---"}, words), slices.Repeat([]string{"--:"}, len(header)-words))
	for _, row := range slices.Concat([][]string{header, rule}, rows) {
		fmt.Fprintf(p, "| %s |\n", strings.Join(row, " | "))
	}
	p.WriteString("\n")
}

// figure keeps three digits, or all that come before the point.
func figure(x float64) string {
	if math.Abs(x) >= 100 || x == 0 {
		return humanize.Comma(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'f', min(3, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

// series has a value for each round.
type series []float64

func seriesOf[T any](rounds []T, value func(T) float64) series {
	s := make(series, len(rounds))
	for i, round := range rounds {
		s[i] = value(round)
	}
	return s
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// String is the median, with the least and the most.
func (s series) String() string {
	if len(s) == 1 {
		return figure(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

// target is a figure beside what it is meant to be.
type target struct {
	What  string  `json:"what"`
	Value float64 `json:"value"`
	Want  string  `json:"want"`
	Met   bool    `json:"met"`
}

func atLeast(what string, value, least float64) target {
	return target{what, value, fmt.Sprint("at least ", least), value >= least}
}

func atMost(what string, value, most float64) target {
	return target{what, value, fmt.Sprint("at most ", most), value <= most}
}

func (p *page) targets(targets []target) {
	var rows [][]string
	for _, t := range targets {
		rows = append(rows, []string{t.What, figure(t.Value), t.Want, map[bool]string{true: "met", false: "**missed**"}[t.Met]})
	}
	if len(rows) > 0 {
		p.table(1, []string{"Figure", "Measured", "Target", "Verdict"}, rows)
	}
}
