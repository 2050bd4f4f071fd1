package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"headroom/data/gcp"
	"headroom/policy"
	"headroom/ui/cli/internal/config"
)

// flags are those that every command takes.
type flags struct {
	project, endpoint, context, impersonate, output string
	locations, from, policyFiles, profiles          []string
	sinceText, atText                               string
	demo, readOnly, reveal, utc                     bool
	seed                                            uint64

	changed func(name string) bool
	since   time.Duration
	at      time.Time
}

// takesYAML marks the commands that can also print a policy file.
const takesYAML = "yaml"

func (a *app) addFlags(root *cobra.Command) {
	f := root.PersistentFlags()
	f.StringVar(&a.project, "project", "", "Google Cloud project (default: the environment, the context, then gcloud's)")
	f.StringSliceVar(&a.locations, "location", nil, "location of the workflows; repeats (default: WORKFLOW_REGION, the context, then us-central1)")
	f.StringVar(&a.sinceText, "since", "", "how far back to look, such as 90m or 7d (default: 24h live, everything for files)")
	f.BoolVar(&a.demo, "demo", false, "use the built-in sandbox")
	f.Uint64Var(&a.seed, "seed", 1, "seed of the sandbox's fleet")
	f.StringVar(&a.endpoint, "endpoint", "", "use every service at this loopback `HOST:PORT`, without credentials")
	f.StringArrayVar(&a.from, "from", nil, "read an exported `FILE` or folder, or - for standard input; repeats")
	f.StringVar(&a.atText, "at", "", "with --from, show the board as it stood at this RFC 3339 `TIME`")
	f.StringArrayVar(&a.policyFiles, "policy", nil, "lay this `FILE` over the built-in policy; repeats, and later files win")
	f.StringSliceVar(&a.profiles, "profile", nil, "apply a recommended adjustment: "+strings.Join(policy.Profiles(), ", "))
	f.StringVar(&a.context, "context", "", "use this named context of the config file")
	f.StringVar(&a.impersonate, "impersonate-service-account", "", "act as this service account's `EMAIL`")
	f.BoolVar(&a.readOnly, "read-only", false, "refuse every action")
	f.BoolVar(&a.reveal, "reveal", false, "show secrets in arguments, results and errors")
	f.BoolVar(&a.utc, "utc", false, "show times in UTC")
	f.StringVarP(&a.output, "output", "o", "table", "table, json or csv")

	complete(root, "profile", policy.Profiles()...)
	complete(root, "output", "table", "json", "csv")
	_ = root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		file, _ := a.readConfig()
		return slices.Sorted(maps.Keys(file.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func complete(command *cobra.Command, flag string, choices ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// completePipelines completes a first argument from the effective policy.
func (a *app) completePipelines(command *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	a.changed = command.Flags().Changed
	if s, err := a.settle(); err == nil && len(args) == 0 {
		for _, pipeline := range s.policy.Pipelines {
			if strings.HasPrefix(pipeline.Name, prefix) {
				names = append(names, pipeline.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func addFilter(command *cobra.Command, filter *string) {
	command.Flags().StringVar(filter, "filter", "", "keep what matches, as in 'level:critical pipeline:usd ratio>0.8 !outcome:skipped'")
}

// notAChoice words the refusal of a flag's value.
func notAChoice(flag, value string, choices []string) error {
	return fmt.Errorf("%s cannot be %q: %s", flag, value, policy.Suggest(value, choices))
}

// checkFlags refuses what is wrong before anything is read.
func (a *app) checkFlags(command *cobra.Command) (err error) {
	formats := []string{"table", "json", "csv"}
	if command.Annotations[takesYAML] != "" {
		formats = append(formats, "yaml")
	}
	var sources []string
	for _, source := range []string{"demo", "endpoint", "from"} {
		if a.changed(source) && (source != "demo" || a.demo) {
			sources = append(sources, "--"+source)
		}
	}
	switch {
	case !slices.Contains(formats, a.output):
		return notAChoice("-o", a.output, formats)
	case len(sources) > 1:
		return fmt.Errorf("%s name different sources: choose one", strings.Join(sources, " and "))
	case a.demo && a.changed("project"):
		return errors.New("--demo and --project name different sources: choose one")
	case a.changed("at") && len(a.from) == 0:
		return errors.New("--at needs --from: a live board is always shown as it stands now")
	case a.impersonate != "" && len(sources) > 0:
		return fmt.Errorf("--impersonate-service-account has no meaning with %s, which uses no credentials", sources[0])
	}
	if a.changed("endpoint") {
		if a.endpoint, err = gcp.CheckEndpoint(a.endpoint); err != nil {
			return fmt.Errorf("--endpoint: %w", err)
		}
	}
	if a.changed("since") {
		if a.since, err = policy.ParseTimeout(a.sinceText); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
	}
	if a.changed("at") {
		if a.at, err = config.ParseTime(a.atText, time.Local); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
	}
	for _, name := range a.profiles {
		if _, err := policy.Profile(name); err != nil {
			return err
		}
	}
	return nil
}
