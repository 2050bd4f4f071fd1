package cli

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"headroom/data/definition"
	"headroom/data/lint"
	"headroom/data/provider/registry"
	"headroom/policy"
	"headroom/testdata/fixture"
	"headroom/ui/cli/internal/doctor"
	"headroom/ui/cli/internal/output"
	"headroom/ui/cli/internal/record"
	"headroom/ui/testdata/golden"
)

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	root := rootCommand(&app{out: &output.Printer{}})
	commands := golden.Head("Command", "Does", "Flags")
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		var flags []string
		command.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, spelling(flag)) })
		use := strings.TrimPrefix(strings.TrimSuffix(command.UseLine(), " [flags]"), "headroom ")
		commands += golden.Row(golden.Code(append([]string{use}, command.Aliases...)...), command.Short, golden.Code(flags...))
		for _, child := range command.Commands() {
			if command.Name() != "completion" {
				visit(child)
			}
		}
	}
	visit(root)
	golden.Reference(t, "commands.md", "commands", commands)

	global := golden.Head("Flag", "Meaning")
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		global += golden.Row(golden.Code(spelling(flag)), usage)
	})
	golden.Reference(t, "commands.md", "global flags", global)
}

func spelling(flag *pflag.Flag) string {
	if flag.Shorthand != "" {
		return "--" + flag.Name + "/-" + flag.Shorthand
	}
	return "--" + flag.Name
}

func TestTheReferenceHasEveryJSONField(t *testing.T) {
	rows := []string{
		golden.Head("Output of", "Fields"),
		fieldsRow[record.Run]("`runs`"),
		fieldsRow[record.Job]("`jobs`"),
		fieldsRow[record.Detail]("`show`"),
		fieldsRow[record.StepEntry]("`steps`"),
		fieldsRow[record.Scene]("`subject`"),
		fieldsRow[record.Spending]("Its `time_spent`"),
		fieldsRow[record.DownstreamPipeline]("Its `next`"),
		fieldsRow[record.SceneStep]("Its `steps`, and its CSV"),
		fieldsRow[record.LogLine]("`logs`"),
		fieldsRow[record.Alert]("`alerts`"),
		fieldsRow[record.Schedule]("`schedules`"),
		fieldsRow[record.Group]("`triage`"),
		fieldsRow[record.Trend]("`trends`"),
		fieldsRow[record.Action]("`journal`"),
		fieldsRow[savedFile]("`export`"),
		fieldsRow[record.Result]("An action"),
		fieldsRow[record.Check]("Its `checks`"),
		fieldsRow[record.Callback]("`callback` without `--data`"),
		fieldsRow[record.Setting]("`policy show`"),
		fieldsRow[record.Warning]("`policy check`"),
		fieldsRow[record.Pipeline]("`policy explain`"),
		fieldsRow[record.Stage]("Its `stages`"),
		fieldsRow[record.Drift]("`policy drift`"),
		fieldsRow[record.Advice]("`policy advise`"),
		fieldsRow[record.LintRow]("`lint`"),
		fieldsRow[doctor.Diagnosis]("`doctor`"),
	}
	golden.Reference(t, "commands.md", "fields", strings.Join(rows, ""))
}

func fieldsRow[R any](title string) string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[R]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return golden.Row(title, golden.Code(names...))
}

func TestTheReferenceHasEveryDefaultOfThePolicy(t *testing.T) {
	var sections []string
	entries := map[string][]string{}
	for _, setting := range gjson.Parse(headroom(t, "policy", "show", "-o", "json").stdout).Array() {
		section, key, _ := strings.Cut(setting.Get("key").Str, ".")
		entry := strings.ReplaceAll(setting.Get("value").Str, `"`, "")
		if slices.Contains([]string{"errors", "failed_results", "pipelines"}, section) { // their names are enough
			entry, _, _ = strings.Cut(key, ".")
		} else if key != "" {
			entry = key + ": " + entry
		}
		if entries[section] == nil {
			sections = append(sections, section)
		}
		if !slices.Contains(entries[section], entry) {
			entries[section] = append(entries[section], entry)
		}
	}
	table := golden.Head("Key", "Built in")
	for _, section := range sections {
		table += golden.Row(golden.Code(section), golden.Code(entries[section]...))
	}
	golden.Reference(t, "policy.md", "defaults", table)
}

