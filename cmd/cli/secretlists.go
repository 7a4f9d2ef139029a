package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/vault"
)

// modelOwner stands for the owner of a user's secret.
const modelOwner = "<model>"

// shownSecret is a secret as Juju prints it.
type shownSecret struct {
	Revision    int                   `json:"revision" yaml:"revision"`
	Checksum    string                `json:"checksum,omitempty" yaml:"checksum,omitempty"`
	Expires     time.Time             `json:"expires,omitzero" yaml:"expires,omitempty"`
	Rotation    string                `json:"rotation,omitempty" yaml:"rotation,omitempty"`
	Rotates     time.Time             `json:"rotates,omitzero" yaml:"rotates,omitempty"`
	Owner       string                `json:"owner" yaml:"owner"`
	Description string                `json:"description,omitempty" yaml:"description,omitempty"`
	Name        string                `json:"name,omitempty" yaml:"name,omitempty"`
	Label       string                `json:"label,omitempty" yaml:"label,omitempty"`
	Created     time.Time             `json:"created" yaml:"created"`
	Updated     time.Time             `json:"updated" yaml:"updated"`
	Content     *shownSecretContent   `json:"content,omitempty" yaml:"content,omitempty"`
	Revisions   []shownSecretRevision `json:"revisions,omitempty" yaml:"revisions,omitempty"`
	Access      []shownSecretAccess   `json:"access,omitempty" yaml:"access,omitempty"`
}

type shownSecretContent struct {
	Data map[string]string `json:"Data" yaml:",inline"`
}

type shownSecretRevision struct {
	Revision int       `json:"revision" yaml:"revision"`
	Backend  string    `json:"backend" yaml:"backend"`
	Created  time.Time `json:"created" yaml:"created"`
	Updated  time.Time `json:"updated" yaml:"updated"`
	Expires  time.Time `json:"expires,omitzero" yaml:"expires,omitempty"`
}

type shownSecretAccess struct {
	Target string `json:"target" yaml:"target"`
	Scope  string `json:"scope" yaml:"scope"`
	Role   string `json:"role" yaml:"role"`
}

// wholeSeconds is for jubilant, which on older Pythons cannot read a finer time.
func wholeSeconds(t time.Time) time.Time { return t.Truncate(time.Second) }

func secretID(d params.SecretDetails) string { return strings.TrimPrefix(d.URI, vault.Scheme) }

func summarizeSecret(d params.SecretDetails) shownSecret {
	s := shownSecret{
		Revision: d.LatestRevision, Expires: d.LatestExpireTime, Rotation: d.RotatePolicy, Rotates: wholeSeconds(d.NextRotateTime),
		Description: d.Description, Created: wholeSeconds(d.CreateTime), Updated: wholeSeconds(d.UpdateTime),
	}
	unit, _ := names.Unit.Parse(d.OwnerTag)
	application, _ := names.Application.Parse(d.OwnerTag)
	if s.Owner = cmp.Or(unit, application, modelOwner); s.Owner == modelOwner {
		s.Name = d.Label
	} else {
		s.Label = d.Label
	}
	return s
}

// ownerTag takes a tag, as Juju's --owner does, or an owner as it is shown.
func ownerTag(owner, modelUUID string) string {
	_, notUnit := names.Unit.Parse(owner)
	switch {
	case owner == modelOwner || owner == "model":
		return names.Model.Tag(modelUUID)
	case owner == "" || notUnit == nil || owner == names.Model.Tag(modelUUID) || strings.HasPrefix(owner, "application-") && !names.IsUnit(owner):
		return owner
	}
	return vault.Tag(owner)
}

func (a *app) secretsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "secrets", Aliases: []string{"list-secrets"}, Short: "List a model's secrets, without their content", Args: between(0, 0),
		Example: "  reeve secrets --owner db",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	owner := cmd.Flags().String("owner", "", "list only those of this `owner`: an application, a unit, or model for users' secrets")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			reply, err := rpc.Call(ctx, m.api, params.ListSecrets, params.ListSecretsArgs{Filter: params.SecretFilter{OwnerTag: ownerTag(*owner, m.uuid)}})
			if err != nil {
				return err
			}
			if len(reply.Results) == 0 && out.format == formatTabular {
				if *owner != "" {
					a.infof("Model %q has no secrets that belong to %.100q.", m.name, *owner)
				} else {
					a.infof("Model %q has no secrets; add one with `reeve add-secret`.", m.name)
				}
				return nil
			}
			slices.SortStableFunc(reply.Results, func(a, b params.SecretDetails) int {
				return cmp.Or(names.Compare(a.OwnerTag, b.OwnerTag), cmp.Compare(a.Label, b.Label))
			})
			shown, table := map[string]shownSecret{}, display.NewTable("ID", "Name", "Owner", "Rotation", "Revision", "Last updated")
			for _, d := range reply.Results {
				s := summarizeSecret(d)
				shown[secretID(d)] = s
				table.Row(secretID(d), cmp.Or(d.Label, "-"), s.Owner, cmp.Or(s.Rotation, string(vault.Never)), s.Revision, s.Updated.Local().Format(time.DateTime))
			}
			return out.write(shown, func() string { return table.Render(out.color()) })
		})
	}
	return cmd
}

// findSecrets returns at least one.
func findSecrets(ctx context.Context, m *model, args params.ListSecretsArgs) ([]params.SecretDetails, error) {
	reply, err := rpc.Call(ctx, m.api, params.ListSecrets, args)
	if err == nil && len(reply.Results) == 0 {
		err = refusef(errors.NotFound, "secret %.256q not found; `reeve secrets` lists them", args.Filter.URI+args.Filter.Label)
	}
	return reply.Results, err
}

func (a *app) showSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-secret NAME|URI",
		Short:   "Show a secret's details and, if asked, its content",
		Example: "  reeve show-secret api-token --reveal",
		Args:    secretFirst(1, 1),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	reveal := cmd.Flags().Bool("reveal", false, "show the content")
	revisions := cmd.Flags().Bool("revisions", false, "list the revisions")
	revision := cmd.Flags().IntP("revision", "r", 0, "reveal the revision with this `number`, in place of the latest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkRevision(cmd, *revision); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			filter := params.SecretFilter{SecretRef: secretRef(args[0]), Revision: *revision}
			found, err := findSecrets(ctx, m, params.ListSecretsArgs{ShowSecrets: *reveal, Filter: filter})
			if err != nil {
				return err
			}
			shown := map[string]shownSecret{}
			for _, d := range found {
				if shown[secretID(d)], err = detailSecret(d, *revisions); err != nil {
					return err
				}
			}
			return out.write(shown, nil)
		})
	}
	return cmd
}

func detailSecret(d params.SecretDetails, withRevisions bool) (shownSecret, error) {
	s := summarizeSecret(d)
	for _, g := range d.Access {
		s.Access = append(s.Access, shownSecretAccess{g.TargetTag, g.ScopeTag, g.Role})
	}
	if withRevisions {
		for _, r := range d.Revisions {
			s.Revisions = append(s.Revisions, shownSecretRevision{r.Revision, r.BackendName, wholeSeconds(r.CreateTime), wholeSeconds(r.UpdateTime), r.ExpireTime})
		}
	}
	if d.Value == nil {
		return s, nil
	} else if d.Value.Error != nil {
		return s, d.Value.Error
	}
	content, err := vault.FromBase64(d.Value.Data)
	s.Checksum, s.Content = d.LatestChecksum, &shownSecretContent{content.Text()}
	return s, err
}
