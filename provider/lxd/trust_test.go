package lxd

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd/lxdtest"
)

// list calls the server over HTTPS.
func (w *world) list(endpoint string, credential cloud.Credential) error {
	api, err := Remote(endpoint, credential)
	w.must(err)
	_, err = New(api).Instances(w.ctx, w.controller)
	return err
}

func TestAControllerIsTrustedUntilItIsRevoked(t *testing.T) {
	w := newWorld(t)
	endpoint, neighbour := w.listen(), uuid.NewString()
	credential, err := w.Admit(w.ctx, w.controller, io.Discard)
	w.must(err)
	other, err := w.Admit(w.ctx, neighbour, io.Discard)
	w.must(err)
	w.must(w.list(endpoint, credential))

	for range 2 {
		w.must(w.Revoke(w.ctx, neighbour))
	}
	w.wantFailure(w.list(endpoint, other), provider.ErrCredential, "lxc config trust add")
	w.must(w.list(endpoint, credential))

	credential.Attributes[cloud.ServerCert] = credential.Attributes[cloud.ClientCert]
	w.wantFailure(w.list(endpoint, credential), provider.ErrCredential, "does not have the credential's server-cert")
}

func TestATokenIsSpentOnceAndOnlyOnItsOwnServer(t *testing.T) {
	w := newWorld(t)
	endpoint, token := w.listen(), w.token()
	_, err := Redeem(w.ctx, endpoint, "me", token[:20])
	w.wantFailure(err, "", "not one of LXD's")
	_, err = Redeem(w.ctx, lxdtest.New(t).URL, "me", token)
	w.wantFailure(err, "", "not the one that issued")

	credential, err := Redeem(w.ctx, endpoint, "me", token+"\n")
	w.must(err)
	w.must(w.list(endpoint, credential))
	_, err = Redeem(w.ctx, endpoint, "me", token)
	w.wantFailure(err, "", "works only once")
}

func TestTheHostListensWhereItsContainersCanReachIt(t *testing.T) {
	w := newWorld(t)
	bridge, err := w.bridgeAddress(w.ctx)
	w.must(err)
	for _, tc := range []struct{ listening, port, news string }{
		{"", "8443", "LXD now listens on " + bridge + ":8443"},
		{":9443", "9443", ""},
		{"[::]", "8443", ""},
		{"0.0.0.0:9444", "9444", ""},
		{bridge, "8443", ""},
		{"127.0.0.1:8443", "", ""},
	} {
		w.must(w.api.Do(w.ctx, http.MethodPatch, "/1.0", object{"config": object{addressKey: tc.listening}}, nil))
		var news strings.Builder
		endpoint, err := w.Prepare(w.ctx, &news)
		if tc.port == "" {
			w.wantFailure(err, provider.ErrPermanent, "containers cannot reach")
			continue
		}
		w.must(err)
		w.same("the endpoint for "+tc.listening, endpoint, "https://"+bridge+":"+tc.port)
		said, _, _ := strings.Cut(news.String(), ",")
		w.same("the news", said, tc.news)
	}
}

func TestAProfileWithoutDevicesIsCompletedOnce(t *testing.T) {
	w := newWorld(t)
	was, err := w.api.defaultProfile(w.ctx)
	w.must(err)
	w.must(w.api.Do(w.ctx, http.MethodPut, defaultProfilePath, profile{}, nil))
	_, err = w.Start(w.ctx, w.spec(""))
	w.wantFailure(err, provider.ErrPermanent, "lxd init --auto")
	for _, changes := range []int{3, 0} {
		var news strings.Builder
		_, err := w.Prepare(w.ctx, &news)
		w.must(err)
		w.same("the changes in "+news.String(), strings.Count(news.String(), "\n"), changes)
	}
	now, err := w.api.defaultProfile(w.ctx)
	w.must(err)
	w.same("the devices", now.Devices, was.Devices)
}

func TestAVariableRulesOutTheUsualSockets(t *testing.T) {
	w := &world{T: t}
	for variable, want := range map[string]string{"LXD_DIR": "/x/unix.socket", "LXD_SOCKET": "/x", "INCUS_DIR": "/x/unix.socket", "INCUS_SOCKET": "/x"} {
		w.same(variable, sockets(func(name string) string { return map[string]string{variable: "/x"}[name] }), []string{want})
	}
	usual := sockets(func(string) string { return "" })
	w.same("the first and last", []string{filepath.Dir(usual[0]), filepath.Dir(usual[len(usual)-1])}, []string{"/var/snap/lxd/common/lxd", "/var/lib/incus"})
}
