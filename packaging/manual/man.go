package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// roff keeps text from being taken for requests or escapes.
func roff(text string) string {
	lines := strings.Split(strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`).Replace(text), "\n")
	for i, line := range lines {
		if line == "" {
			lines[i] = ".PP"
		} else {
			lines[i] = `\&` + line
		}
	}
	return strings.Join(lines, "\n")
}

func manPage(cmd *cobra.Command) string {
	var page strings.Builder
	item := func(term, meaning string) { fmt.Fprintf(&page, ".TP\n.B\n%s\n%s\n", roff(term), roff(meaning)) }
	fmt.Fprintf(&page, ".TH %s 1 \"\" Reeve \"Reeve manual\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)))
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n", pageName(cmd), roff(cmd.Short), roff(usage(cmd)))
	fmt.Fprintf(&page, ".SH DESCRIPTION\n%s\n", roff(description(cmd)))
	for _, group := range cmd.Groups() {
		fmt.Fprintf(&page, ".SS %s\n", group.ID)
		for _, sub := range runnable(cmd, group.ID) {
			item(pageName(sub)+"(1)", sub.Short)
		}
	}
	if flags := flagsOf(cmd); len(flags) > 0 {
		page.WriteString(".SH OPTIONS\n")
		for _, f := range flags {
			item(f.form, f.meaning)
		}
	}
	fmt.Fprintf(&page, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(strings.Join(examples(cmd), "\n")))
	if cmd.HasParent() {
		page.WriteString(".SH SEE ALSO\n.BR reeve (1)\n")
	}
	return page.String()
}
