package data_test

import (
	"testing"

	"headroom/data"
	"headroom/testdata/fixture"
)

func TestOnlyTheSameSourceSharesADefinition(t *testing.T) {
	parse := func(source string) *data.Revision {
		revision := data.Revision{WorkflowRef: data.WorkflowRef{Name: "w"}, Source: source}.Parsed()
		fixture.Must(t, revision.Err)
		return revision
	}
	first := parse("- done: {return: 1}")
	fixture.Equal(t, "shared with the same source", parse("- done: {return: 1}").Definition == first.Definition, true)
	fixture.Equal(t, "shared with another", parse("- done: {return: 2}").Definition == first.Definition, false)
}
