package present

import (
	"headroom/alerts"
	"headroom/data"
)

// Drifts assembles the drift table from a view, and from the result of reading
// Cloud Monitoring's alert conditions. The notes say what is not compared.
func Drifts(view data.View, conditions Fetched[data.AlertCondition]) (drifts []alerts.Drift, notes []string) {
	drifts = alerts.Drifts(view)
	if conditions.Err != nil {
		return drifts, []string{"Alert policies are not compared: " + data.Explain(conditions.Err)}
	}
	return append(drifts, alerts.AlertDrifts(view.Policy, conditions.Items)...), nil
}
