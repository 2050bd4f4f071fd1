package runview

import (
	"testing"

	"headroom/data"
	"headroom/testdata/fixture"
	"headroom/ui/internal/present"
)

func TestNamesStayNamesInCommandsAndLinks(t *testing.T) {
	renderer := &present.Renderer{Project: "p"}
	run := data.NewRun(data.Execution{ID: "--x", Workflow: "a'; echo $(b)\n", Location: "../c?d#e"})
	fixture.Equal(t, "command", New(renderer).GcloudCommand(run),
		`gcloud workflows executions describe x --workflow='a'\''; echo $(b) ' --location='../c?d#e' --project=p`)
	fixture.Equal(t, "link", run.ConsoleURL(renderer.Project), "https://console.cloud.google.com/workflows/workflow/"+
		"..%2Fc%3Fd%23e/a%27%3B%20echo%20%24%28b%29%0A/execution/--x?project=p")
}

func TestOnlyWholeJSONIsIndented(t *testing.T) {
	for value, want := range map[string]string{
		`{"b":1.50,"a":"<é>"}`: "{\n  \"b\": 1.50,\n  \"a\": \"<é>\"\n}",
		`{"a":{"cut":"of`:      `{"a":{"cut":"of`,
		"plain words":          "plain words",
	} {
		fixture.Equal(t, value, indentJSON(value), want)
	}
}
