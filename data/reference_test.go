package data_test

import (
	"testing"

	"headroom/data"
	"headroom/testdata/fixture"
)

func TestARunIsFoundAsPeoplePasteIt(t *testing.T) {
	const id = "1646597c-0a1b-4c2d-a3e4-5f6a7b8c9d0e"
	const page = "console.cloud.google.com/workflows/workflow/us-central1/" + arena + "/execution/" + id
	board := fixture.Board(fixture.Start(id, arena, "s", 0), fixture.Start("other", arena, "s", 0))
	for _, reference := range []string{
		" 1646597c\n", "\u00a01646597c", "1646597C", "1646597C-0A1B-4C2D-A3E4-5F6A7B8C9D0E", "`1646597c`", "“1646597c”",
		"https://" + page, "https://" + page + "/summary?project=p&authuser=1", "<https://" + page + "?project=p>", page + "#logs",
		" projects/p/locations/us-central1/workflows/" + arena + "/executions/" + id + "/ ",
		"PROJECTS/P/LOCATIONS/US-CENTRAL1/WORKFLOWS/W/EXECUTIONS/1646597C-0A1B-4C2D-A3E4-5F6A7B8C9D0E",
		"https://console.cloud.google.com/logs/query;query=labels.execution_id%3D%22" + id + "%22?project=p",
	} {
		if run, err := board.Find(reference); err != nil || run.ID != id {
			t.Errorf("%q: %v", reference, err)
		}
	}
	ref, _, named := data.ParseReference("https://" + page + "/summary")
	fixture.Equal(t, "a link names its workflow", named, true)
	fixture.Equal(t, "the workflow", ref, data.WorkflowRef{Location: "us-central1", Name: arena})
}
