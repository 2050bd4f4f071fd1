package report

import (
	"regexp"
	"strings"

	"headroom/ui/internal/text"
)

var (
	markdownMarks = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "#", `\#`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", `\@`, "://", `\://`, "www.", `www\.`)
	// An underscore inside a word is no emphasis, and scene names are full of them.
	looseUnderscores = regexp.MustCompile(`(^|[^\pL\pN_])_+|_+($|[^\pL\pN_])`)
)

// escape keeps text from logs as text: no link, image, HTML or emphasis.
func escape(s string) string {
	return looseUnderscores.ReplaceAllStringFunc(markdownMarks.Replace(text.Clean(s)), func(run string) string {
		return strings.ReplaceAll(run, "_", `\_`)
	})
}

// section is a list under a heading, or a sentence if there are no items.
func section(title string, items []string, otherwise string) string {
	body := otherwise
	if len(items) > 0 {
		body = "- " + strings.Join(items, "\n- ")
	}
	return "\n## " + title + "\n\n" + body + "\n"
}
