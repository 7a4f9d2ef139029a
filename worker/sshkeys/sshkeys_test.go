package sshkeys

import (
	"context"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/worker"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) sshkey.Key {
	t.Helper()
	raw, _, err := ed25519.GenerateKey(nil)
	check(t, err)
	public, err := ssh.NewPublicKey(raw)
	check(t, err)
	return sshkey.Key{Line: sshkey.Bare(public), Public: public}
}

func newAccount(t *testing.T) (a account, keysPath string) {
	a = account{t.TempDir(), os.Getuid(), os.Getgid()}
	return a, filepath.Join(a.home, keysDir, keysFile)
}

func (a account) authorize(keys ...sshkey.Key) error {
	return a.edit(func(text string) string { return merge(text, keys) })
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s has %q, %v; want %q", path, got, err, want)
	}
}

func TestOnlyReevesOwnKeysChange(t *testing.T) {
	a, path := newAccount(t)
	first, second := newKey(t), newKey(t)
	check(t, a.authorize(first))
	holds(t, path, first.Managed()+"\n")

	byHand := "# mine\n\n" + first.Line
	check(t, os.WriteFile(path, []byte(first.Managed()+"\n"+byHand), 0o600))
	check(t, a.authorize(second))
	holds(t, path, byHand+"\n"+second.Managed()+"\n")
	check(t, a.authorize())
	holds(t, path, byHand+"\n")
}

func TestNoLinkIsFollowed(t *testing.T) {
	for name, tc := range map[string]struct {
		plant   func(path, other string) error
		refused bool
	}{
		"the file":    {func(path, other string) error { return os.Symlink(other, path) }, true},
		"a hard link": {func(path, other string) error { return os.Link(other, path) }, true},
		"a pipe":      {func(path, _ string) error { return syscall.Mkfifo(path, 0o600) }, true},
		"the folder": {func(path, other string) error {
			check(t, os.Remove(filepath.Dir(path)))
			return os.Symlink(filepath.Dir(other), filepath.Dir(path))
		}, true},
		"the draft": {func(path, other string) error { return os.Symlink(other, filepath.Join(filepath.Dir(path), draftFile)) }, false},
	} {
		a, path := newAccount(t)
		other := filepath.Join(t.TempDir(), keysFile)
		check(t, os.WriteFile(other, []byte("root's\n"), 0o600))
		check(t, os.Mkdir(filepath.Dir(path), 0o700))
		check(t, tc.plant(path, other))
		if err := a.authorize(newKey(t)); (err != nil) != tc.refused || err != nil && !strings.Contains(err.Error(), "plain copy") {
			t.Errorf("%s: got %v", name, err)
		}
		holds(t, other, "root's\n")
	}
}

func TestKeysAreWrittenOnlyWhenTheControllerHasChangedThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var latest atomic.Pointer[replica.Replica]
		latest.Store(new(replica.Replica))
		changed := make(chan struct{})
		var written []string
		w := worker.Go(func(ctx context.Context, _ *worker.Group) error {
			return follow(ctx, func() (replica.Replica, <-chan struct{}) { return *latest.Load(), changed }, func(keys []sshkey.Key) error {
				written = append(written, sshkey.Join(keys))
				return nil
			})
		})
		key := newKey(t).Line
		for _, keys := range []string{key, key, ""} {
			synctest.Wait()
			latest.Store(&replica.Replica{Machine: replica.Machine{ModelName: "m", ModelConfig: modelconfig.Config{modelconfig.AuthorizedKeysKey: keys}}})
			changed <- struct{}{}
		}
		synctest.Wait()
		check(t, worker.Stop(w))
		if !slices.Equal(written, []string{key, ""}) {
			t.Errorf("wrote %q", written)
		}
	})
}

func TestHostKeysAreThePublicOnesWithNoComment(t *testing.T) {
	dir, key := t.TempDir(), newKey(t).Line
	for name, text := range map[string]string{"ssh_host_ed25519_key.pub": key + " root@host\n", "ssh_host_rsa_key.pub": "", "other.pub": newKey(t).Line} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if got := hostKeys(dir); !slices.Equal(got, []string{key}) {
		t.Errorf("got %q", got)
	}
}
