package ui

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"headroom/alerts"
	"headroom/data"
	"headroom/data/actions"
	"headroom/policy"
	"headroom/ui/internal/text"
)

// onTarget applies a command to what the pane in view points at.
func (c *console) onTarget(b binding) tea.Cmd {
	var t target
	if pane, ok := c.top().(targeter); ok {
		t = pane.target()
	}
	switch {
	case b.command == acknowledge:
		return c.askAck(t)
	case t.many && len(t.rows) == 0:
		return c.say(text.Dim, "Nothing here is still broken and has a run.")
	case len(t.rows) == 0:
		return c.say(text.Dim, fmt.Sprintf("%s needs a run, and none is selected here.", b.label()))
	case t.many && b.command == retry:
		return c.askBatch(t.rows)
	case len(t.rows) > 1:
		return c.say(text.Dim, fmt.Sprintf("%s takes one run at a time: open the group, or clear the marks with esc.", b.label()))
	case t.rows[0].Run.Detached:
		return c.say(text.Dim, "This job's log entries name no execution, so there is no run to act on.")
	}
	run := t.rows[0].Run
	switch b.command {
	case logs:
		return c.openLogs(run)
	case copyID:
		return c.copy(text.Clean(run.ID), "Copied")
	case copyCommand:
		return c.copy(c.look.GcloudCommand(run), "Copied")
	case browse:
		return c.browse(c.look.ConsoleURL(run))
	case retry:
		return c.askLaunch(actions.Launch{Run: run}, "")
	case timeout:
		return c.askTimeout(t.rows[0])
	case cancel:
		return c.askCancel(run, true)
	case unblock:
		return c.askUnblock(run)
	default:
		var stage string
		if job := t.rows[0].Job; job != nil {
			stage = job.Stage
		}
		return c.ask(func(ctx context.Context) *actions.Plan { return c.Operator.PlanRollback(ctx, run, stage) }, "", nil)
	}
}

// copy goes through the terminal, which works over SSH, and natively if it can.
func (c *console) copy(content, verb string) tea.Cmd {
	c.say(text.Good, verb+": "+content)
	return tea.Batch(tea.SetClipboard(content), func() tea.Msg {
		if c.Copy != nil {
			_ = c.Copy(content) // the terminal's way is enough
		}
		return nil
	})
}

func (c *console) browse(url string) tea.Cmd {
	const instead = "No browser here, so the link is copied"
	switch {
	case c.live() && c.Badge != "":
		return c.say(text.Dim, "The sandbox's runs have no page in Google's console.")
	case c.Browse == nil:
		return c.copy(url, instead)
	}
	return background(func() error { return c.Browse(url) }, func(err error) tea.Cmd {
		if err != nil {
			return c.copy(url, instead)
		}
		return c.say(text.Good, "Opened "+url)
	})
}

// ask makes a plan, shows it, and applies it only on the operator's word.
// Ways gives further buttons, such as the ways through a check that blocks.
func (c *console) ask(prepare func(context.Context) *actions.Plan, reason string, ways func(*actions.Plan) []button) tea.Cmd {
	d := c.waiting("Checking", "Asking "+c.Project+" what this would do…")
	return background(func() *actions.Plan { return prepare(c.ctx) }, func(plan *actions.Plan) tea.Cmd {
		d.title = plan.Title
		d.compose = func(width int) []text.Line { return c.look.Plan(plan, width) }
		consent := actions.Consent{Reason: reason, Force: plan.NeedsForce()}
		confirm := button{plan.Verb, func() tea.Cmd { return c.apply(plan, consent) }}
		var others []button
		if ways != nil {
			others = ways(plan)
		}
		switch {
		case plan.Obstacle(false) == "":
			d.buttons = slices.Concat(d.buttons, []button{confirm}, others)
		case plan.NeedsForce():
			confirm.label = "Force it"
			d.buttons = slices.Concat(d.buttons, others, []button{confirm})
		}
		return nil
	})
}

// acted runs a change so that quitting waits for its result to be journalled.
func acted[T any](c *console, work func() T) func() T {
	return func() T {
		c.acting.RLock()
		defer c.acting.RUnlock()
		return work()
	}
}

