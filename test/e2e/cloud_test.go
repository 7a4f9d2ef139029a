package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/test/harness"
)

// cloud is the site's, as anyone with its credential could use it.
func (s *site) cloud() *local.Cloud {
	return local.New(s.Path("client"), filepath.Join(s.home, "reeve"))
}

// plant makes an instance behind the controller's back.
func (s *site) plant(tags harvest.Tags) string {
	s.T.Helper()
	instance, err := s.cloud().Create(tags)
	s.Check(err)
	return instance.ID
}

func (s *site) tags(id string) harvest.Tags {
	s.T.Helper()
	instance, err := s.cloud().Instance(s.T.Context(), id)
	s.Check(err)
	return instance.Tags
}

func (s *site) exists(id string) bool { return slices.Contains(s.instances(), id) }

func (s *site) instanceOf(model, machine string) string {
	s.T.Helper()
	return s.Status("-m", model).Machines[machine].InstanceID
}

// addModel adds a model with a harvest mode, and switches to it.
func (s *site) addModel(name string, mode harvest.Mode) {
	s.T.Helper()
	s.Run("add-model", name, "--config", "provisioner-harvest-mode="+string(mode))
}

// connect is for what no command does. The caller closes the client.
func (s *site) connect() *api.Client { return api.NewClient(s.Controller().APIInfo("")) }

// ledger has what no command shows: the tokens of abandoned starts.
func (s *site) ledger() params.Ledger {
	s.T.Helper()
	conn := s.connect()
	defer conn.Close()
	ledger, err := rpc.Call(s.T.Context(), conn, params.GetLedger, params.None{})
	s.Check(err)
	return ledger
}

// breakCloud fails every start, with an error that may pass, until it is mended.
func (s *site) breakCloud() (mend func()) {
	staging := s.Path("client", "local.tmp")
	s.Check(os.RemoveAll(staging))
	s.Check(os.WriteFile(staging, nil, 0o600))
	return func() { s.Check(os.Remove(staging)) }
}

// breakMarks fails every attempt to mark an instance, until it is mended.
func (s *site) breakMarks(id string) (mend func()) {
	draft := filepath.Join(s.instanceDir(id), "instance.json.new-stuck")
	s.Check(os.MkdirAll(filepath.Join(draft, "full"), 0o700))
	return func() { s.Check(os.RemoveAll(draft)) }
}

func (s *site) processesOf(instanceDir string) []string {
	return slices.DeleteFunc(s.Processes(), func(p string) bool { return !strings.Contains(p, instanceDir) })
}

// powerOff ends all of an instance's processes, and leaves it in the cloud.
func (s *site) powerOff(instanceDir string) {
	s.T.Helper()
	s.signal(s.pid(instanceDir, "init"), syscall.SIGKILL)
	s.Eventually("the instance is off", func() bool { return !s.cloud().Running(filepath.Base(instanceDir)) })
}

// runsOnWithoutAgent checks that a machine's instance has been let go.
func (s *site) runsOnWithoutAgent(id string) {
	s.T.Helper()
	dir := s.instanceDir(id)
	s.Eventually("the agent of "+id+" has uninstalled itself", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "agent*"))
		return len(files) == 0 && s.pid(dir, "daemon") == 0
	})
	harness.Equal(s.T, id+" runs, and is marked kept", []bool{s.cloud().Running(id), s.tags(id).Kept}, []bool{true, true})
}
