package text

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Rough words a duration in its largest unit, rounded down.
func Rough(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// Span words a duration in two units, rounded down.
func Span(d time.Duration) string {
	switch {
	case d <= -time.Second:
		return "-" + Span(-d)
	case d < time.Minute || d >= 100*time.Hour:
		return Rough(d)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Count words a number of things.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// Bar draws a share of a width, in eighths of a column.
func Bar(share float64, room int, tone Tone) Line {
	eighths := int(min(max(share, 0), 1) * float64(max(room, 0)*8))
	filled := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
	return Join(tone.Of(filled), Dim.Of(strings.Repeat("·", max(room-(eighths+7)/8, 0))))
}

// ThinBar is a Bar for what should not draw the eye.
func ThinBar(share float64, room int) Line {
	filled := int(min(max(share, 0), 1)*float64(max(room, 0)) + 0.5)
	return Dim.Of(strings.Repeat("━", filled) + strings.Repeat("·", max(room-filled, 0)))
}

// Spark draws values as heights. Zero is a dot, so that none never looks like few.
func Spark[T ~int | ~int64](values []T) string {
	heights := []rune("▁▂▃▄▅▆") // a full block would run into the row above
	out := make([]rune, len(values))
	for i, value := range values {
		out[i] = '·'
		if value > 0 {
			share := float64(value) / float64(slices.Max(values))
			out[i] = heights[int(share*float64(len(heights)-1))]
		}
	}
	return string(out)
}
