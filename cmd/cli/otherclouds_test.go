package cli

import (
	"testing"

	"github.com/reeve-project/reeve/internal/params"
)

func TestAControllerIsGivenAnotherCloudsDefinition(t *testing.T) {
	s := newServer(t)
	reply(s, params.AddCloud, params.None{})
	reply(s, params.RemoveClouds, params.ErrorResults{Results: []params.ErrorResult{{}}})
	ends(t, labCloud("http://lab.invalid", "main"), "add-cloud lab -f - -c demo", 0, "only keeps the definition")
	same(t, `{"name":"lab","cloud":{"type":"maas","auth-types":["oauth1"],"endpoint":"http://lab.invalid","regions":[{"name":"main","endpoint":"http://lab.invalid"},`+
		`{"name":"other","endpoint":"http://lab.invalid"}]}}`,
		s.sent(params.AddCloud.Name))
	fails(t, "show-cloud lab --client", 1, "not found")
	succeeds(t, "remove-cloud lab -c demo")
	same(t, `{"entities":[{"tag":"cloud-lab"}]}`, s.sent(params.RemoveClouds.Name))
}

func TestAPublicCloudsCredentialIsKeptWithAWarning(t *testing.T) {
	store := sandbox(t, nil)
	const entry = ": {me: {auth-type: access-key, access-key: id, secret-key: hunter2}}}"
	ends(t, "credentials: {aws"+entry, "add-credential aws --client -f -", 0, "not supported")
	ends(t, "credentials: {awz"+entry, "add-credential awz --client -f -", 1, "not found")
	all, err := store.Credentials()
	check(t, err)
	same(t, "hunter2", all["aws"].Entries["me"]["secret-key"])
}