func (c *console) apply(plan *actions.Plan, consent actions.Consent) tea.Cmd {
	c.say(text.Dim, "Checking once more, then sending…")
	follow := func(string) {}
	if b, ok := c.top().(*board); ok {
		follow = b.expect()
	}
	return background(acted(c, func() actions.Result { return c.Operator.Apply(c.ctx, plan, consent) }), func(result actions.Result) tea.Cmd {
		if result.OK() {
			c.report(text.Good, result.Detail)
		} else {
			c.report(text.Bad, string(result.Status)+": "+result.Detail)
		}
		if result.Warning != "" {
			c.report(text.Warn, result.Warning)
		}
		if result.Status != data.StatusLaunched {
			return nil
		}
		follow(result.Launched)
		return background(acted(c, func() actions.Verification { return c.Operator.Verify(c.ctx, plan, result) }), func(v actions.Verification) tea.Cmd {
			tone := text.Good
			if v.Finding == actions.Unconfirmed || v.Finding == actions.Pending {
				tone = text.Warn
			} else if !v.Good() {
				tone = text.Bad
			}
			return c.report(tone, v.Detail)
		})
	})
}

func (c *console) askLaunch(request actions.Launch, reason string) tea.Cmd {
	return c.ask(func(ctx context.Context) *actions.Plan { return c.Operator.PlanLaunch(ctx, request) }, reason, func(plan *actions.Plan) (ways []button) {
		offer := func(way actions.Way, label string, press func() tea.Cmd) {
			if plan.Offers(way) {
				ways = append(ways, button{label, press})
			}
		}
		reprocess, stopFirst := request, request
		reprocess.Reprocess, stopFirst.CancelFirst = true, true
		offer(actions.CancelFirst, "Stop and relaunch…", func() tea.Cmd { return c.askLaunch(stopFirst, reason) })
		offer(actions.Reprocess, "Reprocess…", func() tea.Cmd { return c.askLaunch(reprocess, reason) })
		if request.Run != nil {
			offer(actions.Unblock, "Unblock…", func() tea.Cmd { return c.askUnblock(request.Run) })
		}
		return ways
	})
}

func (c *console) askUnblock(run *data.Run) tea.Cmd {
	return c.ask(func(ctx context.Context) *actions.Plan { return c.Operator.PlanUnblock(ctx, run) }, "", nil)
}

func (c *console) askCancel(run *data.Run, jobs bool) tea.Cmd {
	return c.ask(func(ctx context.Context) *actions.Plan { return c.Operator.PlanCancel(ctx, run, jobs) }, "", func(*actions.Plan) []button {
		if !jobs || run.Over() || run.RunningJob() == nil {
			return nil
		}
		return []button{{"Leave its job running…", func() tea.Cmd { return c.askCancel(run, false) }}}
	})
}

func (c *console) askAck(t target) tea.Cmd {
	alert := t.alert
	if at := slices.IndexFunc(c.open, func(a *alerts.Alert) bool {
		return len(t.rows) == 1 && a.Run != nil && a.Run.ID == t.rows[0].Run.ID && a.Ack == nil
	}); alert == nil && at >= 0 {
		alert = c.open[at]
	}
	if alert == nil {
		return c.say(text.Dim, "There is no alert to acknowledge here; 7 lists them.")
	}
	f := &form{console: c, title: "Acknowledge an alert", intro: c.look.Alert(alert)}
	f.add("note", "")
	f.add("for", policy.FormatDuration(c.look.Policy.Alerts.AckFor))
	f.submit = func(values map[string]string) (step, error) {
		lasts, err := policy.ParseTimeout(values["for"])
		request := actions.Ack{Alert: alert.ID, Message: alert.Message, Level: alert.Level, Run: alert.Run, For: lasts}
		return func() tea.Cmd {
			return c.ask(func(context.Context) *actions.Plan { return c.Operator.PlanAck(request) }, values["note"], nil)
		}, err
	}
	return c.push(f)
}
