package gauge

import (
	"maps"
	"slices"
	"testing"

	"headroom/ui/testdata/golden"
)

func TestTheReferenceHasEveryGauge(t *testing.T) {
	table := golden.Head("Gauge", "Labels", "Meaning")
	for _, name := range slices.Sorted(maps.Keys(help)) {
		labels := slices.Sorted(maps.Keys(series{name: name}.labels("")))
		table += golden.Row(golden.Code(name), golden.Code(labels...), help[name])
	}
	golden.Reference(t, "alerts.md", "gauges", table)
}
