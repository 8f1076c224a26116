package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// drawPlot joins these latencies to the quality that relevance measured.
func (b *bench) drawPlot(latency map[string]time.Duration) error {
	encoded, err := os.ReadFile(filepath.Join(b.work, qualityFile))
	if errors.Is(err, fs.ErrNotExist) {
		progress("no plot: run the relevance benchmark first")
		return nil
	}
	if err != nil {
		return err
	}
	var quality map[string]float64
	if err := json.Unmarshal(encoded, &quality); err != nil {
		return err
	}
	path := cmp.Or(b.plot, filepath.Join(b.work, "quality-latency.svg"))
	progress("the plot is in %s", path)
	return os.WriteFile(path, []byte(plot(quality, latency)), 0o644)
}

func plot(quality map[string]float64, latency map[string]time.Duration) string {
	const left, right, top, bottom = 60.0, 690.0, 45.0, 350.0
	names := slices.Sorted(maps.Keys(latency))
	var decades, scores []float64
	for _, name := range names {
		decades, scores = append(decades, math.Log10(milliseconds(latency[name]))), append(scores, quality[name])
	}
	minX, maxX := math.Floor(slices.Min(decades)), math.Ceil(slices.Max(decades)+0.5)
	minY, maxY := 5*math.Floor(slices.Min(scores)/5-0.2), 5*math.Ceil(slices.Max(scores)/5+0.2)
	x := func(decade float64) float64 { return left + (right-left)*(decade-minX)/(maxX-minX) }
	y := func(score float64) float64 { return bottom - (bottom-top)*(score-minY)/(maxY-minY) }

	var svg strings.Builder
	line := func(x1, y1, x2, y2 float64) {
		fmt.Fprintf(&svg, `<line x1="%.0f" y1="%.0f" x2="%.0f" y2="%.0f" stroke="#e2e5e9"/>`+"\n", x1, y1, x2, y2)
	}
	text := func(x, y float64, attributes, content string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%.0f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
	}
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 400" font-family="sans-serif" font-size="13" fill="#333">
<title>Search quality against latency</title>
<rect width="720" height="400" fill="#fff"/>
`)
	text(left, 26, `font-weight="bold"`, "Mean nDCG@10 (higher is better)")
	text((left+right)/2, 390, `text-anchor="middle"`, "Median latency of a search, log scale (lower is better)")
	for decade := minX; decade <= maxX; decade++ {
		line(x(decade), top, x(decade), bottom)
		text(x(decade), bottom+18, `text-anchor="middle"`, fmt.Sprintf("%g ms", math.Pow10(int(decade))))
	}
	for score := minY; score <= maxY; score += 5 {
		line(left, y(score), right, y(score))
		text(left-8, y(score)+4, `text-anchor="end"`, fmt.Sprint(score))
	}
	for i, name := range names {
		fill := `fill="#667"`
		if strings.HasPrefix(name, ours) {
			fill = `fill="#0b5cd5"`
		}
		fmt.Fprintf(&svg, `<circle cx="%.0f" cy="%.0f" r="5" %s/>`+"\n", x(decades[i]), y(scores[i]), fill)
		text(x(decades[i])+10, y(scores[i])+4, fill, fmt.Sprintf("%s (%.1f, %.1f ms)", name, scores[i], milliseconds(latency[name])))
	}
	return svg.String() + "</svg>\n"
}
