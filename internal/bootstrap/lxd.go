package bootstrap

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/provider/lxd"
)

// onHostLXD bootstraps into a container on this host. The client uses LXD's
// socket, and the controller a certificate that lasts as long as it does.
func (j *job) onHostLXD(ctx context.Context) error {
	socket, err := lxd.FindSocket()
	if err != nil {
		return err
	}
	p, err := j.openPayload(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	return j.inLXD(ctx, socket, p)
}

func (j *job) inLXD(ctx context.Context, socket string, p *payload) error {
	host := lxd.NewHost(socket)
	// The record keeps the socket, so that no later change of LXD_DIR hides the instances.
	j.cloud, j.record.Host = host, socket
	return j.attempt(ctx, func(ctx context.Context) (err error) {
		j.progress.Step("Preparing LXD")
		if j.daemon.Cloud.Endpoint, err = host.Prepare(ctx, j.progress); err != nil {
			return err
		}
		j.made.asked = true
		if j.daemon.Seed.Credential, err = host.Admit(ctx, j.record.UUID, j.progress); err != nil {
			return err
		}
		return j.launch(ctx, p, remote.Port)
	})
}

// CompleteCredential returns a credential from a user's file as it is to be
// kept. For LXD, it reads the files that it names, or spends its trust token.
func CompleteCredential(ctx context.Context, def cloud.Cloud, given cloud.Credential) (cloud.Credential, error) {
	if def.Type != cloud.LXD {
		return given, nil
	}
	token := given.Attributes[cloud.TrustToken]
	if token == "" {
		return given.WithFiles()
	}
	if !maps.Equal(given.Attributes, map[string]string{cloud.TrustToken: token}) {
		return given, invalid("credential %.64q has a %s and other attributes; give either the token or the certificates", given.Name, cloud.TrustToken)
	}
	// The token works once, so it is not spent on a credential that cannot be kept.
	if err := cloud.CheckCredentialName(given.Name); err != nil {
		return given, err
	}
	site, err := def.Site("")
	if err != nil {
		return given, err
	}
	if site.IsHostLXD() {
		return given, invalid("a %s needs the cloud's endpoint, and this client has none for %q; add the cloud to it with `reeve add-cloud`", cloud.TrustToken, def.Name)
	}
	redeemed, err := lxd.Redeem(ctx, site.Endpoint, given.Name, token)
	return redeemed, errors.Annotatef(err, "cannot use credential %q", given.Name)
}
