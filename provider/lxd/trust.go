package lxd

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/pki"
)

const certificatesPath = "/1.0/certificates"

func certificateCredential(name, serverCert, clientCert, clientKey string) cloud.Credential {
	return cloud.Credential{Name: name, AuthType: cloud.Certificate, Attributes: map[string]string{
		cloud.ServerCert: serverCert, cloud.ClientCert: clientCert, cloud.ClientKey: clientKey,
	}}
}

func fingerprintOf(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// Redeem spends a token from `lxc config trust add` on a new client certificate,
// and returns the credential of that name. The token says which server to trust.
func Redeem(ctx context.Context, endpoint, name, token string) (none cloud.Credential, err error) {
	token = strings.Join(strings.Fields(token), "")
	var claim struct{ Fingerprint string }
	if text, err := base64.StdEncoding.DecodeString(token); err != nil || json.Unmarshal(text, &claim) != nil || claim.Fingerprint == "" {
		return none, fault.New(errors.NotValid, "the trust-token is not one of LXD's; copy the whole of what `lxc config trust add` prints")
	}
	cert, key, err := pki.NewClientCertificate("reeve")
	if err != nil {
		return none, err
	}
	api, err := overTLS(endpoint, cert, key, claim.Fingerprint)
	if err != nil {
		return none, err
	}
	var server Server
	if err := api.get(ctx, "/1.0", &server); says(err, cloud.ServerCert) {
		return none, errors.Errorf("the server at %s is not the one that issued the trust-token; check the cloud's endpoint", api.where)
	} else if err != nil {
		return none, err
	}
	field := "password"
	if slices.Contains(server.Extensions, "explicit_trust_token") {
		field = "trust_token"
	}
	// Incus takes only trust_token, and an LXD that does not know that key ignores it.
	err = api.Do(ctx, http.MethodPost, certificatesPath, map[string]string{"type": "client", "trust_token": token, field: token}, nil)
	if says(err, "rejects the credential", "no matching") {
		return none, errors.Errorf("LXD at %s rejects the trust-token, which works only once; make another with `lxc config trust add`", api.where)
	} else if err != nil {
		return none, err
	}
	server, err = api.Server(ctx)
	return certificateCredential(name, server.Environment.Certificate, cert, key), err
}
