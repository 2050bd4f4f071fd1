package present_test

import (
	"testing"

	"headroom/data"
	"headroom/testdata/fixture"
	"headroom/ui/internal/present"
)

func TestNamesStayNamesInCommandsAndLinks(t *testing.T) {
	renderer := &present.Renderer{Project: "p"}
	run := &data.Run{Execution: data.Execution{ID: "--x", Workflow: "a'; echo $(b)\n", Location: "../c?d#e"}}
	fixture.Equal(t, "command", renderer.GcloudCommand(run),
		`gcloud workflows executions describe x --workflow='a'\''; echo $(b) ' --location='../c?d#e' --project=p`)
	fixture.Equal(t, "link", renderer.ConsoleURL(run), "https://console.cloud.google.com/workflows/workflow/"+
		"..%2Fc%3Fd%23e/a%27%3B%20echo%20%24%28b%29%0A/execution/--x?project=p")
}
