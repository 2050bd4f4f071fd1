package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"headroom/testdata/fixture"
	"headroom/ui/cli/internal/output"
)

// roffMarkup is changes of font, and the backslashes that protect signs.
var roffMarkup = regexp.MustCompile(`\\f[BIRP]|\\&|\\`)

// The generator reads help as Markdown, and silently drops what looks like markup.
func TestEachManPageHasEveryWordOfItsHelp(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	fixture.Equal(t, "the exit status", headroom(t, "man", folder).status, 0)
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		name := strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1"
		roff, err := os.ReadFile(filepath.Join(folder, name))
		fixture.Must(t, err)
		page := helpMarkup.Replace(roffMarkup.ReplaceAllString(string(roff), ""))

		help := []string{command.Short, command.Long, command.Example}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { help = append(help, "--"+flag.Name, flag.Usage) })
		for word := range strings.FieldsSeq(helpMarkup.Replace(strings.Join(help, " "))) {
			if !strings.Contains(page, word) {
				t.Errorf("%s lacks %q", name, word)
			}
		}
		for _, child := range command.Commands() {
			if child.IsAvailableCommand() {
				visit(child)
			}
		}
	}
	visit(rootCommand(&app{out: &output.Printer{}}))
}

// helpMarkup drops the signs of code, and of the headings in cobra's own help. A man page shows those as bold.
var helpMarkup = strings.NewReplacer("`", "", "####", "")