func TestTheReferenceHasEveryKeyOfThePolicy(t *testing.T) {
	// The other sections have a default for each key, and so are in the table of defaults.
	sections := []reflect.Type{
		reflect.TypeFor[policy.Policy](), reflect.TypeFor[policy.Subject](),
		reflect.TypeFor[policy.ErrorRule](), reflect.TypeFor[policy.ResultRule](),
		reflect.TypeFor[policy.Pipeline](), reflect.TypeFor[policy.Override](), reflect.TypeFor[policy.Gate](),
		reflect.TypeFor[policy.Blocker](), reflect.TypeFor[policy.Stage](), reflect.TypeFor[policy.Kubernetes](),
	}
	for _, section := range sections {
		golden.Documented(t, "policy.md", keysOf(section)...)
	}
	var variables []string
	for _, key := range keysOf(reflect.TypeFor[policy.Generation]()) {
		variables = append(variables, "GENERATION_"+strings.ToUpper(key))
	}
	golden.Reference(t, "policy.md", "environment", golden.Code(variables...)+"\n")
}

func keysOf(section reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(section) {
		if key := field.Tag.Get("key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestTheReferenceHasEveryProfile(t *testing.T) {
	table := golden.Head("Profile", "Sets")
	for _, name := range policy.Profiles() {
		var changes []string
		for _, setting := range gjson.Parse(headroom(t, "policy", "show", "--profile", name, "-o", "json").stdout).Array() {
			if setting.Get("source").Str == "profile "+name {
				changes = append(changes, setting.Get("key").Str+": "+setting.Get("value").Str)
			}
		}
		table += golden.Row(golden.Code(name), golden.Code(changes...))
	}
	golden.Reference(t, "policy.md", "profiles", table)
}

func TestTheReferenceHasEveryCallOfEachProvider(t *testing.T) {
	rules, err := policy.Load(func(string) string { return "" })
	fixture.Must(t, err)
	table := golden.Head("`provider`", "Calls", "Listed every")
	for _, driver := range registry.Drivers {
		var calls []string
		for _, api := range driver.Provider.Calls {
			calls = append(calls, api.Functions...)
		}
		if slices.ContainsFunc(driver.Provider.Calls, func(api definition.API) bool { return api.URL != nil }) {
			calls = append(calls, "http.post")
		}
		interval := ""
		if slices.Contains(registry.Sources, driver) {
			interval = policy.FormatDuration(time.Duration(cmp.Or(driver.Pace.Polls, 1) * float64(rules.Refresh.Poll)))
		}
		table += golden.Row(golden.Code(driver.Provider.Name), golden.Code(calls...), interval)
	}
	golden.Reference(t, "jobs.md", "providers", table)
}

func TestTheReferenceHasEveryService(t *testing.T) {
	roles, files := golden.Head("Role", "Lets you"), golden.Head("Provider", "Files")
	for _, driver := range registry.Sources {
		for _, role := range driver.Roles {
			roles += golden.Row(golden.Code("roles/"+role.Name), role.Purpose)
		}
		files += golden.Row(golden.Code(driver.Provider.Name), golden.Code(strings.Fields(driver.File+" "+driver.DetailsFile)...))
		golden.Documented(t, "jobs.md", driver.Provider.Name)
	}
	golden.Reference(t, "settings.md", "roles", roles)
	golden.Reference(t, "files.md", "files", files)
}

func TestTheReferenceHasEveryLintRule(t *testing.T) {
	table := golden.Head("Rule", "Finds")
	for _, rule := range lint.Rules() {
		table += golden.Row(golden.Code(string(rule)), rule.Summary())
	}
	golden.Reference(t, "lint.md", "rules", table)
}
