package watch_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/alerts"
	"headroom/alerts/board"
	"headroom/alerts/filters"
	"headroom/data"
	"headroom/data/store"
	"headroom/policy"
	"headroom/testdata/fixture"
)

func openAt(s *data.Snapshot, now float64) alerts.AlertIndex {
	return alerts.NewAlertIndex(alerts.NewDigest(s, fixture.At(now)).Open(data.View{Snapshot: s}, nil, fixture.At(now)))
}

func entriesOf(rows board.Rows) (all []board.Entry) {
	for i := range rows.Len() {
		all = append(all, rows.Entry(i))
	}
	return all
}

func TestEachCountIsAFilterThatGivesAsManyRows(t *testing.T) {
	const now = 86400
	rapid.Check(t, func(rt *rapid.T) {
		store := store.New(policy.Builtin())
		for range rapid.IntRange(1, 12).Draw(rt, "runs") {
			anyRun(rt, now).Into(store)
		}
		for n := range rapid.IntRange(0, 8).Draw(rt, "exhaustions") {
			fixture.Start(fmt.Sprint("refused", n), "arena-export-pipeline", fmt.Sprint("scene", n), now-100).
				Exhaust("arena-export-job", now-90, `{"code":429}`).Fail(now-89, "x").Into(store)
		}
		s := store.Snapshot()
		open := openAt(s, now)
		table := board.NewTable(s, open, board.Layout{Key: board.ByUrgency, WithDetached: true, Sectioned: true})
		for word, want := range map[string]int{
			"critical": open.Critical, "warning": open.Warning, "running": alerts.NewDigest(s, fixture.At(now)).Counts().Running,
		} {
			filter, err := filters.Named{}.Parse(word)
			fixture.Must(t, err)
			if got := table.Select(filter, true, fixture.At(now)).At(fixture.At(now), nil).Len(); got != want {
				rt.Fatalf("%s gives %d rows, and the header counts %d", word, got, want)
			}
		}
		rows := table.Select(filters.Filter{}, true, fixture.At(now)).At(fixture.At(now), nil)
		if _, to := rows.Span(board.Problems); to != open.Critical+open.Warning {
			rt.Fatalf("%d problems are listed, and %+v counted", to, open.Tally)
		}
		for i, entry := range entriesOf(rows) {
			if rows.Index(entry.ID()) != i {
				rt.Fatalf("row %d is found at %d", i, rows.Index(entry.ID()))
			}
		}
	})
}

func TestPlacingTheChangesEqualsSortingEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := 86400.0
		layout := board.Layout{
			Key:  rapid.SampledFrom(board.SortKeys()).Draw(t, "key"),
			Jobs: rapid.Bool().Draw(t, "jobs"), Reversed: rapid.Bool().Draw(t, "reversed"),
			WithDetached: rapid.Bool().Draw(t, "detached"), Sectioned: rapid.Bool().Draw(t, "sectioned"),
		}
		hideSkipped := rapid.Bool().Draw(t, "hide skipped")
		rows := func(b *board.Table) []board.Entry {
			return entriesOf(b.Select(filters.Filter{}, hideSkipped, fixture.At(now)).At(fixture.At(now), nil))
		}
		store := store.New(policy.Builtin())
		table := board.NewTable(store.Snapshot(), alerts.AlertIndex{}, layout)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for range rapid.IntRange(1, 3).Draw(t, "runs") {
					anyRun(t, now).Into(store)
				}
			},
			"wait":   func(t *rapid.T) { now += rapid.Float64Range(0, 7200).Draw(t, "seconds") },
			"forget": func(t *rapid.T) { store.Forget(rapid.StringMatching("[a-h]").Draw(t, "id")) },
			"": func(t *rapid.T) {
				earlier, earlierRows := table, rows(table)
				table = table.Next(store.Snapshot(), openAt(store.Snapshot(), now))
				want := board.NewTable(table.Snapshot, table.Alerts, layout)
				if !slices.Equal(rows(table), rows(want)) {
					t.Fatalf("got %v, want %v", rows(table), rows(want))
				}
				if table.HasScenes != want.HasScenes || table.SeveralLocations != want.SeveralLocations {
					t.Fatal("the boards differ in their columns")
				}
				if !slices.Equal(rows(earlier), earlierRows) {
					t.Fatal("the earlier board changed")
				}
			},
		})
	})
}

// A large change is shared between the cores, and a small one is not.
func TestALargeLoadEqualsManySmallOnes(t *testing.T) {
	const runs, step, now = 2400, 100, 5000
	layout := board.Layout{Key: board.ByUrgency, Jobs: true}
	atOnce, inSteps := store.New(policy.Builtin()), store.New(policy.Builtin())
	digest := alerts.NewDigest(inSteps.Snapshot(), fixture.At(now))
	table := board.NewTable(inSteps.Snapshot(), alerts.AlertIndex{}, layout)
	for n := range runs {
		run := fixture.Busy(n, float64(n), n%7 != 0)
		run.Into(atOnce)
		if run.Into(inSteps); (n+1)%step == 0 {
			digest, table = digest.Next(inSteps.Snapshot(), fixture.At(now)), table.Next(inSteps.Snapshot(), alerts.AlertIndex{})
		}
	}
	describe := func(s *data.Snapshot, digest *alerts.Digest, table *board.Table) (lines []string) {
		for _, alert := range digest.Open(data.View{Snapshot: s}, nil, fixture.At(now)) {
			lines = append(lines, alert.ID)
		}
		for _, row := range table.At(fixture.At(now), nil).All() {
			lines = append(lines, fmt.Sprint(row.ID(), row.Run.Outcome, len(row.Run.Calls), row.Job.State, row.Job.Timeout))
		}
		return append(lines, fmt.Sprint(digest.Counts()))
	}
	whole := atOnce.Snapshot()
	got := describe(whole, alerts.NewDigest(whole, fixture.At(now)), board.NewTable(whole, alerts.AlertIndex{}, layout))
	if want := describe(inSteps.Snapshot(), digest, table); !slices.Equal(got, want) || len(got) <= 2*runs+1 {
		t.Errorf("the large load gives %d lines, and the small ones %d, or they differ", len(got), len(want))
	}
}
