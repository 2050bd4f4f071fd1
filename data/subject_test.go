package data_test

import (
	"testing"

	"headroom/data"
	"headroom/testdata/fixture"
)

func TestALabelTakesNothingFromWhatASceneSays(t *testing.T) {
	const customer = "subject: {name: customer, fields: [customer]"
	both, alone := data.Argument(`{"customer":"acme","scene_id":"loft"}`), data.Argument(`{"customer":7}`)
	for _, c := range []struct {
		policy   string
		argument data.Argument
		want     data.Subject
	}{
		{customer + "}", both, data.Subject{Name: "customer", Label: "acme", Work: "loft", Scene: "loft"}},
		{customer + "}", alone, data.Subject{Name: "customer", Label: "7"}},
		{customer + "}", `{"customer":{},"scene_id":"loft"}`, data.SceneSubject("loft")},
		{customer + ", identifies_work: true}", both, data.Subject{Name: "customer", Label: "acme", Work: "acme", Scene: "loft"}},
		{customer + ", identifies_work: true}", alone, data.Subject{Name: "customer", Label: "7", Work: "7", Scene: "7"}},
		{"subject: {name: room}", both, data.Subject{Name: "room", Label: "loft", Work: "loft", Scene: "loft"}},
		{"subject: {identifies_work: false}", both, data.Subject{Name: "scene", Label: "loft", Scene: "loft"}},
	} {
		got := c.argument.Subject(fixture.Policy(t, c.policy), "orders", "")
		fixture.Equal(t, c.policy+" "+string(c.argument), got, c.want)
		var record data.Record
		record.SetSubject(got)
		fixture.Equal(t, "the journal's scene_id", record.Scene, c.want.Work)
		fixture.Equal(t, "the journal's label", record.Subject().Label, c.want.Label)
	}
}

func TestABoardsWordFollowsItsRuns(t *testing.T) {
	run := func(id, name string) *data.Run {
		r := data.NewRun(data.Execution{ID: id})
		r.SetSubject(data.Subject{Name: name, Label: "x"})
		return r
	}
	board, first := &data.Snapshot{}, run("a", "customer")
	fixture.Equal(t, "with no run", board.SubjectName(), "")
	board = board.With([]data.RunChange{{After: first}})
	fixture.Equal(t, "with one", board.SubjectName(), "customer")
	board = board.With([]data.RunChange{{After: run("b", "region")}})
	fixture.Equal(t, "with two names", board.SubjectName(), data.AnySubject)
	fixture.Equal(t, "after one has left", board.With([]data.RunChange{{Before: first}}).SubjectName(), "region")
}
