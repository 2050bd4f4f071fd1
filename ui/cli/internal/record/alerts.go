package record

import (
	"cmp"

	"headroom/alerts"
	"headroom/alerts/watch"
	"headroom/data"
	"headroom/ui/internal/present"
)

// Alert is a row of alerts.
type Alert struct {
	ID           string  `json:"id"`
	Kind         string  `json:"kind"`
	Level        string  `json:"level"`
	Workflow     *string `json:"workflow"`
	Job          *string `json:"job"`
	Run          *string `json:"execution_id"`
	Since        *string `json:"since"`
	Message      string  `json:"message"`
	Acknowledged bool    `json:"acknowledged"`
	AckBy        *string `json:"acknowledged_by"`
	AckNote      *string `json:"acknowledged_note"`
	Unconfirmed  bool    `json:"unconfirmed"`
}

// NewAlert masks an alert, unless the renderer reveals secrets.
func NewAlert(renderer *present.Renderer, a *alerts.Alert) Alert {
	ack := cmp.Or(a.Ack, &data.Record{})
	return Alert{
		ID:           a.ID,
		Kind:         string(a.Kind),
		Level:        a.Level.String(),
		Workflow:     orNull(a.Workflow),
		Job:          orNull(a.JobName),
		Run:          runID(a.Run),
		Since:        instant(a.Since),
		Message:      renderer.Mask(a.Message),
		Acknowledged: a.Ack != nil,
		AckBy:        orNull(ack.Who),
		AckNote:      orNull(ack.Reason),
		Unconfirmed:  a.Unconfirmed,
	}
}

// AlertChange is a line of alerts --follow.
type AlertChange struct {
	Event watch.Event `json:"event"`
	Time  *string     `json:"time"`
	Alert
}

// NewAlertChange masks a change, unless the renderer reveals secrets.
func NewAlertChange(renderer *present.Renderer, change watch.Change) AlertChange {
	return AlertChange{Event: change.Event, Time: instant(change.Time), Alert: NewAlert(renderer, change.Alert)}
}

// Group is a row of triage.
type Group struct {
	Workflow *string  `json:"workflow"`
	Job      *string  `json:"job"`
	Kind     string   `json:"kind"`
	Category string   `json:"category"`
	Cause    string   `json:"cause"`
	Count    int      `json:"count"`
	Runs     []string `json:"execution_ids"`
	Advice   string   `json:"advice"`
	Mended   int      `json:"mended"`
	First    *string  `json:"first_time"`
	Last     *string  `json:"last_time"`
	Scenes   []string `json:"scenes"`
}

// NewGroup describes failures of one cause.
func NewGroup(g *alerts.Group) Group {
	const onlyUnattended = false
	ids := []string{}
	for _, run := range g.Runs(onlyUnattended) {
		ids = append(ids, run.ID)
	}
	return Group{
		Workflow: orNull(g.Workflow),
		Job:      orNull(g.Job),
		Kind:     string(g.Kind),
		Category: string(g.Category),
		Cause:    g.Cause,
		Count:    len(g.Members),
		Runs:     ids,
		Advice:   g.Advice,
		Mended:   g.Mended,
		First:    instant(g.First()),
		Last:     instant(g.Last()),
		Scenes:   g.Scenes(),
	}
}
