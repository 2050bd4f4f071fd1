package header

import (
	"slices"
	"strings"
	"time"

	"headroom/data"
	"headroom/data/coverage"
	"headroom/ui/internal/pane"
	"headroom/ui/internal/present/caveats"
	"headroom/ui/internal/present/startview"
	"headroom/ui/internal/text"
)

// Activity is what the banners need beyond the Env.
type Activity struct {
	// Tasks say how far each batch or wait has come.
	Tasks []string
	// StopKey stops a task.
	StopKey string
}

type banner struct {
	tone          text.Tone
	sign, message string
	maxLines      int
}

// Banners say what is missing, and what stands that an operator would not expect.
func Banners(envs pane.Envs, status Activity, width int) []text.Line {
	var lines []text.Line
	for _, b := range bannersOf(envs, status) {
		sign := b.tone.Of(b.sign + " ")
		for _, line := range b.tone.Of(b.message).Abridge(width-sign.Width(), b.maxLines) {
			lines = append(lines, text.Join(sign, line))
			sign = text.Space(sign.Width())
		}
	}
	return lines
}

// bannersOf gives each of several projects' banners one line, with what is not known before all else.
func bannersOf(envs pane.Envs, status Activity) (all []banner) {
	if len(envs) == 1 {
		return banners(envs[0], status)
	}
	var unknowns, tasks []banner
	for _, task := range status.Tasks {
		tasks = append(tasks, taskBanner(task, status))
	}
	status.Tasks = nil
	names := text.WithoutSharedStart(envs.Projects())
	for i, env := range envs {
		for n, b := range banners(env, status) {
			b.message, b.maxLines = names[i]+": "+b.message, 1
			if n == 0 && isIncomplete(env) {
				unknowns = append(unknowns, b)
			} else {
				all = append(all, b)
			}
		}
	}
	return slices.Concat(unknowns, tasks, all)
}

func taskBanner(task string, status Activity) banner {
	lines := 2
	if len(status.Tasks) > 1 { // or a few waits would take the room of the rows
		lines = 1
	}
	return banner{tone: text.Accent, sign: "·", message: task + "; " + status.StopKey + " stops this", maxLines: lines}
}

func banners(env *pane.Env, status Activity) []banner {
	const noticeableSkew = 30 * time.Second
	renderer := &env.Renderer
	var all []banner
	lost := caveats.LostSources(renderer)
	for _, source := range lost {
		const roomForAll = 6
		all = append(all, banner{tone: text.Bad, sign: "!", message: source.String(), maxLines: max(min(roomForAll/len(lost), 3), 1)})
	}
	if unknown := unknownRuns(env); len(unknown) > 0 {
		message := renderer.Mask(unknown[0].String())
		if len(unknown) > 1 {
			message = "Some runs are not known, for several reasons. " + message
		}
		all = append(all, banner{tone: text.Warn, sign: "!", message: message, maxLines: 2})
	}
	for _, task := range status.Tasks {
		all = append(all, taskBanner(task, status))
	}
	if note := renderer.Health[data.Executions].Note; note != "" {
		all = append(all, banner{tone: text.Warn, sign: "!", message: note, maxLines: 2})
	}
	for _, caveat := range caveats.Notes(renderer) {
		all = append(all, banner{tone: text.Warn, sign: "!", message: caveat, maxLines: 2})
	}
	if overrides := caveats.Overrides(renderer); len(overrides) > 0 {
		all = append(all, banner{tone: text.Accent, sign: "↑", message: strings.Join(overrides, "; "), maxLines: 2})
	}
	if paused := startview.New(renderer).Paused(); len(paused) > 0 {
		all = append(all, banner{tone: text.Accent, sign: "‖", message: strings.Join(paused, "; "), maxLines: 2})
	}
	if renderer.Skew.Abs() > noticeableSkew {
		message := "This machine's clock is " + text.Span(renderer.Skew.Abs()) + " off; times are Google's"
		all = append(all, banner{tone: text.Dim, sign: "·", message: message, maxLines: 1})
	}
	return all
}

// unknownRuns is empty while the first pass may yet bring what is lacking.
func unknownRuns(env *pane.Env) []data.Omission {
	if env.Loading() {
		return nil
	}
	return coverage.UnaccountedRuns(env.Renderer.View, env.Renderer.Now)
}
