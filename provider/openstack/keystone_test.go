package openstack

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
)

const (
	logIn     = "POST /auth/tokens"
	listZones = "GET /os-availability-zone"
)

func (w *world) listZones() {
	w.Helper()
	_, err := w.cloud.Zones(w.ctx)
	w.must(err)
}

func TestApplicationCredential(t *testing.T) {
	w := newWorld(t)
	collection := "identity/users/" + w.hand.User + "/application_credentials"
	id := w.hand.Create(collection, object{"name": w.model.Model, "secret": "app-s3cret"})
	account := w.proxy.Account
	account.Credential = cloud.Credential{Name: "app", AuthType: cloud.ApplicationCredential, Attributes: map[string]string{
		"application-credential-id": id, "application-credential-secret": "app-s3cret", "tenant-name": "reeve",
	}}
	w.cloud = w.open(account)
	w.must(w.cloud.Destroy(w.ctx, w.start().ID))

	_, err := w.open(with(account, "application-credential-secret", "wrong-s3cret")).Zones(w.ctx)
	w.refused(err, provider.ErrCredential, `"app"`)
	w.hand.Do(http.MethodDelete, collection+"/"+id, nil)
	_, err = w.open(account).Zones(w.ctx)
	w.refused(err, provider.ErrCredential, `"app"`)
}

func TestOtherSpellingsOfAnAccount(t *testing.T) {
	w := newWorld(t)
	bare := with(with(w.Account, "user-domain-name", ""), "project-domain-name", "")
	bare.Site.Endpoint, bare.Site.Region = strings.TrimSuffix(bare.Site.Endpoint, "v3"), cloud.DefaultRegion
	for _, account := range []openstacktest.Account{bare, with(bare, "domain-name", "Default"), with(with(bare, "tenant-name", "stale"), "tenant-id", w.hand.Project)} {
		w.cloud = w.open(account)
		w.listZones()
	}
}

func TestReauthentication(t *testing.T) {
	w := newWorld(t)
	api, err := w.cloud.keystone.session(w.ctx)
	w.must(err)
	w.hand.Revoke(api.token)
	w.equal("calls with a revoked token", w.callsOf(w.listZones), []string{listZones, logIn, listZones})
	w.equal("calls after that", w.callsOf(w.listZones), []string{listZones})

	// A body is sent again too.
	w.proxy.SetPlan(openstacktest.Once("POST /servers", openstacktest.Unauthorized("")))
	got := w.start()

	for _, plan := range []openstacktest.Plan{openstacktest.Unauthorized, openstacktest.Always("GET /servers/ID", openstacktest.Unauthorized(""))} {
		w.proxy.SetPlan(plan)
		calls := w.callsOf(func() { w.refused(w.cloud.Destroy(w.ctx, got.ID), provider.ErrCredential, "reeve update-credential") })
		w.equal("logins", only(calls, func(call string) bool { return call == logIn }), []string{logIn})
	}
	w.proxy.SetPlan(nil)
	w.must(w.cloud.Destroy(w.ctx, got.ID))
}

func TestATokenIsRenewedHalfwayThroughItsLife(t *testing.T) {
	w, _ := newFakeWorld(t)
	asked := time.Now()
	api, err := w.cloud.keystone.session(w.ctx)
	w.must(err)
	if halfway := api.renewAt.Add(-30 * time.Minute); halfway.Before(asked) || halfway.After(time.Now()) {
		t.Errorf("a token for an hour from %v is renewed at %v", asked, api.renewAt)
	}
	api.renewAt = asked
	w.equal("calls", w.callsOf(w.listZones), []string{logIn, listZones})
}

func TestADeletedProjectIsNoEmptyListing(t *testing.T) {
	w := newWorld(t)
	account, deleteProject := w.doomedProject()
	c := w.open(account)
	_, err := c.Instances(w.ctx, w.model.Controller)
	w.must(err)
	_, err = c.Zones(w.ctx) // Nova now remembers the token.
	w.must(err)
	deleteProject()
	_, err = c.Instances(w.ctx, w.model.Controller)
	w.refused(err, provider.ErrCredential, "project exist")
}

func TestANewProjectOfTheOldNameIsRefused(t *testing.T) {
	w, _ := newFakeWorld(t)
	api, err := w.cloud.keystone.session(w.ctx)
	w.must(err)
	api.project = "the-old-one"
	_, err = w.cloud.Instances(w.ctx, w.model.Controller)
	w.refused(err, provider.ErrCredential, "and not the-old-one")
}

func TestPrivateCA(t *testing.T) {
	fake := openstacktest.NewTLSFake(t)
	w := newWorldOn(t, fakeBackend(fake))
	account := fake.Account
	w.cloud = w.open(account)
	w.start()

	account.Site.CACertificates = nil
	_, err := w.open(account).Zones(w.ctx)
	w.refused(err, transient, "is not trusted", "ca-certificates")

	account.Site.SkipTLSVerify = true
	w.cloud = w.open(account)
	w.listZones()
}

func TestALinkToAnotherHostIsFollowedAtTheCatalogs(t *testing.T) {
	w, _ := newFakeWorld(t)
	other := openstacktest.NewFake(t)
	api, err := w.cloud.keystone.session(w.ctx)
	w.must(err)
	path := strings.TrimPrefix(api.nova.ServiceURL("servers", "detail"), "http://"+w.cloud.keystone.endpoint.Host)
	link := strings.TrimSuffix(other.Site.Endpoint, "/identity/v3") + path
	w.proxy.SetPlan(openstacktest.Once("GET /servers/detail", openstacktest.Fault{Kind: openstacktest.Fail, Status: http.StatusOK,
		Body: fmt.Sprintf(`{"servers": [{"id": "another's"}], "servers_links": [{"rel": "next", "href": %q}]}`, link)}))
	listed, err := w.cloud.Instances(w.ctx, w.model.Controller)
	w.must(err)
	w.equal("servers", len(listed), 0)
	w.none("calls to the other host", other.Calls())
}

func TestNewRefuses(t *testing.T) {
	w, fake := newFakeWorld(t)
	endpoint := func(url string) openstacktest.Account {
		account := fake.Account
		account.Site.Endpoint = url
		return account
	}
	accessKey := fake.Account
	accessKey.Credential.AuthType = "access-key"
	made := len(fake.Calls())
	for says, account := range map[string]openstacktest.Account{
		"ends in /v3":          endpoint(strings.Replace(fake.Site.Endpoint, "/v3", "/v2.0/", 1)),
		"is not a URL":         endpoint("keystone:5000"),
		"set its version to 3": with(fake.Account, "version", "2"),
		"has no password":      with(fake.Account, "password", ""),
		`"access-key"`:         accessKey,
	} {
		_, err := New(account.Site, account.Credential)
		w.refused(err, transient, says)
		if !errors.Is(err, errors.NotSupported) && !errors.Is(err, errors.NotValid) {
			t.Errorf("%v is of no kind", err)
		}
	}
	w.open(fake.Account)
	w.none("calls", fake.Calls()[made:])
}
