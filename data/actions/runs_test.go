package actions_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"headroom/data"
	"headroom/data/actions"
	"headroom/data/actions/catalog"
	"headroom/testdata/fixture"
	"headroom/testdata/harness"
)

// saying is a cloud with one answer about any run.
type saying struct {
	catalog.Cloud
	execution data.Execution
	err       error
}

func (s saying) Execution(context.Context, data.WorkflowRef, string) (data.Execution, error) {
	return s.execution, s.err
}

func TestAPlanFromTheBoardIsKeptOnlyIfGoogleSaysTheSame(t *testing.T) {
	t.Parallel()
	d := harness.NewCalmDesk(t, slow)
	run := d.Scene(usdActive)
	same, ended := run.Execution(), run.Execution()
	ended.State = data.StateCancelled
	for _, c := range []struct {
		answer saying
		want   string
	}{
		{saying{d.Client, same, nil}, "plan 1: ACTIVE, <nil>"},
		{saying{d.Client, same, errors.New("denied")}, "plan 2: ACTIVE, denied"},
		{saying{d.Client, ended, nil}, "plan 2: CANCELLED, <nil>"},
	} {
		d.UseCloud(c.answer)
		plans := 0
		kept := d.Runs().PlanCurrent(t.Context(), run, func(run *data.Run, err error) *actions.Plan {
			plans++
			return &actions.Plan{Title: fmt.Sprintf("plan %d: %s, %v", plans, run.State, err)}
		})
		fixture.Equal(t, "the plan", kept.Title, c.want)
	}
}
