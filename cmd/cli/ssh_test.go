package cli

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/sshkey"
)

func newSigner(t *testing.T) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	check(t, err)
	return signer
}

// newSSHController is a server on a cloud that has SSH.
func newSSHController(t *testing.T) *server {
	t.Helper()
	s := newServer(t)
	c, err := s.store.Controller("")
	check(t, err)
	check(t, s.store.Update(c, func(c *clientstore.Controller) { c.CloudType = "openstack" }))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	return s
}

// listenSSH admits one key. It prints each command with its user, and exits with 7.
func listenSSH(t *testing.T, hostKey ssh.Signer, admitted ssh.PublicKey) (port string) {
	t.Helper()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), admitted.Marshal()) {
			return nil, errors.Unauthorized
		}
		return nil, nil
	}}
	config.AddHostKey(hostKey)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			serveSSH(conn, config)
		}
	}()
	_, port, _ = net.SplitHostPort(l.Addr().String())
	return port
}

// serveSSH leaves the reporting of errors to the client.
func serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	login, sessions, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range sessions {
		session, requests, err := offer.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			_ = request.Reply(true, nil)
			if request.Type == "exec" {
				_, _ = session.Write(append([]byte(login.User()+": "), request.Payload[4:]...))
				_, _ = session.SendRequest("exit-status", false, []byte{0, 0, 0, 7})
				session.Close()
			}
		}
	}
}

// runSSH returns what a command printed, and the exit code of its program.
func runSSH(t *testing.T, line string) (stdout string, code exitStatus) {
	t.Helper()
	var out, errs bytes.Buffer
	root := (&app{stdin: strings.NewReader(""), stdout: &out, stderr: &errs}).rootCommand()
	root.SetArgs(strings.Fields(line))
	if err := root.ExecuteContext(t.Context()); err != nil && !errors.As(err, &code) {
		t.Fatalf("%s: %v", line, err)
	}
	t.Logf("%s: %s", line, &errs)
	return out.String(), code
}

func TestSSHChecksTheHostKeyAndUsesTheClients(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("the OpenSSH client is not installed")
	}
	s, hostKey := newSSHController(t), newSigner(t)
	temp := filepath.Join(t.TempDir(), "100% odd")
	check(t, os.Mkdir(temp, 0o700))
	t.Setenv("TMPDIR", temp)
	key, err := s.store.SSHKey()
	check(t, err)
	rest := " -F /dev/null -p " + listenSSH(t, hostKey, key.Signer.PublicKey()) + " ls -m --model"
	known := func(key ssh.Signer) {
		reply(s, params.FindSSHTarget, params.SSHTarget{Addresses: []string{"127.0.0.1"}, HostKeys: []string{sshkey.Bare(key.PublicKey())}})
	}
	expect := func(line, wantOut string, wantCode exitStatus) {
		t.Helper()
		if out, code := runSSH(t, line+rest); out != wantOut || code != wantCode {
			t.Errorf("%s: got %q, %v", line, out, code)
		}
	}
	known(hostKey)
	expect("ssh --model web db/leader", "ubuntu: ls -m --model", 7)
	same(t, `{"name":"db/leader"}`, s.sent(params.FindSSHTarget.Name))
	known(newSigner(t))
	expect("ssh 0", "", 255)
	expect("ssh --no-host-key-checks root@0", "root: ls -m --model", 7)
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestWhatSSHAndSCPAreGiven(t *testing.T) {
	s := newSSHController(t)
	t.Setenv("PATH", t.TempDir())
	on(s, params.FindSSHTarget, func(_ context.Context, to params.Target) (params.SSHTarget, error) {
		return params.SSHTarget{Addresses: []string{map[string]string{"0": "127.0.0.1", "db/0": "::1"}[to.Name]}}, nil
	})
	fails(t, "ssh 0", 1, "not known until its agent has connected")
	fails(t, "ssh --no-host-key-checks 0", 1, "install the OpenSSH client")
	for _, program := range []string{"ssh", "scp"} {
		script := "#!/bin/sh\nwhile [ \"$1\" = -o ]; do shift 2; done; printf %s \"$*\"\n"
		check(t, os.WriteFile(filepath.Join(os.Getenv("PATH"), program), []byte(script), 0o755))
	}
	for line, want := range map[string]string{
		"ssh --pty 0 top":                    "-tt ubuntu@127.0.0.1 top",
		"ssh --pty=false db/0":               "-T ubuntu@::1",
		"scp a ./b:c dir/d:e 0:":             "-- a ./b:c dir/d:e ubuntu@127.0.0.1:",
		"scp -m web -- -r root@db/0:/a:b .":  "-r -- root@[::1]:/a:b .",
		"scp -- -CJ hop:22 -P22 0:a db/0:b":  "-CJ hop:22 -P22 -- ubuntu@127.0.0.1:a ubuntu@[::1]:b",
		"scp -- -r -- -file me@example@0:to": "-r -- -file me@example@127.0.0.1:to",
	} {
		same(t, want, succeeds(t, strings.Replace(line, " ", " --no-host-key-checks ", 1)))
	}
	for line, want := range map[string]string{
		"ssh db": "not a machine's number or a unit", "ssh -- -oX@0": "not a user's name",
		"scp a b": "one of them on a machine", "scp -- -r 0:a": "give a source", "scp db:a .": "not a machine's number or a unit",
	} {
		fails(t, line, 2, want)
	}
}

func TestTheAddressThatAnswersIsUsed(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	defer l.Close()
	same(t, "127.0.0.1", firstToAnswer(t.Context(), []string{"127.0.0.2", "127.0.0.1"}, port))
	same(t, "127.0.0.2", firstToAnswer(t.Context(), []string{"127.0.0.2", "127.0.0.3"}, port))
}

func TestSSHKeyCommands(t *testing.T) {
	s, key := newServer(t), sshkey.Bare(newSigner(t).PublicKey())+" me"
	add := func(arg string) (int, string) {
		var errs strings.Builder
		return Main([]string{"reeve", "add-ssh-key", arg}, nil, nil, &errs), errs.String()
	}
	reply(s, params.AddKeys, params.ErrorResults{})
	if code, stderr := add(key + "\n"); code != 0 {
		t.Error(stderr)
	}
	for _, bad := range []string{"-----BEGIN OPENSSH PRIVATE KEY-----\nsecret", "secret.pub", ""} {
		if code, stderr := add(bad); code != 2 || strings.Contains(stderr, "secret") {
			t.Errorf("%q: exit %d, %s", bad, code, stderr)
		}
	}
	same(t, `{"user":"admin","ssh-keys":["`+key+`"]}`, s.sent(params.AddKeys.Name))

	on(s, params.ListKeys, func(_ context.Context, args params.ListKeysArgs) (params.Results[params.Result[[]string]], error) {
		return resultsOf(params.Result[[]string]{Result: &[]string{map[bool]string{true: key, false: "aa:bb (me)"}[args.Full]}}), nil
	})
	same(t, "aa:bb (me)\n", succeeds(t, "ssh-keys"))
	same(t, key+"\n", succeeds(t, "list-ssh-keys --full"))

	on(s, params.DeleteKeys, func(_ context.Context, args params.ChangeKeysArgs) (params.ErrorResults, error) {
		return resultsOf(params.ErrorResult{}, params.ErrorResult{Error: &params.Error{Message: "no key " + args.Keys[1]}}), nil
	})
	fails(t, "remove-ssh-key me you", 1, "no key you")
}
