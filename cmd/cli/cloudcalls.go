package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// clouds returns the controller's own, and those whose definitions it keeps.
func (c *controller) clouds(ctx context.Context) ([]cloud.Cloud, error) {
	reply, err := rpc.Call(ctx, c.api, params.ListClouds, params.None{})
	var all []cloud.Cloud
	for tag, wire := range reply.Clouds {
		one := cloud.Cloud{
			Name: strings.TrimPrefix(tag, names.Cloud.Tag("")), Type: wire.Type, AuthTypes: wire.AuthTypes,
			Endpoint: wire.Endpoint, CACertificates: wire.CACertificates, SkipTLSVerify: wire.SkipTLSVerify,
		}
		for _, r := range wire.Regions {
			one.Regions = append(one.Regions, cloud.Region{Name: r.Name, Endpoint: r.Endpoint})
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b cloud.Cloud) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func wireCloud(def cloud.Cloud) params.Cloud {
	wire := params.Cloud{
		Type: def.Type, AuthTypes: def.AuthTypes, Endpoint: def.Endpoint,
		CACertificates: def.CACertificates, SkipTLSVerify: def.SkipTLSVerify,
	}
	for _, r := range def.AllRegions() {
		wire.Regions = append(wire.Regions, params.CloudRegion{Name: r.Name, Endpoint: r.Endpoint})
	}
	return wire
}

func (c *controller) updateCloud(ctx context.Context, def cloud.Cloud, force bool) error {
	return bulkError(rpc.Call(ctx, c.api, params.UpdateCloud, params.UpdateCloudArgs{
		Clouds: []params.NamedCloud{{Name: def.Name, Cloud: wireCloud(def), Force: force}},
	}))
}

// credentials returns the user's own on the controller.
func (c *controller) credentials(ctx context.Context, withSecrets bool) (cloud.Credentials, error) {
	var held cloud.Credentials
	reply, err := rpc.Call(ctx, c.api, params.CredentialContents, params.CredentialContentsArgs{IncludeSecrets: withSecrets})
	for _, item := range reply.Results {
		if item.Error != nil {
			return held, item.Error
		}
		if item.Result != nil {
			content := item.Result.Content
			held.Put(cloud.Credential{Name: content.Name, AuthType: content.AuthType, Attributes: content.Attributes})
		}
	}
	return held, err
}

func (c *controller) credentialTag(name string) string {
	return params.CredentialID{Cloud: c.Cloud, Owner: c.User, Name: name}.Tag()
}

// putCredential adds or replaces one, and returns the models that use it.
func (c *controller) putCredential(ctx context.Context, credential cloud.Credential, force bool) (models []string, err error) {
	wire := params.Credential{AuthType: credential.AuthType, Attributes: credential.Attributes}
	reply, err := rpc.Call(ctx, c.api, params.UpdateCredentials, params.UpdateCredentialsArgs{
		Credentials: []params.TaggedCredential{{Tag: c.credentialTag(credential.Name), Credential: wire}}, Force: force,
	})
	for _, result := range reply.Results {
		if result.Error != nil {
			return nil, result.Error
		}
		for _, m := range result.Models {
			models = append(models, m.Name)
		}
	}
	return models, err
}
