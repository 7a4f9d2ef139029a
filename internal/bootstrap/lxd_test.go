package bootstrap

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/provider/lxd"
	"github.com/reeve-project/reeve/provider/lxd/lxdtest"
)

// The lab has the bootstraps that succeed.

func TestAFailedBootstrapOnLocalhostLeavesNoTrust(t *testing.T) {
	h, f := newClient(t), lxdtest.NewBare(t)
	place, err := FindPlace(h.store, "lxd", "")
	check(t, err)
	config, err := ParseConfig(place, map[string]string{"base-images": "ubuntu@22.04=missing"}, nil)
	check(t, err)
	j, err := newJob(h.store, h.progress, Request{Name: "c", Place: place, Config: config})
	check(t, err)

	err = j.inLXD(t.Context(), f.Socket, &payload{})
	wantError(t, err, `no image with the alias or fingerprint "missing"`)
	h.progress.want(t, "had no root disk", "had no network", "listens on "+lxdtest.BridgeAddress+":8443", "LXD now trusts")
	wantLeft(t, h, 0, 0)
	var trusted []any
	check(t, lxd.Unix(f.Socket).Do(t.Context(), http.MethodGet, "/1.0/certificates", nil, &trusted))
	if len(trusted) > 0 {
		t.Errorf("LXD still trusts %v", trusted)
	}
	if _, where, _ := OpenCloud(h.store, j.record); where != `cloud "localhost", region "localhost", with no credential, at `+f.Socket {
		t.Errorf("its record leads to %s", where)
	}
}

func TestAnLXDCredentialIsCompletedFromATokenOrFiles(t *testing.T) {
	f := lxdtest.New(t)
	far := cloud.Cloud{Name: "far", Type: cloud.LXD, Endpoint: f.URL}
	byToken := cloud.Credential{Name: "me", AuthType: "interactive", Attributes: map[string]string{cloud.TrustToken: f.Token("me")}}
	wantError(t, byToken.Check(cloud.LXD), "reeve add-credential")
	want, err := CompleteCredential(t.Context(), far, byToken)
	check(t, err)
	check(t, want.Check(cloud.LXD))

	byPath := cloud.Credential{Name: "me", AuthType: cloud.Certificate, Attributes: map[string]string{}}
	for key, text := range want.Attributes {
		byPath.Attributes[key] = filepath.Join(t.TempDir(), key)
		check(t, os.WriteFile(byPath.Attributes[key], []byte(text), 0o600))
	}
	got, err := CompleteCredential(t.Context(), far, byPath)
	if check(t, err); !got.Same(want) {
		t.Error("the files give another credential")
	}

	byPath.Attributes[cloud.TrustToken] = f.Token("me")
	_, err = CompleteCredential(t.Context(), far, byPath)
	wantError(t, err, "either the token or the certificates")
}
