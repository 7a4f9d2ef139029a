// Package clouds tests a real controller and its command line on remote clouds:
// the MAAS simulator, and a fake OpenStack or, with the tag "lab", the real one.
// The controller runs on this host in place of its instance, and machines have
// no agents; test/lab has both.
package clouds

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/registry"
	"github.com/reeve-project/reeve/test/harness"
)

var shipped string

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "6")
	harness.Main(func(binary string) error {
		shipped = binary
		m.Run()
		return nil
	})
}

var jammy = charm.Base{Name: "ubuntu", Channel: "22.04"}

// site is a client with a controller "c".
type site struct {
	*harness.Client
	where      cloud.Site
	credential cloud.Credential
	// cloud is as anyone with the credential could use it.
	cloud provider.Provider
	// home is the controller's instance.
	home provider.Instance
	// powerOff ends the controller and its database.
	powerOff func()
}

// newSite does what bootstrap does, but for SSH. Every model begins with settings.
func newSite(t *testing.T, where cloud.Site, credential cloud.Credential, settings modelconfig.Config) site {
	s := site{Client: harness.New(t, shipped), where: where, credential: credential}
	s.AddCloud(where, credential)
	id, model, password := uuid.NewString(), uuid.NewString(), secret.New()
	ca, err := pki.NewCA(id)
	s.Check(err)
	s.cloud, err = registry.Open(where, credential)
	s.Check(err)
	s.home, err = s.cloud.Start(t.Context(), provider.Spec{Base: jammy, Settings: settings, Tags: provider.Tags{
		Controller: id, Model: model, ModelName: "admin/controller", Machine: "0", Token: secret.New(), IsController: true,
		Marks: harvest.Marks{Mode: harvest.ModeDestroyed},
	}})
	s.Check(err)

	conf := daemonconf.Controller{
		UUID: id, Address: "127.0.0.1", APIPort: freePort(), CA: ca, SealKey: secret.New(), Cloud: where,
		Mongod: daemonconf.Mongod{Binary: os.Getenv("REEVE_MONGOD"), Port: freePort(), Key: secret.New(), Password: secret.New()},
		Seed: daemonconf.Seed{
			AdminPasswordHash: secret.Hash(password), ModelUUID: model, ModelDefaults: settings, Credential: credential,
			InstanceID: s.home.ID, InstanceToken: s.home.Tags.Token, Hardware: s.home.Hardware, Zone: s.home.Zone, Base: jammy.String(),
		},
	}
	s.Check(conf.Write(s.Path("controller")))
	s.Check(s.store().Add(clientstore.Controller{
		Name: "c", UUID: id, CACert: ca.Cert, Endpoints: []string{conf.Member().HostPort(conf.APIPort)}, User: "admin", Password: password, Access: "superuser",
		Cloud: where.Name, CloudType: where.Type, Region: where.Region, Credential: credential.Name,
	}))
	s.Run("switch", "c")
	s.powerOff = s.startDaemon()
	s.Eventually("the controller answers", func() bool { return s.Try("status", "-m", "controller").Code == 0 })
	return s
}

var environment sync.Mutex

// store opens the client's files, which only the environment can name.
func (s site) store() *clientstore.Store {
	environment.Lock()
	defer environment.Unlock()
	os.Setenv("JUJU_DATA", s.Path("client"))
	store, err := clientstore.Open()
	s.Check(err)
	return store
}

var firstPort, portsUsed = 20000 + rand.IntN(10000), atomic.Int32{}

// freePort stays below those that the kernel hands out, so that no connection
// takes it before the daemon does.
func freePort() int {
	for {
		port := firstPort + int(portsUsed.Add(1))
		if l, err := net.Listen("tcp", fmt.Sprint(":", port)); err == nil {
			l.Close()
			return port
		}
	}
}

func (s site) startDaemon() (stop func()) {
	log, err := os.Create(s.Path("daemon.log"))
	s.Check(err)
	defer log.Close()
	daemon := s.Command("controller-daemon", s.Path("controller"))
	// Only a daemon that is asked to stop takes its mongod along.
	daemon.Cancel = func() error { return daemon.Process.Signal(syscall.SIGTERM) }
	daemon.Stderr, daemon.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	s.Check(daemon.Start())
	stop = sync.OnceFunc(func() {
		_ = daemon.Cancel()
		_ = daemon.Wait()
	})
	s.T.Cleanup(func() {
		s.ShowTails(log.Name())
		stop()
	})
	return stop
}

var modelsAdded atomic.Int32

// in returns the site for a subtest, which gets a new model and shares the controller.
func (s site) in(t *testing.T) site {
	client := *s.Client
	client.T, s.Client = t, &client
	s.Run("add-model", fmt.Sprint("m", modelsAdded.Add(1)))
	return s
}

// model returns the current one's name.
func (s site) model() string { return strings.TrimSpace(s.Run("switch")) }

// awaitMachine waits until a machine's status holds something.
func (s site) awaitMachine(id, what string, holds func(harness.Machine) bool) (m harness.Machine) {
	s.T.Helper()
	defer func() {
		if !holds(m) {
			s.T.Logf("it was last %+v", m)
		}
	}()
	s.Eventually("machine "+id+" "+what, func() bool {
		m = s.Status().Machines[id]
		return holds(m)
	})
	return m
}

func hasInstance(m harness.Machine) bool { return m.InstanceID != "" && m.InstanceID != "pending" }

// instanceOf waits until a machine has one.
func (s site) instanceOf(machine string) string {
	s.T.Helper()
	return s.awaitMachine(machine, "has an instance", hasInstance).InstanceID
}

// instancesOf is instanceOf for the first n machines.
func (s site) instancesOf(n int) (ids []string) {
	s.T.Helper()
	for i := range n {
		ids = append(ids, s.instanceOf(strconv.Itoa(i)))
	}
	return ids
}

// awaitMessage waits until a machine's status has a text, and returns all of it.
func (s site) awaitMessage(machine, text string) string {
	s.T.Helper()
	return s.awaitMachine(machine, "says "+text, func(m harness.Machine) bool { return strings.Contains(m.Instance.Message, text) }).Instance.Message
}

func (s site) awaitGone(machine string) {
	s.T.Helper()
	s.awaitMachine(machine, "has gone", func(m harness.Machine) bool { return m.Agent.Current == "" })
}

func (s site) tags(id string) provider.Tags {
	s.T.Helper()
	instance, err := s.cloud.Instance(s.T.Context(), id)
	s.Check(err)
	return instance.Tags
}

// updateCredential returns the arguments that give the client and the controller another.
func (s site) updateCredential(credential cloud.Credential) []string {
	credential.Name = s.credential.Name
	return []string{"update-credential", s.where.Name, "--file", s.CredentialFile(s.where.Name, credential)}
}
