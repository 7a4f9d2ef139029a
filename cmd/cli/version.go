package cli

import (
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/bootstrap"
	"github.com/reeve-project/reeve/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	const formatSmart = "smart"
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of Juju that Reeve stands in for",
		Example: "  reeve version --all",
		Args:    between(0, 0),
	}
	out := a.outputFlags(cmd, formatSmart, formatJSON, formatYAML)
	all := cmd.Flags().Bool("all", false, "print Reeve's own version and commit too")
	cmd.RunE = func(*cobra.Command, []string) error {
		if !*all {
			return out.write(binaryVersion(), func() string { return binaryVersion() + "\n" })
		}
		if out.format == formatSmart {
			out.format = formatYAML
		}
		return out.write(struct {
			Version string `json:"version" yaml:"version"`
			Reeve   string `json:"reeve-version" yaml:"reeve-version"`
			Commit  string `json:"git-commit,omitempty" yaml:"git-commit,omitempty"`
		}{binaryVersion(), version.Reeve, version.Commit()}, nil)
	}
	return cmd
}

// binaryVersion is Juju's form, which clients split at its hyphens.
func binaryVersion() string {
	return version.Juju + "-" + strings.ReplaceAll(bootstrap.HostBase().Name, "-", "") + "-" + runtime.GOARCH
}
