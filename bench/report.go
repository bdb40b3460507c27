package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// report is a comparison with a peer, for the docs: a table, and a chart of ratios.
type report struct {
	// name is that of the files, without an extension.
	name string
	// header and rows are the table. The first column is aligned left, and the others right.
	header []string
	rows   [][]string
	// title says what the bars are ratios of. Without bars there is no chart.
	title string
	bars  []bar
}

// bar is a ratio, which is over 1 where Freshet is ahead.
type bar struct {
	label string
	ratio float64
}

func geometricMean(ratios []float64) float64 {
	var sum float64
	for _, r := range ratios {
		sum += math.Log(r)
	}
	return math.Exp(sum / float64(len(ratios)))
}

// write makes NAME.md and NAME.svg in the directory of -report, if there is one.
func (r *report) write(s *settings) error {
	if s.report == "" {
		return nil
	}
	if err := os.MkdirAll(s.report, 0o755); err != nil {
		return err
	}
	path := filepath.Join(s.report, r.name)
	if err := os.WriteFile(path+".md", []byte(r.markdown()), 0o644); err != nil || len(r.bars) == 0 {
		return err
	}
	return os.WriteFile(path+".svg", []byte(r.chart()), 0o644)
}

func (r *report) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "| %s |\n|---|%s\n", strings.Join(r.header, " | "), strings.Repeat("--:|", len(r.header)-1))
	for _, row := range r.rows {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
	}
	return b.String()
}

// formatRatio keeps two or three digits.
func formatRatio(ratio float64) string {
	switch {
	case ratio < 0.995:
		return fmt.Sprintf("%.2f×", ratio)
	case ratio < 9.95:
		return fmt.Sprintf("%.1f×", ratio)
	}
	return fmt.Sprintf("%.0f×", ratio)
}

// ticks returns round ratios that include 1 and span the bars.
func (r *report) ticks() []float64 {
	low, high := 1.0, 2.0
	for _, b := range r.bars {
		low, high = min(low, b.ratio), max(high, b.ratio)
	}
	steps := []float64{1, 2, 5}
	if high/low > 200 {
		steps = steps[:1]
	}
	var ticks []float64
	for power := int(math.Floor(math.Log10(low))); ; power++ {
		for _, step := range steps {
			tick := step * math.Pow10(power)
			if tick <= low {
				ticks = ticks[:0]
			}
			if ticks = append(ticks, tick); tick >= high {
				return ticks
			}
		}
	}
}

// chart draws the bars from 1, on a logarithmic axis. It has no background, and
// colours that show on both white and black.
func (r *report) chart() string {
	const (
		width, left, right, top, pitch = 720, 110, 60, 56, 20
		ink, ahead, behind             = "#768390", "#2f81f7", "#db6d28"
	)
	ticks, bottom := r.ticks(), top+pitch*len(r.bars)
	x := func(ratio float64) float64 {
		return left + (width-left-right)*math.Log(ratio/ticks[0])/math.Log(ticks[len(ticks)-1]/ticks[0])
	}
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="12" fill="%[3]s">`+"\n", width, bottom+10, ink)
	fmt.Fprintf(&b, "<title>%[1]s</title>\n"+`<text x="%[2]d" y="20" font-size="14" font-weight="bold" text-anchor="middle">%[1]s</text>`+"\n", html.EscapeString(r.title), width/2)
	for _, tick := range ticks {
		opacity := 0.25
		if tick == 1 {
			opacity = 1
		}
		fmt.Fprintf(&b, `<path d="M%.1[1]f %[2]dV%[3]d" stroke="%[4]s" stroke-opacity="%[5]g"/><text x="%.1[1]f" y="%[6]d" text-anchor="middle">%[7]g×</text>`+"\n",
			x(tick), top-4, bottom, ink, opacity, top-10, tick)
	}
	for i, bar := range r.bars {
		y, from, to, colour := top+pitch*i, x(min(bar.ratio, 1)), x(max(bar.ratio, 1)), ahead
		if bar.ratio < 1 {
			colour = behind
		}
		fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, html.EscapeString(bar.label))
		fmt.Fprintf(&b, `<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`, from, y+3, to-from, colour)
		fmt.Fprintf(&b, `<text x="%.1f" y="%d">%s</text>`+"\n", to+6, y+14, formatRatio(bar.ratio))
	}
	return b.String() + "</svg>\n"
}
