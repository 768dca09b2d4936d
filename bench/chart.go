package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// chart draws each system's best rate as SVG, in a panel for each plan. All panels have one scale.
func (c *comparison) chart() string {
	const labels, panel, bars, line, columns = 215, 235, 170, 22, 3
	plans, systems := c.plans(), c.distinct(func(p *point) string { return p.System })
	if len(plans) == 0 {
		return ""
	}
	top := slices.Max(seriesOf(c.Points, func(p *point) float64 { return slices.Max(p.rate()) }))
	band := (len(systems) + 2) * line
	width, height := max(labels+min(len(plans), columns)*panel, 680), 40+(len(plans)+columns-1)/columns*band

	var svg strings.Builder
	text := func(x float64, y int, style, words string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%d\" %s>%s</text>\n", x, y, style, html.EscapeString(words))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">`+"\n"+
		`<title>Runs a second, by system and plan</title><rect width="100%%" height="100%%" fill="#fff"/>`+"\n", width, height)
	text(12, 24, `font-size="14"`, "Runs a second at the best number of clients. Lines span the rounds.")
	for i, plan := range plans {
		left, y := float64(labels+i%columns*panel), 56+i/columns*band
		text(left, y, `font-weight="600"`, describe(plan))
		for _, system := range systems {
			if y += line; i%columns == 0 {
				text(labels-10, y, `text-anchor="end"`, titles[system])
			}
			best := c.best(plan, system)
			if best == nil {
				continue
			}
			colour := "#9aa4af"
			if strings.HasPrefix(system, "skillbus") {
				colour = "#2f6fde"
			}
			rates := best.rate()
			least, most := left+bars*slices.Min(rates)/top, left+bars*slices.Max(rates)/top
			fmt.Fprintf(&svg, `<rect x="%.0f" y="%d" width="%.1f" height="15" fill="%s"/><path d="M%.1f %dH%.1f" stroke="#1f2328"/>`+"\n",
				left, y-12, max(1, bars*rates.median()/top), colour, least, y-4, most)
			text(most+6, y, "", figure(rates.median()))
		}
	}
	return svg.String() + "</svg>\n"
}
