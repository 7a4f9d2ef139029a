package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// markdown keeps plain text as it is, but for what is between backquotes.
func markdown(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("*", `\*`, "<", `\<`, "\n  ", "\n\n    ").Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("# Command reference\n\n`make docs` writes this page from the commands' own help. [Commands](commands.md) has what they share.\n\n")
	page.WriteString("| Task | Commands |\n| --- | --- |\n")
	for _, group := range root.Groups() {
		var links []string
		for _, cmd := range runnable(root, group.ID) {
			links = append(links, fmt.Sprintf("[%s](#%s)", strings.TrimPrefix(cmd.CommandPath(), "reeve "), pageName(cmd)))
		}
		fmt.Fprintf(&page, "| %s | %s |\n", group.ID, strings.Join(links, ", "))
	}
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", group.ID)
		for _, cmd := range runnable(root, group.ID) {
			fmt.Fprintf(&page, "\n### %s\n\n`%s`\n\n%s\n\n", cmd.CommandPath(), usage(cmd), markdown(description(cmd)))
			if flags := flagsOf(cmd); len(flags) > 0 {
				page.WriteString("| Flag | Meaning |\n| --- | --- |\n")
				for _, f := range flags {
					fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(f.form, "|", `\|`), strings.ReplaceAll(markdown(f.meaning), "|", `\|`))
				}
				page.WriteString("\n")
			}
			fmt.Fprintf(&page, "```sh\n%s\n```\n", strings.Join(examples(cmd), "\n"))
		}
	}
	return page.String()
}
