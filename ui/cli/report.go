package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"headroom/alerts"
	"headroom/data"
	"headroom/policy"
	"headroom/ui/internal/present"
	"headroom/ui/internal/text"
)

var (
	markdownMarks = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "#", `\#`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", `\@`, "://", `\://`, "www.", `www\.`)
	// An underscore inside a word is no emphasis, and scene names are full of them.
	looseUnderscores = regexp.MustCompile(`(^|[^\pL\pN_])_+|_+($|[^\pL\pN_])`)
)

// markdown keeps text from logs as text: no link, image, HTML or emphasis.
func markdown(s string) string {
	return looseUnderscores.ReplaceAllStringFunc(markdownMarks.Replace(text.Clean(s)), func(run string) string {
		return strings.ReplaceAll(run, "_", `\_`)
	})
}

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "report", Short: "Write a shift hand-over in Markdown", Args: arguments(0, 0),
		Example: "  headroom report --demo --since 12h",
		RunE: func(command *cobra.Command, _ []string) error {
			if a.output != "table" {
				return usage(errors.New("a report is Markdown: for JSON or CSV, use alerts, triage and journal"))
			}
			return a.listing(command.Context(), needs{alerts: true}, func(c *connection, look *present.Look) error {
				records, err := c.records(look)
				if err == nil {
					_, err = fmt.Fprint(a.stdout, c.report(look, records))
				}
				return err
			})
		},
	}
}

func (c *connection) report(look *present.Look, records []data.Record) string {
	var out strings.Builder
	section := func(title, none string, items []string) {
		if fmt.Fprintf(&out, "\n## %s\n\n", title); len(items) == 0 {
			out.WriteString(none + "\n")
		}
		for _, item := range items {
			out.WriteString("- " + item + "\n")
		}
	}
	window, name := "Everything", cmp.Or(c.project, "exported files")
	if look.Window > 0 {
		window = "The " + policy.FormatDuration(look.Window)
	}
	if c.app.demo {
		name += " (DEMO)"
	}
	digest := alerts.NewDigest(look.Snapshot, look.Now)
	n := digest.Counts(look.Now)
	fmt.Fprintf(&out, "# Hand-over: %s\n\n%s up to %s. %d running, of which %d critical and %d warning; %d failed and %d exhausted are neither mended nor retried; %d skipped, %d unverified.\n",
		markdown(name), window, look.Stamp(look.Now), n.Running, n.Critical, n.Warning, n.Failed, n.Exhausted, n.Skipped, n.Unverified)
	var missing []string
	for _, gap := range look.Gaps(look.Now) {
		missing = append(missing, markdown(data.Mask(gap.String())))
	}
	if look.Logs.Note != "" {
		missing = append(missing, look.Logs.Note)
	}
	if len(missing) > 0 {
		section("This report is incomplete", "", missing)
	}
	section("Open", "No alert is open.", openItems(look, digest.Open(look.View, records, look.Now)))
	section("What failed, and why", "Nothing failed.", failureItems(look))
	section("What was done", "Nobody acted through Headroom.", actionItems(look, records))
	none, standing := "None.", look.Overrides()
	if look.CloudRun.Err != nil {
		none = "Not known: " + markdown(look.CloudRun.Err.Error()) + "."
	}
	for i := range standing {
		standing[i] = markdown(standing[i])
	}
	section("Overrides that still stand", none, standing)
	return out.String()
}

func openItems(look *present.Look, open []*alerts.Alert) (items []string) {
	for _, alert := range open {
		about := alert.Workflow
		if id := runID(alert.Run); id != nil {
			about += " run " + *id
		}
		items = append(items, fmt.Sprintf("**%s** %s since %s: %s", alert.Level, alert.Kind, look.Clock(alert.Since),
			markdown(text.JoinWith(" · ", append(look.Alert(alert), text.Plain.Of(about))...).String())))
	}
	return items
}

func failureItems(look *present.Look) (items []string) {
	for _, g := range alerts.Triage(look.Snapshot, alerts.Filter{}, look.Now) {
		items = append(items, fmt.Sprintf("**%d× %s** in %s (%s, %d mended), %s to %s: %s\n  - Scenes: %s\n  - %s",
			len(g.Members), g.Kind, markdown(strings.TrimSpace(g.Workflow+" "+g.Job)), g.Category, g.Mended, look.Clock(g.First()), look.Clock(g.Last()),
			markdown(g.Cause), markdown(cmp.Or(strings.Join(g.Scenes(), ", "), "none")), markdown(strings.ReplaceAll(g.Advice, "`", ""))))
	}
	return items
}

func actionItems(look *present.Look, records []data.Record) (items []string) {
	for _, r := range slices.Backward(records) {
		what := text.JoinWith(" · ", append([]text.Line{text.Plain.Of(r.Workflow), text.Plain.Of(r.Scene)}, present.Record(r)...)...)
		items = append(items, markdown(fmt.Sprintf("%s, %s: %s (%s) · %s", look.Clock(r.Time), r.Who, r.Action, present.Status(r), what)))
	}
	return items
}
