package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// cloudDetails is a cloud as Juju prints it.
type cloudDetails struct {
	Name             string                       `json:"name,omitempty" yaml:"name,omitempty"`
	Summary          string                       `json:"summary,omitempty" yaml:"summary,omitempty"`
	Defined          string                       `json:"defined" yaml:"defined"`
	Type             string                       `json:"type" yaml:"type"`
	Description      string                       `json:"description,omitempty" yaml:"description,omitempty"`
	AuthTypes        []string                     `json:"auth-types,omitempty" yaml:"auth-types,omitempty,flow"`
	Endpoint         string                       `json:"endpoint,omitempty" yaml:"endpoint,omitempty"`
	IdentityEndpoint string                       `json:"identity-endpoint,omitempty" yaml:"identity-endpoint,omitempty"`
	StorageEndpoint  string                       `json:"storage-endpoint,omitempty" yaml:"storage-endpoint,omitempty"`
	DefaultRegion    string                       `json:"default-region,omitempty" yaml:"default-region,omitempty"`
	CredentialCount  int                          `json:"credential-count,omitempty" yaml:"credential-count,omitempty"`
	Regions          regionList                   `json:"regions" yaml:"regions"`
	Config           map[string]string            `json:"config,omitempty" yaml:"config,omitempty"`
	RegionConfig     map[string]map[string]string `json:"region-config,omitempty" yaml:"region-config,omitempty"`
	CACertificates   []string                     `json:"ca-credentials,omitempty" yaml:"ca-credentials,omitempty"`
	SkipTLSVerify    bool                         `json:"skip-tls-verify,omitempty" yaml:"skip-tls-verify,omitempty"`
}

// The values of Defined.
const (
	definedBuiltIn      = "built-in"
	definedOnClient     = "local"
	definedOnController = "public"
)

// regionList is printed as a map, in order.
type regionList cloud.Regions

func (l regionList) MarshalYAML() (any, error) { return cloud.Regions(l), nil }

func (l regionList) MarshalJSON() ([]byte, error) {
	type details struct {
		Endpoint         string `json:"endpoint,omitempty"`
		IdentityEndpoint string `json:"identity-endpoint,omitempty"`
		StorageEndpoint  string `json:"storage-endpoint,omitempty"`
	}
	all := map[string]details{}
	for _, r := range l {
		all[r.Name] = details{r.Endpoint, r.IdentityEndpoint, r.StorageEndpoint}
	}
	return encodeJSON(all)
}

func detailsOf(c cloud.Cloud, defined string, own cloud.Credentials) cloudDetails {
	texts := func(settings map[string]yaml.Node) map[string]string {
		all := map[string]string{}
		for key, n := range settings {
			all[key] = n.Value
		}
		return all
	}
	d := cloudDetails{
		Name: c.Name, Defined: defined, Type: c.Type, Description: c.Description, AuthTypes: c.AuthTypes,
		Endpoint: c.Endpoint, IdentityEndpoint: c.IdentityEndpoint, StorageEndpoint: c.StorageEndpoint,
		DefaultRegion: own.DefaultRegion, CredentialCount: len(own.Entries), Regions: regionList(c.AllRegions()),
		Config: texts(c.Config), RegionConfig: map[string]map[string]string{},
		CACertificates: c.CACertificates, SkipTLSVerify: c.SkipTLSVerify,
	}
	for region, settings := range c.RegionConfig {
		d.RegionConfig[region] = texts(settings)
	}
	return d
}

// listClouds returns the clouds in a scope, the controller's first. Given a
// name, it returns those of that name, and at least one.
func (a *app) listClouds(ctx context.Context, s *scope, name string) ([]cloudDetails, error) {
	var list []cloudDetails
	if c := s.controller; c != nil {
		all, err := c.clouds(ctx)
		if err != nil {
			return nil, err
		}
		for _, one := range all {
			d := detailsOf(one, definedOnController, cloud.Credentials{})
			d.Summary = fmt.Sprintf("Cloud %q from controller %q", d.Name, c.Name)
			list = append(list, d)
		}
	}
	if s.client {
		all, err := s.store.Clouds()
		if err != nil {
			return nil, err
		}
		credentials, err := s.store.Credentials()
		if err != nil {
			a.warnf("%v", err)
		}
		for _, one := range all {
			d := detailsOf(one, definedOnClient, credentials[one.Name])
			if d.Summary = fmt.Sprintf("Client cloud %q", d.Name); cloud.IsBuiltIn(d.Name) {
				d.Defined = definedBuiltIn
			}
			list = append(list, d)
		}
	}
	list = slices.DeleteFunc(list, func(d cloudDetails) bool { return name != "" && d.Name != name })
	switch {
	case len(list) > 0:
		return list, nil
	case s.client:
		return nil, clientstore.CloudNotFound(name)
	}
	return nil, fault.New(errors.NotFound, "cloud %.64q not found on controller %q, which is on %q", name, s.controller.Name, s.controller.Cloud)
}

