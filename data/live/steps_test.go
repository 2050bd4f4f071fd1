package live

import (
	"slices"
	"testing"

	"headroom/data"
	"headroom/testdata/fixture"
)

func TestTheNextReadAsksForWhatIsNewOpenOrMissing(t *testing.T) {
	entry := func(id int64, state data.StepState) data.StepEntry {
		return data.StepEntry{Step: data.Step{ID: id, State: state}}
	}
	first := []data.StepEntry{entry(1, data.StepInProgress), entry(2, data.StepInProgress)}
	second := []data.StepEntry{entry(2, data.StepSucceeded), entry(3, data.StepSucceeded), entry(5, data.StepFailed)}
	query := stepLog{entries: withEntries(first, second)}.query()
	fixture.Equal(t, "the last entry before the missing one", query.After, 3)
	if !slices.Equal(query.Also, []int64{1}) {
		t.Errorf("it asks again for %v, but only entry 1 is in progress", query.Also)
	}
}
