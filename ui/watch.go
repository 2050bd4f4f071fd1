package ui

import (
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"headroom/alerts"
	"headroom/data"
	"headroom/ui/internal/text"
)

// reading is a view with what is costly to derive from it.
type reading struct {
	view    data.View
	digest  *alerts.Digest
	history *alerts.History
	// learned is when history was made, and cost how long all this took.
	learned time.Time
	cost    time.Duration
}

// watch waits for a newer view and digests it off the Update loop. On a large
// board it rests in proportion, so that a flood of changes cannot take a core.
func (c *console) watch(last reading) tea.Cmd {
	const restFactor, longestRest, relearn = 4, 250 * time.Millisecond, time.Minute
	return background(func() reading {
		if last.digest != nil {
			time.Sleep(min(restFactor*last.cost, longestRest))
			select {
			case <-c.Source.Changed():
			case <-c.ctx.Done():
				return reading{}
			}
		}
		next, began := last, time.Now()
		if next.view = c.Source.View(); next.view.Snapshot != last.view.Snapshot {
			next.digest = alerts.NewDigest(next.view.Snapshot, c.Source.Now())
			if last.view.Logs.Loading || last.view.Runs.Loading || time.Since(last.learned) > relearn {
				c.tuneCollector(next.view.Len())
				next.history, next.learned = alerts.NewHistory(next.view.Snapshot), began
			}
		}
		next.cost = time.Since(began)
		return next
	}, func(next reading) tea.Cmd {
		if next.digest == nil {
			return nil
		}
		if c.loading() {
			c.lastLoading = time.Now()
		}
		c.look.View, c.look.History, c.digest = next.view, next.history, next.digest
		return tea.Batch(c.tick(), c.top().refresh(), c.watch(next))
	})
}

// tuneCollector keeps the heap's slack to some tens of megabytes. Go's default
// would double a large board.
func (c *console) tuneCollector(runs int) {
	const percentRuns, least, usual = 1_200_000, 12, 100
	if c.Getenv("GOGC") == "" {
		debug.SetGCPercent(min(max(percentRuns/max(runs, 1), least), usual))
	}
}

// letGo keeps the screens that are out of sight from holding an old snapshot,
// and with it every run that has since left the window.
func (c *console) letGo() {
	for i := range c.screens {
		if s := &c.screens[i]; i == c.current {
			s.seen = c.look.Now
		} else if pane, ok := s.pane.(interface{ park() }); ok && c.look.Now.Sub(s.seen) > time.Minute {
			pane.park()
		}
	}
}

func (c *console) nextTick() tea.Cmd {
	if !c.live() {
		return nil
	}
	return tea.Every(time.Second, func(time.Time) tea.Msg {
		return step(func() tea.Cmd { return tea.Batch(c.tick(), c.nextTick()) })
	})
}

// tick judges what changes with the time, which is only the active runs.
func (c *console) tick() tea.Cmd {
	c.look.Now = c.Source.Now()
	if c.digest == nil {
		return nil
	}
	c.letGo()
	c.counts, c.open = c.digest.Counts(c.look.Now), c.digest.Open(c.look.View, c.look.Records, c.look.Now)
	if pane, ok := c.top().(ticker); ok {
		pane.tick()
	}
	if !c.live() || c.look.Runs.At.IsZero() && c.look.Logs.At.IsZero() {
		return nil
	}
	if c.bell.From.IsZero() { // only now is Google's clock known
		c.bell.From = c.look.Now
	}
	return c.announce(c.bell.Ring(c.open, c.look.Now))
}

// announce rings the bell, and asks the terminal for a desktop notification,
// which also works over SSH.
func (c *console) announce(fresh []*alerts.Alert) tea.Cmd {
	if len(fresh) == 0 {
		return nil
	}
	message := data.Mask(fresh[0].Message)
	if len(fresh) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(fresh)-1)
	}
	title := strings.ReplaceAll(text.Clean("Headroom "+c.Project), ";", ",")
	body := strings.ReplaceAll(text.Plain.Of(message).Cut(200).String(), ";", ",")
	sequence := ansi.Notify(title + ": " + body)
	if term := c.Getenv("TERM"); c.Getenv("VTE_VERSION") != "" || strings.HasPrefix(term, "rxvt") || strings.HasPrefix(term, "foot") {
		sequence = ansi.URxvtExt("notify", title, body)
	}
	if c.Getenv("TMUX") != "" {
		sequence = ansi.TmuxPassthrough(sequence)
	}
	return tea.Batch(tea.Raw("\a"+sequence), c.report(text.Bad, "CRITICAL: "+message))
}

// settling reports whether the first rows are still coming in, during which
// the cursor keeps to the most urgent one.
func (c *console) settling() bool { return c.loading() || time.Since(c.lastLoading) < time.Second }
