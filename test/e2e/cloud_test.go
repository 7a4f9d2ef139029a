package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider/local"
)

// cloud is the site's, as anyone with its credential could use it.
func (s *site) cloud() *local.Cloud {
	return local.New(s.path("client"), filepath.Join(s.home, "reeve"))
}

// plant makes an instance behind the controller's back.
func (s *site) plant(tags harvest.Tags) string {
	s.t.Helper()
	instance, err := s.cloud().Create(tags)
	s.check(err)
	return instance.ID
}

func (s *site) tags(id string) harvest.Tags {
	s.t.Helper()
	instance, err := s.cloud().Instance(s.t.Context(), id)
	s.check(err)
	return instance.Tags
}

func (s *site) exists(id string) bool { return slices.Contains(s.instances(), id) }

func (s *site) instanceOf(model, machine string) string {
	s.t.Helper()
	return s.status("-m", model).Machines[machine].InstanceID
}

// addModel adds a model with a harvest mode, and switches to it.
func (s *site) addModel(name string, mode harvest.Mode) {
	s.t.Helper()
	s.run("add-model", name, "--config", "provisioner-harvest-mode="+string(mode))
}

// resources gives the state of each that cloud-resources lists, by id.
func (s *site) resources(args ...string) map[string]string {
	s.t.Helper()
	var listed []struct{ ID, State string }
	s.decode(&listed, append([]string{"cloud-resources"}, args...)...)
	states := map[string]string{}
	for _, r := range listed {
		states[r.ID] = r.State
	}
	return states
}

// connect is for what no command does. The caller closes the client.
func (s *site) connect() *api.Client {
	s.t.Helper()
	var files struct {
		Controllers map[string]struct {
			Addresses []string `yaml:"api-endpoints"`
			CACert    string   `yaml:"ca-cert"`
			Password  string
		}
	}
	s.check(yaml.Unmarshal([]byte(s.read(s.path("client", "accounts.yaml"))), &files))
	password := files.Controllers["c"].Password
	s.check(yaml.Unmarshal([]byte(s.read(s.path("client", "controllers.yaml"))), &files))
	c := files.Controllers["c"]
	return api.NewClient(api.Info{Addresses: c.Addresses, CACert: c.CACert, Tag: "user-admin", Password: password})
}

// ledger has what no command shows: the tokens of abandoned starts.
func (s *site) ledger() params.Ledger {
	s.t.Helper()
	conn := s.connect()
	defer conn.Close()
	ledger, err := rpc.Call(s.t.Context(), conn, params.GetLedger, params.None{})
	s.check(err)
	return ledger
}

// breakCloud fails every start, with an error that may pass, until it is mended.
func (s *site) breakCloud() (mend func()) {
	staging := s.path("client", "local.tmp")
	s.check(os.RemoveAll(staging))
	s.check(os.WriteFile(staging, nil, 0o600))
	return func() { s.check(os.Remove(staging)) }
}

// breakMarks fails every attempt to mark an instance, until it is mended.
func (s *site) breakMarks(id string) (mend func()) {
	draft := filepath.Join(s.instanceDir(id), "instance.json.new-stuck")
	s.check(os.MkdirAll(filepath.Join(draft, "full"), 0o700))
	return func() { s.check(os.RemoveAll(draft)) }
}

func (s *site) processesOf(instanceDir string) []string {
	return slices.DeleteFunc(s.processes(), func(p string) bool { return !strings.Contains(p, instanceDir) })
}

// powerOff ends all of an instance's processes, and leaves it in the cloud.
func (s *site) powerOff(instanceDir string) {
	s.t.Helper()
	s.signal(s.pid(instanceDir, "init"), syscall.SIGKILL)
	s.eventually("the instance is off", func() bool { return !s.cloud().Running(filepath.Base(instanceDir)) })
}

// runsOnWithoutAgent checks that a machine's instance has been let go.
func (s *site) runsOnWithoutAgent(id string) {
	s.t.Helper()
	dir := s.instanceDir(id)
	s.eventually("the agent of "+id+" has uninstalled itself", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "agent*"))
		return len(files) == 0 && s.pid(dir, "daemon") == 0
	})
	equal(s.t, id+" runs, and is marked kept", []bool{s.cloud().Running(id), s.tags(id).Kept}, []bool{true, true})
}
