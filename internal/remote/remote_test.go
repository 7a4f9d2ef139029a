package remote_test

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/remote/remotetest"
	"github.com/reeve-project/reeve/internal/shell"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// inShell runs a session as sshd would. A login that needs sudo is refused it.
func inShell(s remotetest.Session) int {
	if strings.HasPrefix(s.Command, "sudo") {
		fmt.Fprintln(s.Stderr, "sudo: a password is required")
		return 1
	}
	cmd := exec.Command("sh", "-c", s.Command)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SSH_CONNECTION=192.0.2.1 50000 192.0.2.7 22"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Stdin, s.Stdout, s.Stderr
	_ = cmd.Run() // The status tells.
	return cmd.ProcessState.ExitCode()
}

func connect(t *testing.T, user string, handle func(remotetest.Session) int) *remote.Conn {
	key := remotetest.NewKey(t)
	server := remotetest.Start(t, key.PublicKey(), handle)
	server.Target.User = user
	conn, err := remote.Dialer{Key: key, HostKeys: []ssh.PublicKey{server.HostKey()}}.Dial(t.Context(), server.Target)
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func try(t *testing.T, d remote.Dialer, target remote.Target) error {
	conn, err := d.Dial(t.Context(), target)
	if err == nil {
		conn.Close()
	}
	return err
}

func TestAScriptGetsItsInputWholeAndIsInNoArguments(t *testing.T) {
	const word, input = `it's "$HOME" \ and more`, "}\nexit\n\x00\xff"
	out, err := connect(t, "root", inShell).Run(t.Context(),
		"printf %s "+shell.Quote(word)+"\ncat\n! grep -q 'and more' /proc/$$/cmdline", strings.NewReader(input))
	if err != nil || out != word+input {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAScriptStopsAtItsFirstFailure(t *testing.T) {
	out, err := connect(t, "root", inShell).Run(t.Context(), "echo why >&2\n(exit 3)\necho more", nil)
	if exit, ok := errors.AsType[*remote.ExitError](err); !ok || exit.Status != 3 || err.Error() != "why" || out != "" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAScriptThatHangsEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	conn := connect(t, "root", func(remotetest.Session) int {
		cancel()
		<-t.Context().Done()
		return 0
	})
	if _, err := conn.Run(ctx, "true", io.LimitReader(rand.Reader, 64<<20)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAHostBehindNATTellsItsOwnAddress(t *testing.T) {
	facts, err := connect(t, "root", inShell).Inspect(t.Context())
	if err != nil || facts.Address != "192.0.2.7" || facts.Kernel == "" || strings.Contains(facts.Hardware, "=0") {
		t.Errorf("got %+v, %v", facts, err)
	}
}

func TestALoginThatNeedsAPasswordForSudoGetsARemedy(t *testing.T) {
	_, err := connect(t, "ann", inShell).Inspect(t.Context())
	wantError(t, err, "ann ALL=(ALL) NOPASSWD:ALL")
}

func TestOnlyAKnownHostIsTrusted(t *testing.T) {
	d := remote.Dialer{Key: remotetest.NewKey(t)}
	server := remotetest.Start(t, d.Key.PublicKey(), nil)
	t.Setenv("HOME", t.TempDir())
	wantError(t, try(t, d, server.Target), "not a known host; check that its key is "+ssh.FingerprintSHA256(server.HostKey()))

	// Of its two keys, only the one that would not be preferred is known.
	private, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	check(t, err)
	known, err := ssh.NewSignerFromKey(private)
	check(t, err)
	server.SetHostKeysAfter(0, known, remotetest.NewKey(t))
	wantError(t, try(t, d, server.Target), "not a known host")
	server.Trust(t)
	check(t, try(t, d, server.Target))

	server.SetHostKeysAfter(0, remotetest.NewKey(t))
	wantError(t, try(t, d, server.Target), "not the one in "+os.Getenv("HOME"))
	server.Trust(t)
	d.HostKeys = []ssh.PublicKey{known.PublicKey()}
	wantError(t, try(t, d, server.Target), "which is not the instance's")
}

func TestTheOperatorsKeysAreOffered(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, errSigner := ssh.NewSignerFromKey(private)
	plain, errPlain := ssh.MarshalPrivateKey(private, "")
	locked, errLocked := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("passphrase"))
	check(t, cmp.Or(errSigner, errPlain, errLocked))
	server := remotetest.Start(t, signer.PublicKey(), nil)
	dir := server.Trust(t)
	named, usual := filepath.Join(dir, "named"), filepath.Join(dir, "id_ed25519")
	withKey := func(path string) error { return try(t, remote.Dialer{AsOperator: true, KeyFile: path}, server.Target) }

	wantError(t, withKey(""), "accepts none of your keys")
	wantError(t, withKey(filepath.Join(dir, "known_hosts")), "not an SSH private key")
	check(t, os.WriteFile(named, pem.EncodeToMemory(plain), 0o600))
	check(t, withKey(named))
	check(t, os.Rename(named, usual))
	check(t, withKey(""))
	check(t, os.WriteFile(usual, pem.EncodeToMemory(locked), 0o600))
	wantError(t, withKey(usual), "ssh-add "+usual)

	held := agent.NewKeyring()
	check(t, held.Add(agent.AddedKey{PrivateKey: private}))
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(dir, "agent"))
	socket, err := net.Listen("unix", os.Getenv("SSH_AUTH_SOCK"))
	check(t, err)
	defer socket.Close()
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			_ = agent.ServeAgent(held, conn) // It ends with the connection.
			conn.Close()
		}
	}()
	check(t, withKey(usual))
	check(t, withKey(""))
}

func TestTargets(t *testing.T) {
	for text, want := range map[string]string{
		"ann@host.example": "ann@host.example", "ann@host:22": "ann@host", "ann@corp@host:2222": "ann@corp@host:2222",
		"ann@::1": "ann@::1", "ann@[::1]": "ann@::1", "ann@[::1]:2222": "ann@[::1]:2222",
		"": "", "ann@": "", "@host": "", "ann@-oProxy": "", "ann@a b": "", "ann@host:0": "", "ann:hunter2@host": "",
	} {
		target, err := remote.ParseTarget(text)
		if (err == nil) != (want != "") || err == nil && target.String() != want || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, %v", text, target, err)
		}
	}
}

func TestEveryHostHasAValidBase(t *testing.T) {
	for release, want := range map[string]string{
		"NAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nID=debian\n": "debian@12",
		"ID=debian\nVERSION_CODENAME=sid":                           "debian@sid",
		"ID='opensuse-leap'\nVERSION_ID='15.6'\n":                   "opensuse-leap@15.6",
		"ID=arch\n": "arch@rolling",
		"":          "genericlinux@unknown",
	} {
		if got := remote.ParseOSRelease(release).String(); got != want {
			t.Errorf("%q: got %s, want %s", release, got, want)
		}
	}
}
