package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
)

func labCloud(endpoint, region string) string {
	return "clouds: {lab: {type: maas, endpoint: '" + endpoint + "', regions: {" + region + ": {}, other: {}}}}"
}

func labKey(name, secret string) string {
	return "credentials: {lab: {" + name + ": {auth-type: oauth1, maas-oauth: 'a:b:" + secret + "'}}}"
}

// addLab gives the client the cloud "lab", and the credential "me" for it.
func addLab(t *testing.T) {
	t.Helper()
	ends(t, labCloud("http://old.invalid", "main"), "add-cloud -f -", 0, "reeve add-credential lab")
	ends(t, labKey("me", "old"), "add-credential lab --file - --client", 0, "`reeve bootstrap lab`")
}

// newLabServer plays a controller that was bootstrapped with those, and also
// holds the credential "spare".
func newLabServer(t *testing.T) *server {
	t.Helper()
	s := newServer(t)
	addLab(t)
	check(t, s.store.Update(clientstore.Controller{Name: "demo", UUID: "demo"}, func(c *clientstore.Controller) {
		c.Cloud, c.CloudType, c.Region, c.Credential = "lab", "maas", "main", "me"
	}))
	held := func(name string) params.Result[params.CredentialInfo] {
		key := params.Credential{AuthType: "oauth1", Attributes: map[string]string{"maas-oauth": "a:b:old"}}
		return params.Result[params.CredentialInfo]{Result: &params.CredentialInfo{Content: params.CredentialContent{Name: name, Cloud: "lab", Credential: key}}}
	}
	reply(s, params.CredentialContents, resultsOf(held("me"), held("spare")))
	reply(s, params.UpdateCredentials, resultsOf(params.UpdatedCredential{Models: []params.NamedModel{{Name: "web"}}}))
	reply(s, params.RevokeCredentials, params.ErrorResults{})
	reply(s, params.UpdateCloud, params.ErrorResults{})
	reply(s, params.ListClouds, params.Clouds{Clouds: map[string]params.Cloud{"cloud-lab": {Type: "maas", Endpoint: "http://far.invalid"}}})
	return s
}

func keyOf(t *testing.T, store *clientstore.Store, name string) string {
	t.Helper()
	credential, err := store.Credential("lab", name)
	check(t, err)
	return credential.Attributes["maas-oauth"]
}

func sentKey(name, secret, force string) string {
	return `{"credentials":[{"tag":"cloudcred-lab_admin_` + name + `","credential":{"auth-type":"oauth1","attrs":{"maas-oauth":"a:b:` + secret + `"}}}],"force":` + force + `}`
}

func TestTheClientsCloudsAndCredentials(t *testing.T) {
	store := sandbox(t, nil)
	addLab(t)
	ends(t, labCloud("http://old.invalid", "main"), "add-cloud lab -", 0, "already", "reeve bootstrap lab")
	ends(t, labCloud("http://new.invalid", "main"), "add-cloud lab -", 1, "reeve update-cloud lab")
	ends(t, labCloud("http://new.invalid", "main"), "add-cloud os -", 1, "it has lab")
	ends(t, labKey("me", "old"), "add-credential lab -f -", 0, "Nothing is new")
	ends(t, labKey("me", "new"), "add-credential lab -f -", 1, "reeve update-credential")
	ends(t, labKey("you", "new"), "add-credential lab -f - --region nowhere", 1, "use main or other")
	ends(t, labKey("you", "new"), "update-credential -f -", 1, "reeve add-credential")
	ends(t, labKey("you", "new"), "add-credential lab -f -", 0, "reeve bootstrap lab --credential you")
	same(t, "a:b:old", keyOf(t, store, "me"))

	succeeds(t, "set-default-region lab OTHER")
	succeeds(t, "default-credential lab you")
	same(t, "other\nyou\n", succeeds(t, "default-region lab")+succeeds(t, "default-credential lab"))
	fails(t, "default-credential lab them", 1, "not found")
	fails(t, "default-region lab main --reset", 2, "either")
	succeeds(t, "remove-credential lab you")
	same(t, "a:b:old", keyOf(t, store, ""))

	const regions = `{"main":{"endpoint":"http://old.invalid"},"other":{"endpoint":"http://old.invalid"}}`
	for line, want := range map[string]string{
		"list-regions lab": `{"client-cloud-regions":` + regions + `}`,
		"show-cloud lab": `[{"name":"lab","summary":"Client cloud \"lab\"","defined":"local","type":"maas","auth-types":["oauth1"],` +
			`"endpoint":"http://old.invalid","default-region":"other","credential-count":1,"regions":` + regions + `}]`,
		"credentials":                    `{"client-credentials":{"lab":{"default-region":"other","cloud-credentials":{"me":{"auth-type":"oauth1"}}}}}`,
		"credentials lab --show-secrets": `{"client-credentials":{"lab":{"default-region":"other","cloud-credentials":{"me":{"auth-type":"oauth1","details":{"maas-oauth":"a:b:old"}}}}}}`,
		"credentials local":              `{}`,
	} {
		same(t, want+"\n", succeeds(t, line+" --format json"))
	}
	same(t, "lab 2 other maas 1 local", strings.Join(strings.Fields(strings.Split(succeeds(t, "clouds"), "\n")[3]), " "))

	ends(t, "", "remove-cloud lab", 0, "reeve remove-credential lab me")
	for _, line := range []string{"show-cloud lab", "remove-cloud lab", "credentials os", "update-cloud lab -f -"} {
		fails(t, line, 1, "not found")
	}
	succeeds(t, "remove-credential lab me")
	fails(t, "remove-cloud local", 1, "built in")
	fails(t, "add-credential local -f -", 1, "takes no credential")
	fails(t, "add-cloud lab", 2, "--file")
	fails(t, "add-cloud lab gone.yaml", 1, "cannot read gone.yaml: no such file")
}

