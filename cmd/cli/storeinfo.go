package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// shownInfo has the keys of Juju's output.
type shownInfo struct {
	Type        string        `json:"type" yaml:"type"`
	ID          string        `json:"id" yaml:"id"`
	Name        string        `json:"name" yaml:"name"`
	Summary     string        `json:"summary" yaml:"summary"`
	Description string        `json:"description" yaml:"description"`
	Publisher   string        `json:"publisher" yaml:"publisher"`
	Charm       *shownDetails `json:"charm,omitempty" yaml:"charm,omitempty"`
	// Channels is by track, and then by risk.
	Channels map[string]map[string][]*shownRelease `json:"channels" yaml:"channels"`
	Tracks   []string                              `json:"tracks" yaml:"tracks"`
}

type shownDetails struct {
	Subordinate bool `json:"subordinate" yaml:"subordinate"`
	// Relations gives interfaces by role, and then by endpoint.
	Relations map[string]map[string]string `json:"relations" yaml:"relations"`
	Config    map[string]any               `json:"config,omitempty" yaml:"config,omitempty"`
}

type shownRelease struct {
	Track      string        `json:"track" yaml:"track"`
	Risk       string        `json:"risk" yaml:"risk"`
	Revision   int           `json:"revision" yaml:"revision"`
	Version    string        `json:"version" yaml:"version"`
	ReleasedAt string        `json:"released-at" yaml:"released-at"`
	Size       int64         `json:"size" yaml:"size"`
	Arches     []string      `json:"architectures" yaml:"architectures"`
	Bases      []params.Base `json:"bases" yaml:"bases"`
}

func (a *app) infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info NAME",
		Short:   "Describe a charm or a bundle in the store, and list its channels",
		Example: "  reeve info postgresql\n  reeve info postgresql --channel 14/edge --config",
		Args:    between(1, 1),
	}
	channel, choice, out := channelFlag(cmd), storeChoiceFlags(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	withConfig := cmd.Flags().Bool("config", false, "show its options too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, q, err := a.openStore(cmd, choice, args[0])
		if err != nil {
			return err
		}
		info, err := store.Info(cmd.Context(), q.Name, *channel)
		if err != nil {
			return err
		}
		shown := shownInfo{
			Type: info.Type, ID: info.ID, Name: info.Name, Summary: info.About.Summary, Description: info.About.Description, Publisher: info.About.Publisher.Name,
			Channels: map[string]map[string][]*shownRelease{}, Tracks: []string{},
		}
		if info.Type == charmhub.TypeCharm {
			shown.Charm = charmDetailsOf(info.Default.Revision, *withConfig)
		}
		for _, p := range info.Channels {
			base, particular := p.Channel.Platform.Base()
			if (q.Arch == "" || p.Channel.Platform.RunsOn(q.Arch)) && (!particular || cmp.Or(q.Base, base) == base) {
				shown.add(p)
			}
		}
		return out.write(shown, func() string { return shown.render(out.color()) })
	}
	return cmd
}

// charmDetailsOf leaves out what it cannot read, since the rest is still of use.
func charmDetailsOf(r charmhub.Revision, withConfig bool) *shownDetails {
	details := &shownDetails{Subordinate: r.Subordinate, Relations: map[string]map[string]string{}}
	var metadata struct{ Provides, Requires map[string]any }
	_ = yamlfile.Decode([]byte(r.MetadataYAML), &metadata)
	for role, endpoints := range map[string]map[string]any{"provides": metadata.Provides, "requires": metadata.Requires} {
		details.Relations[role] = map[string]string{}
		for name, endpoint := range endpoints {
			if long, ok := endpoint.(map[string]any); ok {
				endpoint = long["interface"]
			}
			details.Relations[role][name] = textOf(endpoint)
		}
	}
	if withConfig {
		_ = yamlfile.Decode([]byte(r.ConfigYAML), &details.Config)
	}
	return details
}

