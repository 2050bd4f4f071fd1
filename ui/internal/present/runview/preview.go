package runview

import (
	"slices"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/present"
	"headroom/ui/internal/present/boardview"
	"headroom/ui/internal/present/logview"
	"headroom/ui/internal/text"
)

// Preview shows a row's sentences and last log line, and its run's stages: side by
// side where there is room, else one below the other.
func (r Details) Preview(row alerts.Row, last logview.LastLine, width, height int) []text.Line {
	const roomForBoth, leastStages, gap = 128, 70, 3
	if width < roomForBoth {
		words := r.previewWords(row, last, width, max(height-min(len(row.Run.Jobs), height/3), 1))
		return append(words, r.previewStages(row, width, height-len(words))...)
	}
	half := min((width-gap)/2, width-gap-leastStages)
	words, stages := r.previewWords(row, last, half, height), r.previewStages(row, width-gap-half, height)
	lines := make([]text.Line, max(len(words), len(stages)))
	copy(lines, words)
	for i, stage := range stages {
		lines[i] = text.Join(lines[i].Fit(half+gap), stage)
	}
	return lines
}

// previewWords keeps the log line in view, however long the rest is.
func (r Details) previewWords(row alerts.Row, last logview.LastLine, width, height int) []text.Line {
	const mostLinesEach = 2
	wrap := func(line text.Line) []text.Line {
		if len(line) == 0 {
			return nil
		}
		return line.Abridge(width, mostLinesEach)
	}
	var sentences []text.Line
	for _, sentence := range boardview.New(r.Renderer).Explain(row) {
		sentences = append(sentences, wrap(sentence)...)
	}
	logged := wrap(logview.Last(r.Renderer, last))
	return append(sentences[:min(len(sentences), max(height-len(logged), 0))], logged...)
}

// previewStages keeps the row's job in view.
func (r Details) previewStages(row alerts.Row, width, height int) []text.Line {
	p := &present.Page{Width: width}
	r.stageBars(p, row.Run)
	shown := boardview.New(r.Renderer).Usage(row).Job
	at := slices.IndexFunc(row.Run.Jobs, func(job data.Job) bool { return shown != nil && job.Key() == shown.Key() })
	height = min(max(height, 0), len(p.Lines))
	from := min(max(at+1-height, 0), len(p.Lines)-height)
	return p.Lines[from : from+height]
}
