package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// manCommand is for those who make packages, so the help leaves it out.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man FOLDER",
		Short:   "Write a man page for each command",
		Example: "  headroom man ~/.local/share/man/man1",
		Hidden:  true,
		Args:    oneArgument,
		RunE:    func(command *cobra.Command, args []string) error { return writeManPages(command.Root(), args[0]) },
	}
}

func writeManPages(root *cobra.Command, folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root.InitDefaultVersionFlag()
	helpAsMarkdown(root)
	return doc.GenManTree(root, &doc.GenManHeader{Source: "Headroom", Manual: "Headroom Manual"}, folder)
}

// markdownEscaper protects what the generator, which reads Markdown, would take for emphasis or HTML.
var markdownEscaper = strings.NewReplacer("*", `\*`, "<", `\<`)

// helpAsMarkdown rewrites the help of a command, and of all below it, for the generator.
func helpAsMarkdown(command *cobra.Command) {
	command.DisableAutoGenTag = true
	paragraphs := strings.Split(command.Long, "\n\n")
	for i, paragraph := range paragraphs {
		if isTable := strings.Contains(paragraph, "  "); isTable {
			paragraphs[i] = "```\n" + paragraph + "\n```"
		} else if !strings.HasPrefix(paragraph, "\t") {
			paragraphs[i] = markdownEscaper.Replace(paragraph)
		}
	}
	command.Long = strings.Join(paragraphs, "\n\n")
	for _, child := range command.Commands() {
		helpAsMarkdown(child)
	}
}
