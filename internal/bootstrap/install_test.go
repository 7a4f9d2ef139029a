package bootstrap

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/remote/remotetest"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/yamlfile"
	"github.com/reeve-project/reeve/provider"
)

// fakeHost answers bootstrap's scripts and runs none. The lab has real hosts.
type fakeHost struct {
	*remotetest.Server
	dir string // Has what was uploaded.

	mu                sync.Mutex
	facts             string
	mongodStatus      int
	commands, scripts []string
	newHostKey        string
}

func newFakeHost(t *testing.T, h *client) *fakeHost {
	key, err := h.store.SSHKey()
	check(t, err)
	f := &fakeHost{
		dir: t.TempDir(), newHostKey: sshkey.Bare(remotetest.NewKey(t).PublicKey()),
		facts: "ID=debian\nVERSION_ID=12\nmachine=" + runtime.GOARCH + "\ncores=2\nmemory=4194304\nkernel=6.1.0\nsystemd=yes\n",
	}
	f.Server = remotetest.Start(t, key.Signer.PublicKey(), f.answer)
	return f
}

func (f *fakeHost) answer(s remotetest.Session) (status int) {
	script := s.Script()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.commands, f.scripts = append(f.commands, s.Command), append(f.scripts, script)
	switch has := func(text string) bool { return strings.Contains(script, text) }; {
	case has("os-release"):
		fmt.Fprint(s.Stdout, f.facts)
	case has("ssh-keygen"):
		fmt.Fprintln(s.Stdout, f.newHostKey, "root@host")
	case has("tar -x"):
		return f.unpack(s.Stdin, has(" -z"))
	case has("--version"):
		fmt.Fprintln(s.Stdout, "db version v7.0.34")
		return f.mongodStatus
	case has("systemctl start"):
		fmt.Fprintln(s.Stderr, "Job for the controller failed")
		return 1
	case has("cloud-init-output"):
		fmt.Fprintln(s.Stdout, "cloud-init's last words")
	case has("journalctl"):
		fmt.Fprintln(s.Stdout, "the journal's last words")
	}
	return 0
}

func (f *fakeHost) unpack(r io.Reader, gzipped bool) (status int) {
	var err error
	if gzipped {
		if r, err = gzip.NewReader(r); err != nil {
			return 2
		}
	}
	for entries := tar.NewReader(r); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return 0
		} else if err != nil {
			return 2
		}
		data, err := io.ReadAll(entries)
		if err != nil || os.WriteFile(filepath.Join(f.dir, filepath.Base(entry.Name)), data, os.FileMode(entry.Mode)) != nil {
			return 2
		}
	}
}

// oneInstance is a cloud whose instance is a fakeHost.
type oneInstance struct {
	provider.Provider
	host *fakeHost
	// boots means that the host takes the key in its user data, after a few tries.
	boots bool

	spec    provider.Spec
	running []provider.Instance
}

func (c *oneInstance) Start(_ context.Context, spec provider.Spec) (provider.Instance, error) {
	var config map[string]any
	if err := yamlfile.Decode(spec.UserData, &config); err != nil {
		return provider.Instance{}, err
	}
	key, err := ssh.ParsePrivateKey([]byte(config["ssh_keys"].(map[string]any)["ed25519_private"].(string)))
	if c.boots {
		c.host.SetHostKeysAfter(2, key)
	}
	// Nothing listens at the public address.
	c.spec, c.running = spec, []provider.Instance{{ID: "i-1", Tags: spec.Tags, Address: "127.0.0.1", PublicAddress: "127.0.0.2"}}
	return c.running[0], err
}

func (c *oneInstance) Instances(context.Context, string) ([]provider.Instance, error) {
	return c.running, nil
}

func (c *oneInstance) Instance(context.Context, string) (provider.Instance, error) {
	return c.running[0], nil
}

func (c *oneInstance) Destroy(context.Context, string) error {
	c.running = nil
	return nil
}

func (c *oneInstance) ConsoleTail(context.Context, string, int) (string, error) {
	return "Kernel panic", nil
}

// mongodArchive returns one whose mongod is only an ELF header.
func mongodArchive(t *testing.T, machine elf.Machine) string {
	var program, archive bytes.Buffer
	check(t, binary.Write(&program, binary.LittleEndian, elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1}))
	w := tar.NewWriter(&archive)
	check(t, w.WriteHeader(&tar.Header{Name: "bin/mongod", Size: int64(program.Len())}))
	_, err := program.WriteTo(w)
	check(t, cmp.Or(err, w.Close()))
	path := filepath.Join(t.TempDir(), "mongod.tar")
	check(t, os.WriteFile(path, archive.Bytes(), 0o600))
	return path
}

