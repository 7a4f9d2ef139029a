package clouds

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
	"github.com/reeve-project/reeve/test/harness"
)

type object = openstacktest.Object

// ample is a quota that no test reaches.
const ample = 1000

const labPatience, labPoll = 5 * time.Minute, time.Second / 2

// project is a test's own, on the fake or on the lab, with what only the cloud's
// operator can do to it.
type project struct {
	openstacktest.Account
	// real means that all takes seconds, not milliseconds.
	real bool
	// buildTime is a timeout within which a start has asked for its server.
	buildTime    string
	setPassword  func(string)
	remove       func()
	freezeBuilds func(bool)
	// another returns an account for a project that the controller is not in.
	another func() openstacktest.Account
}

// openStackSite has a controller that reaches its project through a proxy.
type openStackSite struct {
	site
	project project
	proxy   *openstacktest.Proxy
	// api goes round the proxy.
	api *openstacktest.Client
}

func onOpenStack(t *testing.T) openStackSite {
	p := newProject(t)
	proxy := openstacktest.NewProxy(t, p.Account)
	s := newSite(t, proxy.Site, proxy.Credential, modelconfig.Config{"base-images": jammy.String() + "=no-boot"})
	if p.real {
		s.Patience, s.Poll = labPatience, labPoll
	}
	return openStackSite{s, p, proxy, p.Client(t)}
}

// scenario runs a subtest in a model of its own, and sees all that was made go with it.
func (s openStackSite) scenario(name string, test func(t *testing.T, s openStackSite)) {
	s.T.Run(name, func(t *testing.T) {
		s.site, s.api = s.in(t), s.project.Client(t)
		defer s.proxy.SetPlan(nil)
		before := s.api.Inventory()
		test(t, s)
		s.Run("destroy-model", s.model(), "--no-prompt")
		harness.Equal(t, "the inventory once the model has gone", s.api.Inventory(), before)
	})
}

// servers lists the ids of all but the controller's.
func (s openStackSite) servers() (ids []string) {
	for _, server := range s.api.List("compute/servers") {
		if id := server.Text("id"); id != s.home.ID {
			ids = append(ids, id)
		}
	}
	return slices.Sorted(slices.Values(ids))
}

func (s openStackSite) awaitServers(ids ...string) {
	s.T.Helper()
	slices.Sort(ids)
	s.Eventually("the only servers are "+strings.Join(ids, " "), func() bool { return slices.Equal(s.servers(), ids) })
}

// act does something to a server, such as "lock".
func (s openStackSite) act(server, action string) {
	s.api.Do(http.MethodPost, "compute/servers/"+server+"/action", object{action: nil})
}

// restartCloudWorkers makes every model survey the cloud and repair its firewall
// now, as each does once a minute.
func (s openStackSite) restartCloudWorkers() {
	s.T.Helper()
	s.Run(s.updateCredential(s.credential)...)
}

// tokensEnded is a plan for a cloud whose caches have forgotten the old tokens,
// which takes a real one some minutes. Keystone still speaks for itself.
func tokensEnded(call string) openstacktest.Fault {
	if call == "POST /auth/tokens" {
		return openstacktest.Fault{}
	}
	return openstacktest.Unauthorized(call)
}

func (p project) loginWith(t *testing.T, password string) *openstacktest.Client {
	p.Credential = harness.With(p.Credential, "password", password)
	return p.Client(t)
}