func (a *app) cloudsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clouds", Aliases: []string{"list-clouds"}, Short: "List the clouds", Args: between(0, 0),
		Example: "  reeve clouds",
	}
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	acceptFlag(cmd.Flags(), "all", "")
	return a.scoped(cmd, func(ctx context.Context, s *scope, _ []string) error {
		list, err := a.listClouds(ctx, s, "")
		if err != nil {
			return err
		}
		doc := map[string]cloudDetails{}
		t := display.NewTable("Cloud", "Regions", "Default", "Type", "Credentials", "Source", "Description")
		for _, d := range list {
			source, credentials := d.Defined, fmt.Sprint(d.CredentialCount)
			if source == definedOnController {
				source, credentials = "controller "+s.controller.Name, ""
			}
			t.Row(d.Name, len(d.Regions), cmp.Or(d.DefaultRegion, d.Regions[0].Name), d.Type, credentials, source, d.Description)
			name := d.Name
			if _, taken := doc[name]; !taken {
				d.Name, d.Summary = "", ""
				doc[name] = d
			}
		}
		return out.write(doc, func() string { return t.Render(out.color()) })
	})
}

func (a *app) showCloudCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show-cloud CLOUD", Short: "Show a cloud's definition", Args: between(1, 1),
		Example: "  reeve show-cloud my-maas",
	}
	out := a.outputFlags(cmd, "display", formatJSON, formatYAML)
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		list, err := a.listClouds(ctx, s, args[0])
		if err != nil {
			return err
		}
		if out.format == formatJSON {
			return out.write(list, nil)
		}
		// Each of the others is a document for each cloud.
		var texts [][]byte
		separator := "---\n"
		for _, d := range list {
			var heading string
			if out.format != formatYAML {
				heading, separator, d.Name, d.Summary = d.Summary+":\n\n", "\n", "", ""
			}
			text, err := yamlfile.Encode(d)
			if err != nil {
				return err
			}
			texts = append(texts, append([]byte(heading), text...))
		}
		return out.writeValue(strings.TrimSuffix(string(bytes.Join(texts, []byte(separator))), "\n"))
	})
}

func (a *app) regionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "regions CLOUD", Aliases: []string{"list-regions"}, Short: "List a cloud's regions", Args: between(1, 1),
		Example: "  reeve regions my-openstack",
	}
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		list, err := a.listClouds(ctx, s, args[0])
		if err != nil {
			return err
		}
		doc, t := map[string]regionList{}, display.NewTable("Region", "Endpoint", "Controller")
		for _, d := range list {
			key, controllerName := "client-cloud-regions", ""
			if d.Defined == definedOnController {
				key, controllerName = "controller-cloud-regions", s.controller.Name
			}
			doc[key] = d.Regions
			for _, r := range d.Regions {
				t.Row(starred(r.Name, r.Name == d.DefaultRegion), r.Endpoint, controllerName)
			}
		}
		return out.write(doc, func() string { return t.Render(out.color()) })
	})
}

// cloudCredentials are one cloud's. In YAML they are as in credentials.yaml.
type cloudCredentials struct {
	Default       string                       `json:"default-credential,omitempty" yaml:"default-credential,omitempty"`
	DefaultRegion string                       `json:"default-region,omitempty" yaml:"default-region,omitempty"`
	Entries       map[string]credentialDetails `json:"cloud-credentials,omitempty" yaml:",inline"`
}

type credentialDetails struct {
	AuthType   string            `json:"auth-type" yaml:"auth-type"`
	Attributes map[string]string `json:"details,omitempty" yaml:",inline"`
}

func (a *app) credentialsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "credentials [CLOUD]", Aliases: []string{"list-credentials"}, Short: "List the credentials", Args: between(0, 1),
		Example: "  reeve credentials my-maas",
	}
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	showSecrets := cmd.Flags().Bool("show-secrets", false, "include passwords and keys, in JSON or YAML")
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		if *showSecrets && out.format == formatTabular {
			return usagef("--show-secrets needs --format yaml or --format json")
		}
		doc, t := map[string]map[string]cloudCredentials{}, display.NewTable("Cloud", "Credential", "Type", "Controller")
		add := func(key, controllerName, cloudName string, own cloud.Credentials) {
			if len(args) > 0 && args[0] != cloudName || len(own.Entries) == 0 {
				return
			}
			shown := cloudCredentials{own.Default, own.DefaultRegion, map[string]credentialDetails{}}
			for _, credential := range own.All() {
				name := credential.Name
				if !*showSecrets {
					credential.Attributes = credential.Public()
				}
				shown.Entries[name] = credentialDetails{credential.AuthType, credential.Attributes}
				t.Row(cloudName, starred(name, name == own.Default), credential.AuthType, controllerName)
			}
			if doc[key] == nil {
				doc[key] = map[string]cloudCredentials{}
			}
			doc[key][cloudName] = shown
		}
		if c := s.controller; c != nil {
			held, err := c.credentials(ctx, *showSecrets)
			if err != nil {
				return err
			}
			add("controller-credentials", c.Name, c.Cloud, held)
		}
		if s.client {
			all, err := s.store.Credentials()
			if err != nil {
				return err
			}
			for _, name := range slices.Sorted(maps.Keys(all)) {
				add("client-credentials", "", name, all[name])
			}
		}
		if len(doc) == 0 && len(args) > 0 { // The name may be a slip.
			if _, err := a.listClouds(ctx, s, args[0]); err != nil {
				return err
			}
		}
		if len(doc) == 0 && out.format == formatTabular {
			a.infof("There is no credential yet; add one with `reeve add-credential` or `reeve autoload-credentials`.")
		}
		return out.write(doc, func() string { return t.Render(out.color()) })
	})
}
