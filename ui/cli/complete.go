package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"headroom/policy"
	"headroom/ui/cli/internal/config"
)

func addCompletions(a *app, root *cobra.Command) {
	complete(root, "profile", policy.Profiles())
	complete(root, "output", formatsOf(root))
	completeWith(root, "context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		names, err := config.Contexts(a.env)
		if err != nil {
			slog.Debug("contexts cannot be completed", "error", err)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}

func complete(command *cobra.Command, flag string, choices []string) {
	completeWith(command, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeWith(command *cobra.Command, flag string, choices cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(flag, choices); err != nil {
		panic(err) // the flag is not registered, which every test would show
	}
}

// completePipelines completes a first argument from the effective policy.
func completePipelines(a *app) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		settings, err := config.Load(&a.flags, a.env)
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		for _, name := range pipelineNames(settings.Policy) {
			if strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func pipelineNames(p *policy.Policy) (names []string) {
	for _, pipeline := range p.Pipelines {
		names = append(names, pipeline.Name)
	}
	return names
}