func ownMachine(t *testing.T) elf.Machine {
	self, err := elf.Open("/proc/self/exe")
	check(t, err)
	defer self.Close()
	return self.Machine
}

func remoteRequest(t *testing.T, site cloud.Site) Request {
	req := Request{Name: "c", Place: Place{Site: site}, MongodArchive: mongodArchive(t, ownMachine(t))}
	var err error
	req.Config, err = ParseConfig(req.Place, settings{"ssh-allow": "10.0.0.0/8"}, nil)
	check(t, err)
	req.Config.retryDelay = time.Millisecond
	return req
}

func (c *oneInstance) bootstrap(t *testing.T, h *client, change func(*Request)) error {
	req := remoteRequest(t, cloud.Site{Name: "os", Type: cloud.OpenStack})
	req.Credential = cloud.Credential{Name: "me", AuthType: cloud.UserPass, Attributes: settings{"password": "hunter2"}}
	change(&req)
	j, err := newJob(h.store, h.progress, req)
	check(t, err)
	p, err := j.openPayload(t.Context())
	check(t, err)
	defer p.close()
	j.cloud = c
	return j.attempt(t.Context(), func(ctx context.Context) error { return j.launch(ctx, p, c.host.Target.Port) })
}

func TestANewInstanceIsKnownByItsHostKeyAndSentAllItNeeds(t *testing.T) {
	h := newClient(t)
	f := newFakeHost(t, h)
	c := &oneInstance{host: f, boots: true}
	err := c.bootstrap(t, h, func(r *Request) { r.KeepBroken = true })
	wantError(t, err, "Job for the controller failed", "was kept on instance i-1", "ssh -i")
	h.progress.want(t, "cloud-init's last words", "the journal's last words")

	record, err := h.store.Controller("c")
	check(t, err)
	if got := fmt.Sprint(record.Endpoints); got != "[127.0.0.1:17070 127.0.0.2:17070]" {
		t.Errorf("the endpoints are %s", got)
	}
	if got := fmt.Sprint(c.spec.Constraints, c.spec.Base, len(c.spec.Rules)); got != "arch="+runtime.GOARCH+" mem=2048M ubuntu@22.04 3" {
		t.Errorf("the spec has %s", got)
	}
	daemon, err := daemonconf.ReadController(f.dir)
	check(t, err)
	if s := daemon.Seed; s.InstanceToken != c.spec.Tags.Token || s.Base != "debian@12" || fmt.Sprint(s.HostKeys) != "["+f.newHostKey+"]" ||
		s.Credential.Attributes["password"] != "hunter2" || daemon.PublicAddress != "127.0.0.2" || daemon.SealKey == "" {
		t.Errorf("the daemon has %+v", daemon)
	}
	sent, errSent := os.ReadFile(filepath.Join(f.dir, "reeve"))
	own, errOwn := os.ReadFile("/proc/self/exe")
	if check(t, cmp.Or(errSent, errOwn)); !bytes.Equal(sent, own) {
		t.Error("the binary did not arrive whole")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	exposed := fmt.Sprint(f.commands, f.scripts, string(c.spec.UserData), &h.progress.text)
	for _, secret := range []string{"hunter2", record.Password, daemon.SealKey, daemon.Mongod.Key, daemon.Mongod.Password} {
		if strings.Contains(exposed, secret) {
			t.Errorf("the secret %s is in a command, the user data or the output", secret)
		}
	}
}

func TestAHostWithAnotherKeyIsSentNothing(t *testing.T) {
	h := newClient(t)
	c := &oneInstance{host: newFakeHost(t, h)}
	err := c.bootstrap(t, h, func(r *Request) { r.Config.timeout = time.Second })
	wantError(t, err, "does not let this host in", "raise bootstrap-timeout")
	h.progress.want(t, "Kernel panic")
	if wantLeft(t, h, 0, 0); len(c.host.scripts)+len(c.running) > 0 {
		t.Errorf("it ran %q, and left %v", c.host.scripts, c.running)
	}
}

// stuckCloud lists its instance while it builds, and undoes a start that is cut short.
type stuckCloud struct {
	provider.Provider
	building atomic.Pointer[provider.Instance]
}

func (c *stuckCloud) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	time.Sleep(5 * time.Second)
	c.building.Store(&provider.Instance{ID: "i-1", Tags: spec.Tags})
	<-ctx.Done()
	c.building.Store(nil)
	return provider.Instance{}, ctx.Err()
}