func TestAnUpdatedCredentialGoesToTheControllerThatHasIt(t *testing.T) {
	s := newLabServer(t)
	update := params.UpdateCredentials.Name
	ends(t, labKey("me", "new"), "update-credential lab me --file -", 0, `on controller "demo"`, "on this client")
	same(t, []string{sentKey("me", "new", "false"), "a:b:new"}, []string{s.sent(update), keyOf(t, s.store, "me")})

	ends(t, labKey("me", "mine"), "update-credential lab -f - --client", 0, "reeve update-credential lab me -c demo")
	same(t, "", s.sent(update))
	succeeds(t, "update-credential lab me -c demo --force")
	same(t, sentKey("me", "mine", "true"), s.sent(update))
	ends(t, labKey("me", "theirs"), "update-credential -f - -c demo", 0)
	same(t, []string{sentKey("me", "theirs", "false"), "a:b:mine"}, []string{s.sent(update), keyOf(t, s.store, "me")})

	ends(t, labKey("you", "old"), "add-credential lab -f -", 0)
	ends(t, labKey("you", "new"), "update-credential lab you -f -", 0)
	same(t, []string{"", "a:b:new"}, []string{s.sent(update), keyOf(t, s.store, "you")})
	fails(t, "update-credential lab you", 1, "use --controller")

	// The remedy in a model's status works on a client that has neither.
	succeeds(t, "remove-cloud lab --force")
	ends(t, labKey("spare", "new"), "update-credential lab spare --file -", 0)
	same(t, sentKey("spare", "new", "false"), s.sent(update))
}

func TestWhatTheControllerRefusesDoesNotReachTheClient(t *testing.T) {
	s := newLabServer(t)
	refusal := params.NewError(errors.NotValid)
	reply(s, params.UpdateCredentials, resultsOf(params.UpdatedCredential{Error: refusal}))
	reply(s, params.UpdateCloud, params.ErrorResults{Results: []params.ErrorResult{{Error: refusal}}})
	const state = "credentials --show-secrets --format json"
	before := succeeds(t, state) + succeeds(t, "show-cloud lab")
	ends(t, labKey("me", "bad"), "update-credential lab me -f -", 1, "copy is unchanged")
	ends(t, labKey("you", "bad"), "add-credential lab -f - --client -c demo", 1, "copy is unchanged")
	ends(t, labCloud("http://bad.invalid", "main"), "update-cloud lab -f -", 1, "copy is unchanged")
	same(t, before, succeeds(t, state)+succeeds(t, "show-cloud lab"))
}

