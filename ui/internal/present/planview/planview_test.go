package planview

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"headroom/data"
	"headroom/data/actions"
	"headroom/testdata/fixture"
	"headroom/ui/internal/present"
)

func TestAnErrorHidesNoUncertainLaunch(t *testing.T) {
	notes := UncertainLaunches([]data.Record{{ID: "a", Status: data.StatusUncertain}}, errors.New("disk full"))
	if len(notes) != 2 {
		t.Fatalf("got %q, want a note and the error", notes)
	}
	fixture.Equal(t, "the launch is told of", strings.Contains(notes[0], "still uncertain"), true)
	fixture.Equal(t, "the error", notes[1], "disk full")
}

func TestAPlanLeadsWithItsBlockAndFoldsOnlyWhatPassed(t *testing.T) {
	plan := &actions.Plan{
		Facts: []actions.Fact{{Label: "Project", Value: "prod"}, {Label: "Argument", Value: strings.Repeat("long ", 60)}, {Label: "First", Value: "cancel"}},
		Checks: []actions.Check{
			{Name: "quota", Detail: "enough"},
			{Name: "inputs", Detail: "one is there"},
			{Name: "inputs", Verdict: actions.Unchecked, Detail: "no answer"},
			{Name: actions.JobsCheck, Detail: "none runs"},
			{Name: "lock", Verdict: actions.Blocked, Detail: "it would skip"},
		},
	}
	var lines []string
	for _, line := range New(&present.Renderer{}).Plan(plan, 60) {
		lines = append(lines, line.String())
	}
	fixture.Equal(t, "the lead", strings.Join(lines[:4], "|"), "Project   prod|First     cancel||blocked   it would skip")
	fixture.Contains(t, "what follows", lines[5], "Argument  long")
	fixture.Equal(t, "the end", strings.Join(lines[len(lines)-2:], "|"), "unchecked inputs: no answer|ok        2 checks passed")
}

func TestManyActiveRunsAreFolded(t *testing.T) {
	for runs, want := range map[int]string{3: "[run 0 run 1 run 2]", 30: "[run 0 run 1 and 28 more: another run is active]"} {
		var checks []actions.Check
		for i := range runs {
			checks = append(checks, actions.Check{Verdict: actions.Blocked, Detail: fmt.Sprint("run ", i), General: "another run is active"})
		}
		var details []string
		for _, check := range folded(checks) {
			details = append(details, check.Detail)
		}
		fixture.Equal(t, "the lines", fmt.Sprint(details), want)
	}
}