func (c *stuckCloud) Instances(context.Context, string) ([]provider.Instance, error) {
	if instance := c.building.Load(); instance != nil {
		return []provider.Instance{*instance}, nil
	}
	return nil, nil
}

func TestAStartThatIsCutShortLeavesNoRecordOnceItsInstanceWasSeen(t *testing.T) {
	for want, interruptAfter := range map[string]time.Duration{"interrupted": time.Second, "had not started an instance": time.Hour} {
		h := newClient(t)
		synctest.Test(t, func(t *testing.T) {
			j, err := newJob(h.store, h.progress, remoteRequest(t, cloud.Site{Type: cloud.OpenStack}))
			check(t, err)
			j.cloud = &stuckCloud{}
			ctx, cancel := context.WithTimeout(t.Context(), interruptAfter)
			defer cancel()
			wantError(t, j.attempt(ctx, func(ctx context.Context) error { return j.launch(ctx, &payload{}, 0) }), want)
			wantLeft(t, h, 0, 0)
		})
	}
}

func TestAProcessorThatMongodCannotUseIsExplained(t *testing.T) {
	h := newClient(t)
	c := &oneInstance{host: newFakeHost(t, h), boots: true}
	c.host.mongodStatus = 132
	wantError(t, c.bootstrap(t, h, func(*Request) {}), "needs a processor with AVX")
	if _, err := daemonconf.ReadController(c.host.dir); err == nil || len(c.running) > 0 {
		t.Errorf("it sent the secrets (%v), or left %v", err, c.running)
	}
	wantLeft(t, h, 0, 0)
}

func TestUnsuitableProgramsAreRefusedBeforeAnyHostIsReached(t *testing.T) {
	h := newClient(t)
	f := newFakeHost(t, h)
	for want, change := range map[string]func(*Request){
		"but mongod is for s390x":     func(r *Request) { r.MongodArchive = mongodArchive(t, elf.EM_S390) },
		"the constraints ask for s39": func(r *Request) { r.ModelConstraints = constraints.Value{constraints.Arch: "s390x"} },
		"not a Linux build of Reeve":  func(r *Request) { r.AgentBinary = "/bin/sh" },
		"no such file":                func(r *Request) { r.AgentBinary = filepath.Join(f.dir, "missing") },
		"leave out --to":              func(r *Request) { r.Placement = "zone=a" },
	} {
		req := remoteRequest(t, cloud.Site{Type: cloud.Manual, Endpoint: f.Target.String()})
		change(&req)
		_, err := Run(t.Context(), h.store, h.progress, req)
		wantError(t, err, want)
	}
	if wantLeft(t, h, 0, 0); f.Tries() > 0 {
		t.Error("the host was reached")
	}
}

func TestAnUnsuitableHostIsLeftUntouched(t *testing.T) {
	for fact, want := range map[string]string{
		"controller=yes": "has a Reeve controller already",
		"agent=yes":      "has a Reeve agent already",
		"systemd=":       "does not run systemd",
		"machine=s390x":  "give --agent-binary and --mongod-archive for s390x",
	} {
		h := newClient(t)
		f := newFakeHost(t, h)
		f.Trust(t)
		f.facts += fact
		_, err := Run(t.Context(), h.store, h.progress, remoteRequest(t, cloud.Site{Type: cloud.Manual, Endpoint: f.Target.String()}))
		wantError(t, err, want)
		if wantLeft(t, h, 0, 0); len(f.scripts) != 1 {
			t.Errorf("%s: it ran %q", fact, f.scripts)
		}
	}
}

func TestAControllerHasTwoGiBUnlessItsSizeIsGiven(t *testing.T) {
	for _, tc := range []struct{ own, model, want string }{
		{"", "zones=a", "arch=amd64 mem=2048M zones=a"},
		{"", "mem=1G", "arch=amd64 mem=1024M"},
		{"cores=4", "", "arch=amd64 cores=4"},
		{"instance-type=big", "mem=1G", "arch=amd64 instance-type=big"},
		{"mem=", "mem=1G", "arch=amd64"},
	} {
		own, errOwn := constraints.Parse(tc.own)
		model, errModel := constraints.Parse(tc.model)
		check(t, cmp.Or(errOwn, errModel))
		j := job{Request: Request{Constraints: own, ModelConstraints: model}}
		if got := j.spec("amd64").Constraints.String(); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}