// add merges a release with those of the same channel and revision.
func (s *shownInfo) add(p charmhub.Published) {
	track, risk := p.Channel.Track, p.Channel.Risk
	if channel, err := charmhub.ParseChannel(p.Channel.Name); err == nil && channel.Branch != "" {
		return // A branch is for those who have been told its name.
	}
	if s.Channels[track] == nil {
		s.Channels[track], s.Tracks = map[string][]*shownRelease{}, append(s.Tracks, track)
	}
	releases := s.Channels[track][risk]
	i := slices.IndexFunc(releases, func(r *shownRelease) bool { return r.Revision == p.Revision.Revision })
	if i < 0 {
		i, releases = len(releases), append(releases, &shownRelease{
			Track: track, Risk: risk, Revision: p.Revision.Revision, Version: p.Revision.Version, ReleasedAt: p.Channel.ReleasedAt,
			Size: p.Revision.Download.Size, Bases: []params.Base{},
		})
		s.Channels[track][risk] = releases
	}
	r := releases[i]
	if base, ok := p.Channel.Platform.Base(); ok && !slices.Contains(r.Bases, params.Base(base)) {
		r.Bases = append(r.Bases, params.Base(base))
	}
	if !slices.Contains(r.Arches, p.Channel.Platform.Arch) {
		r.Arches = append(r.Arches, p.Channel.Platform.Arch)
	}
}

func (s *shownInfo) render(color bool) string {
	var text strings.Builder
	line := func(label, value string) {
		if value = strings.TrimSpace(value); value != "" {
			fmt.Fprintf(&text, "%-13s%s\n", label+":", strings.ReplaceAll(display.Text(value), "\n", "\n"+strings.Repeat(" ", 13)))
		}
	}
	line("Name", s.Name)
	line("Type", s.Type)
	line("Publisher", s.Publisher)
	line("Summary", s.Summary)
	line("Description", s.Description)
	if c := s.Charm; c != nil {
		line("Subordinate", fmt.Sprint(c.Subordinate))
		line("Provides", listEndpoints(c.Relations["provides"]))
		line("Requires", listEndpoints(c.Relations["requires"]))
		if options, err := yamlfile.Encode(c.Config["options"]); err == nil && c.Config["options"] != nil {
			line("Options", string(options))
		}
	}
	table := display.NewTable("Channel", "Rev", "Version", "Released", "Bytes", "Arch", "Bases")
	for _, track := range s.Tracks {
		for _, risk := range charmhub.Risks() {
			for _, r := range s.Channels[track][risk] {
				var bases []string
				for _, base := range r.Bases {
					bases = append(bases, charm.Base(base).String())
				}
				day, _, _ := strings.Cut(r.ReleasedAt, "T")
				table.Row(track+"/"+risk, r.Revision, r.Version, day, r.Size, strings.Join(r.Arches, ","), cmp.Or(strings.Join(bases, ","), "any"))
			}
		}
	}
	return text.String() + "\n" + table.Render(color)
}

func listEndpoints(interfaces map[string]string) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(interfaces)) {
		lines = append(lines, name+" ("+interfaces[name]+")")
	}
	return strings.Join(lines, "\n")
}

// shownStoreResource has the keys of Juju's output.
type shownStoreResource struct {
	Name        string `json:"name" yaml:"name"`
	Type        string `json:"type" yaml:"type"`
	Path        string `json:"path" yaml:"path"`
	Description string `json:"description" yaml:"description"`
	Revision    int    `json:"revision" yaml:"revision"`
	Fingerprint string `json:"fingerprint" yaml:"fingerprint"`
	Size        int64  `json:"size" yaml:"size"`
	Origin      string `json:"origin" yaml:"origin"`
}

func (a *app) charmResourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "charm-resources NAME",
		Aliases: []string{"list-charm-resources"},
		Short:   "List the resources that the store releases with a charm",
		Example: "  reeve charm-resources postgresql --channel 14/stable",
		Args:    between(1, 1),
	}
	channelFlag(cmd)
	choice, out := storeChoiceFlags(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, q, err := a.openStore(cmd, choice, args[0])
		if err != nil {
			return err
		}
		release, err := store.Find(cmd.Context(), q)
		if err != nil {
			return err
		}
		shown, table := []shownStoreResource{}, display.NewTable("Resource", "Revision", "Type", "File", "Bytes")
		for _, r := range release.Resources {
			shown = append(shown, shownStoreResource{r.Name, r.Type, r.Filename, r.Description, r.Revision, r.Download.SHA384, r.Download.Size, params.StoreOrigin})
			table.Row(r.Name, r.Revision, r.Type, r.Filename, r.Download.Size)
		}
		if len(shown) == 0 && out.format == formatTabular {
			a.infof("%s has no resources in %s.", release.Name, release.Channel)
		}
		return out.write(shown, func() string { return table.Render(out.color()) })
	}
	return cmd
}
