package ui

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"headroom/data"
	"headroom/data/export"
	"headroom/testdata/story"
)

var update = flag.Bool("update", false, "rewrite docs/keys.md")

// still is a source that never changes.
type still struct {
	export.Archive
	view data.View
	now  time.Time
	text string
}

func (s *still) View() data.View { return s.view }
func (s *still) Now() time.Time  { return s.now }

func (s *still) Logs(context.Context, *data.Run) (data.Lines, error) {
	return data.Lines{Entries: []data.Entry{{Text: s.text, Severity: s.text, CloudExecution: s.text}}, Notes: []string{s.text}}, nil
}

// settle runs a command and all that follows from it.
func settle(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	switch msg := cmd().(type) {
	case tea.BatchMsg:
		for _, each := range msg {
			settle(each)
		}
	case step:
		settle(msg())
	}
}

// standing returns a console that has taken in its source, with no program around it.
func standing(ctx context.Context, source Source, width, height int) *console {
	ctx, stop := context.WithCancel(ctx)
	stop() // so that it does not wait for a second view
	c := newConsole(ctx, Options{Source: source, Project: "project"})
	c.width, c.height = width, height
	settle(c.watch(reading{}))
	return c
}

func strike(c *console, key string) {
	msg := tea.KeyPressMsg{Code: []rune(key)[0], Text: key}
	if code, named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "backspace": tea.KeyBackspace}[key]; named {
		msg = tea.KeyPressMsg{Code: code}
	}
	_, cmd := c.Update(msg)
	settle(cmd)
}

func TestNoTextBreaksTheLayoutAtAnySize(t *testing.T) {
	p, ownColours := story.Policy(t), regexp.MustCompile("\x1b\\[[0-9;]*m")
	pieces := rapid.SampledFrom([]string{
		"\x1b[2J", "\x1b]0;x\a", "\x1b[31m", "\u009b", "\r\n", "\t", "\x00", "\xff", "厨房", "👨‍👩‍👧", "🇩🇪", "e\u0301", "\u202e", "☀️", " ", "word", strings.Repeat("long", 60), `{"a":`,
	})
	hostile := rapid.Map(rapid.SliceOfN(rapid.OneOf(pieces, rapid.StringN(0, 5, -1)), 1, 6), func(parts []string) string { return strings.Join(parts, "") })
	keys := rapid.SampledFrom(strings.Fields("1 2 3 4 5 6 7 enter enter esc j G l w ? / tab s v r y"))
	rapid.Check(t, func(t *rapid.T) {
		s := hostile.Draw(t, "text")
		failed := story.Start("a"+s, s, s, 0).Exhaust(s, 5, s).Fail(6, s).With(func(e *data.Execution) { e.Argument, e.Step, e.RetryOf = s, s, s })
		store := story.Store(p, failed, story.Start("b", "training-pipeline", s, 0).Launch(s, 1).Job("training-job", 2, 3, data.JobSucceeded))
		store.AddRecord(data.Record{ID: "r", Who: s, Reason: s, Result: s, Status: data.Status(s)})
		source := &still{view: data.View{Snapshot: store.Snapshot(), Runs: data.Health{Err: fmt.Errorf("%s", s)}}, now: story.At(3500), text: s}
		c := standing(context.Background(), source, rapid.IntRange(0, 200).Draw(t, "width"), rapid.IntRange(1, 60).Draw(t, "height"))
		for _, key := range rapid.SliceOfN(keys, 1, 12).Draw(t, "keys") {
			strike(c, key)
			lines := strings.Split(ownColours.ReplaceAllString(c.View().Content, ""), "\n")
			if len(lines) != c.height {
				t.Fatalf("%d lines on a screen of %d", len(lines), c.height)
			}
			for _, line := range lines {
				if strings.ContainsFunc(line, unicode.IsControl) || max(ansi.StringWidth(line), ansi.StringWidthWc(line)) > c.width {
					t.Fatalf("on a screen %d wide: %q", c.width, line)
				}
			}
		}
	})
}

func TestALateFilterDoesNotMoveAChosenCursor(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile []string
		want      int
	}{"untouched": {nil, 0}, "chosen": {[]string{"j"}, 2}} {
		snapshot := story.Board(story.Start("a", "training-pipeline", "a", 0), story.Start("b", "training-pipeline", "b", 1), story.Start("c", "training-pipeline", "c", 2))
		c := standing(t.Context(), &still{view: data.View{Snapshot: snapshot}, now: story.At(10)}, 80, 24)
		strike(c, "j")
		b, _ := c.top().(*board)
		late, err := b.setFilter("training")
		story.Must(t, err)
		for _, key := range test.meanwhile {
			strike(c, key)
		}
		settle(late)
		story.Equal(t, name, b.cursor, test.want)
	}
}

func TestEmptyLoadingAndFailedAreThreeScreens(t *testing.T) {
	for want, health := range map[string]data.Health{"No run in this window": {}, "Loading…": {Loading: true}, "Nothing could be read": {Err: os.ErrPermission}} {
		screen := standing(t.Context(), &still{view: data.View{Snapshot: story.Board(), Runs: health}}, 80, 24).View().Content
		story.Equal(t, want, strings.Contains(screen, want), true)
	}
}

func TestTheManualsKeysAreTheBindings(t *testing.T) {
	const path, marker = "../docs/keys.md", "<!-- The rest is generated: go test ./ui -run Keys -update -->\n"
	manual, err := os.ReadFile(path)
	story.Must(t, err)
	want, _, _ := strings.Cut(string(manual), marker)
	want += marker
	taken := map[string]bool{}
	for _, group := range keyGroups {
		want += fmt.Sprintf("\n## %s\n\n| Key | Does |\n|---|---|\n", group.title)
		for _, b := range group.bindings {
			want += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(b.label(), " ", "` `"), b.help)
			for _, key := range b.keys {
				story.Equal(t, key+" is bound twice", taken[key], false)
				taken[key] = true
			}
		}
	}
	if *update {
		story.Must(t, os.WriteFile(path, []byte(want), 0o600))
	} else if string(manual) != want {
		t.Error("docs/keys.md is out of date: run go test ./ui -run Keys -update")
	}
}
