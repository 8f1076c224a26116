package console

import (
	"fmt"
	"time"
)

type dayCount struct {
	Day   time.Time
	Count int
}

// chart is a bar for each day. Its lengths are percentages and its labels are
// HTML, so it fits any width without scaling its text.
type chart struct {
	Series, Title       string
	Bars                []bar
	Top, Half           int
	First, Middle, Last time.Time
}

type bar struct {
	dayCount
	X, Y, Width, Height string
}

// newChart draws at least one day.
func newChart(series, title string, days []dayCount) chart {
	most := 0
	for _, d := range days {
		most = max(most, d.Count)
	}
	c := chart{
		Series: series, Title: title, Top: axisTop(most),
		First: days[0].Day, Middle: days[len(days)/2].Day, Last: days[len(days)-1].Day,
	}
	c.Half = c.Top / 2
	slot := 1 / float64(len(days))
	for i, d := range days {
		height := float64(d.Count) / float64(c.Top)
		if d.Count > 0 {
			height = max(height, 0.01) // One load beside thousands must not look like none.
		}
		c.Bars = append(c.Bars, bar{
			d, percentage((float64(i) + 0.14) * slot), percentage(1 - height), percentage(0.72 * slot), percentage(height),
		})
	}
	return c
}

// axisTop returns the top of a chart's axis: a round, even number that is at least most.
func axisTop(most int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{2, 4, 6, 8, 10} {
			if step*scale >= most {
				return step * scale
			}
		}
	}
}

func percentage(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