func TestAControllerHasOneCloud(t *testing.T) {
	s := newLabServer(t)
	ends(t, labCloud("http://new.invalid", "main"), "update-cloud lab -f -", 0, `on controller "demo"`, "on this client")
	same(t, `{"clouds":[{"name":"lab","cloud":{"type":"maas","auth-types":["oauth1"],"endpoint":"http://new.invalid",`+
		`"regions":[{"name":"main","endpoint":"http://new.invalid"},{"name":"other","endpoint":"http://new.invalid"}]}}]}`, s.sent(params.UpdateCloud.Name))
	both := succeeds(t, "show-cloud lab --client -c demo --format yaml")
	if theirs, ours, _ := strings.Cut(both, "---\n"); !strings.Contains(theirs, "far.invalid") || !strings.Contains(ours, "new.invalid") {
		t.Errorf("got %s", both)
	}
	same(t, `{"controller-credentials":{"lab":{"cloud-credentials":{"me":{"auth-type":"oauth1"},"spare":{"auth-type":"oauth1"}}}}}`+"\n",
		succeeds(t, "credentials -c demo --format json"))
	ends(t, labKey("spare", "new"), "add-credential lab -f - -c demo", 1, "reeve update-credential")
	ends(t, labKey("me", "new"), "add-credential lab -f - -c demo --client", 1, "is on this client")
	same(t, "", s.sent(params.UpdateCredentials.Name))
	succeeds(t, "remove-credential lab spare -c demo --force")
	same(t, `{"credentials":[{"tag":"cloudcred-lab_admin_spare","force":true}]}`, s.sent(params.RevokeCredentials.Name))
	for _, line := range []string{"add-credential os -f -", "remove-credential os me"} {
		fails(t, line+" -c demo", 1, "not supported")
	}
}

func TestTheClientKeepsWhatKillControllerNeeds(t *testing.T) {
	s := newLabServer(t)
	fails(t, "remove-cloud lab", 1, "use --force")
	fails(t, "remove-credential lab me", 1, "use --force")
	ends(t, labCloud("http://old.invalid", "renamed"), "update-cloud lab -f - --client", 1, "use --force")
	same(t, "a:b:old", keyOf(t, s.store, "me"))
	succeeds(t, "default-region lab main")
	succeeds(t, "remove-credential lab me --force")
	succeeds(t, "remove-cloud lab --force")
}

func TestAddModelSendsItsPlaceItsCredentialAndTheClientsKey(t *testing.T) {
	s := newLabServer(t)
	reply(s, params.CreateModel, params.ModelInfo{ModelDetails: params.ModelDetails{Name: "m", OwnerTag: "user-admin"}})
	ends(t, labKey("you", "new"), "add-credential lab -f -", 0)
	for args, want := range map[string][2]string{
		"":                        {``, ""},
		"main":                    {`,"cloud-tag":"cloud-lab","region":"main"`, ""},
		"os/far --credential you": {`,"cloud-tag":"cloud-os","region":"far"`, ""},
		"lab --credential spare":  {`,"cloud-tag":"cloud-lab","credential":"cloudcred-lab_admin_spare"`, ""},
		"--credential you":        {`,"credential":"cloudcred-lab_admin_you"`, sentKey("you", "new", "false")},
	} {
		succeeds(t, "add-model m "+args)
		same(t, `{"name":"m","owner-tag":"user-admin"`+want[0]+`}`, s.sent(params.CreateModel.Name))
		same(t, want[1], s.sent(params.UpdateCredentials.Name))
	}
	fails(t, "add-model m --credential them", 1, "not found")

	own, err := s.store.SSHKey()
	check(t, err)
	const theirs = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA you"
	for _, given := range []string{theirs + "\n", theirs + "\n" + own.Public} {
		ends(t, given, "add-model m --config authorized-keys=@-", 0)
		same(t, `{"name":"m","owner-tag":"user-admin","config":{"authorized-keys":"`+theirs+`\n`+own.Public+`"}}`, s.sent(params.CreateModel.Name))
	}
}

func TestAnOpenrcFileIsEnoughToBootstrap(t *testing.T) {
	store := sandbox(t, nil)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	autoload := func(variables, flags string, wantCode int, wantTexts ...string) {
		t.Helper()
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		ends(t, "", "autoload-credentials "+flags, wantCode, wantTexts...)
	}
	password := func() string {
		credential, err := store.Credential("openstack", "me")
		check(t, err)
		return credential.Attributes["password"]
	}
	autoload("OS_AUTH_URL=https://k.invalid/v3 OS_USERNAME=me OS_PASSWORD=0755 OS_PROJECT_NAME=a OS_REGION_NAME=One", "", 0,
		`Added cloud "openstack"`, `Added credential "me"`, "`reeve bootstrap openstack`")
	autoload("", "openstack --client", 0, "there already")
	autoload("OS_PASSWORD=no", "", 1, "--replace")
	same(t, "0755", password())
	autoload("", "--replace", 0, "Replaced")
	same(t, "no", password())
	autoload("OS_PROJECT_NAME=b OS_REGION_NAME=Two", "", 0, `Added region "Two"`, "`reeve bootstrap openstack/Two --credential me-b`")
}
