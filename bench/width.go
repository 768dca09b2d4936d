package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"
)

type widthCmd struct {
	Only    string        `help:"Only the cases whose size, feature and interface match this pattern, such as 'runs.*HTTP'." placeholder:"REGEXP"`
	Each    time.Duration `help:"A case is repeated, nine times at most, until it has taken this long." default:"700ms"`
	Encoder string        `help:"default, none for keywords only, or a model's folder." default:"none" placeholder:"NAME"`

	Skills  int `help:"The usual number of skills." default:"200" group:"Sizes"`
	Runs    int `help:"The usual number of stored runs." default:"1000" group:"Sizes"`
	Steps   int `help:"The usual number of steps." default:"5" group:"Sizes"`
	Payload int `help:"The usual bytes of an argument." default:"10000" group:"Sizes"`
	Text    int `help:"The usual bytes of a request in words." default:"300" group:"Sizes"`
	Turns   int `help:"The usual length of a conversation." default:"20" group:"Sizes"`
}

// dimension is what a case has ten times as much of.
type dimension string

const (
	bySkills  dimension = "skills"
	byRuns    dimension = "stored runs"
	bySteps   dimension = "steps"
	byPayload dimension = "payload bytes"
	byText    dimension = "text bytes"
	byTurns   dimension = "turns"
)

func (c *widthCmd) usual(d dimension) int {
	return map[dimension]int{bySkills: c.Skills, byRuns: c.Runs, bySteps: c.Steps, byPayload: c.Payload, byText: c.Text, byTurns: c.Turns}[d]
}

// growth is the most that a case's time may grow by, with room for noise, when its size grows tenfold.
type growth float64

const (
	flat   growth = 2
	linear growth = 13
)

// widthCase is a feature through an interface.
type widthCase struct {
	by           dimension
	growth       growth
	feature, via string
	do           func(*trial)
}

type widthRow struct {
	By      dimension `json:"by"`
	Size    int       `json:"usual_size"`
	Feature string    `json:"feature"`
	Via     string    `json:"via"`
	// Ms is the median at the usual size, and at ten times it.
	Ms      [2]float64 `json:"ms"`
	Ratio   float64    `json:"ratio"`
	Allowed growth     `json:"allowed"`
	Skipped string     `json:"skipped,omitempty"`
	Failure string     `json:"failure,omitempty"`
}

func (c *widthCmd) Run(ctx context.Context, l *lab) error {
	only, err := regexp.Compile("(?i)" + c.Only)
	if err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	if min(c.Skills, c.Runs, c.Steps, c.Payload, c.Text, c.Turns) < 1 || c.Steps > 50 {
		return errors.New("every size must be above zero, and --steps can be 50 at most")
	}
	if _, err := os.Stat(c.Encoder); err == nil {
		c.Encoder = absolute(c.Encoder)
	}
	if err := l.open(ctx, "width"); err != nil {
		return err
	}
	var rows []widthRow
	err = l.within(func(s *site) error {
		all := newStages(s, c)
		for _, wc := range widthCases() {
			if name := fmt.Sprintf("%s: %s: %s", wc.by, wc.feature, wc.via); only.MatchString(name) {
				row := c.measure(ctx, all, wc)
				if ctx.Err() != nil {
					return ctx.Err()
				}
				rows = append(rows, row)
				notef("%-70s %7s %7s ms %s", name, figure(row.Ms[0]), figure(row.Ms[1]), row.Skipped+row.Failure)
			}
		}
		return nil
	})
	if err == nil && rows == nil {
		return fmt.Errorf("no case matches %q", c.Only)
	}
	for _, row := range rows {
		if row.Failure != "" {
			err = errors.Join(err, fmt.Errorf("%s through %s failed: %s", row.Feature, row.Via, row.Failure))
		}
	}
	return errors.Join(err, publish(l, "width", rows, c.page(rows), ""))
}

// measure alternates the two sizes. The first time of each is a warm-up, unless it is slow.
func (c *widthCmd) measure(ctx context.Context, all *stages, wc widthCase) widthRow {
	row := widthRow{By: wc.by, Size: c.usual(wc.by), Feature: wc.feature, Via: wc.via, Allowed: wc.growth}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var trials [2]*trial
	var times [2]series
	for i, size := range []int{row.Size, 10 * row.Size} {
		on, err := all.get(ctx, wc, size)
		if errors.Is(err, errNoQdrant) {
			row.Skipped = err.Error()
			return row
		}
		trials[i] = &trial{stage: on, ctx: ctx, n: size, err: err}
	}
	for spent := time.Duration(0); len(times[0]) < 10 && (spent < c.Each || len(times[0]) < 2 && spent < 3*time.Second); {
		for i, t := range trials {
			if t.restart(); t.err == nil {
				wc.do(t)
			}
			if t.err != nil {
				row.Failure = t.err.Error()
				return row
			}
			took := time.Since(t.started)
			spent, times[i] = spent+took, append(times[i], took.Seconds()*1000)
			t.repeat++
		}
	}
	for i, all := range times {
		row.Ms[i] = all[min(1, len(all)-1):].median()
	}
	row.Ratio = row.Ms[1] / row.Ms[0]
	return row
}

func (c *widthCmd) page(rows []widthRow) *page {
	out := newPage()
	out.sayf("Medians, one call at a time, with the encoder `%s`.", c.Encoder)
	var lines [][]string
	flagged := 0
	for i, row := range rows {
		line := []string{row.Feature, row.Via, figure(row.Ms[0]), figure(row.Ms[1]), figure(row.Ratio), map[growth]string{flat: "flat", linear: "linear"}[row.Allowed]}
		switch {
		case row.Skipped != "":
			line = append(line[:2], "", "", "", "skipped: "+row.Skipped)
		case row.Failure != "":
			line = append(line[:2], "", "", "", "**failed**")
		case row.Ratio > float64(row.Allowed):
			line[5], flagged = "**worse than "+line[5]+"**", flagged+1
		}
		if lines = append(lines, line); i == len(rows)-1 || rows[i+1].By != row.By {
			out.sayf("### By %s", row.By)
			out.table(2, []string{"Feature", "Through", figure(float64(row.Size)) + ", ms", figure(10*float64(row.Size)) + ", ms", "Ratio", "Its job"}, lines)
			lines = nil
		}
	}
	out.sayf("%d of %d cases grow faster than their job.", flagged, len(rows))
	return out
}
