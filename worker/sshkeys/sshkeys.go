// Package sshkeys keeps the keys that may log in to a machine in step with its
// model, and reads the keys by which the machine is known.
//
// It acts on the host that it runs on, so it is only for a daemon that is
// installed as a service. On the local cloud, that host is the operator's own.
package sshkeys

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/worker"
)

// Start follows a machine's replica. latest returns it, and a channel that is
// closed when there is a later one.
func Start(latest func() (replica.Replica, <-chan struct{})) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return follow(ctx, latest, Authorize) })
}

func follow(ctx context.Context, latest func() (replica.Replica, <-chan struct{}), authorize func([]sshkey.Key) error) error {
	var done *string
	for {
		r, changed := latest()
		wanted := r.Machine.ModelConfig.Get(modelconfig.AuthorizedKeysKey)
		// Until the controller has spoken, an empty replica does not mean "no keys".
		if r.Machine.ModelName != "" && (done == nil || *done != wanted) {
			if err := authorize(r.Machine.ModelConfig.AuthorizedKeys()); err != nil {
				return err
			}
			done = &wanted
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

// Authorize makes these the keys of Reeve's in the login user's authorized_keys.
// All other lines stay as they are.
func Authorize(keys []sshkey.Key) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot update the authorized_keys of user %s", sshkey.User)
	u, err := user.Lookup(sshkey.User)
	if err != nil {
		return err
	}
	uid, errUID := strconv.Atoi(u.Uid)
	gid, errGID := strconv.Atoi(u.Gid)
	if err := cmp.Or(errUID, errGID); err != nil {
		return err
	}
	return account{u.HomeDir, uid, gid}.edit(func(text string) string { return merge(text, keys) })
}

// merge puts Reeve's keys last, so that any limits in the operator's own line
// for the same key come first.
func merge(text string, keys []sshkey.Key) string {
	var merged strings.Builder
	for line := range strings.Lines(text) {
		if !sshkey.IsManaged(line) {
			merged.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for _, key := range keys {
		merged.WriteString(key.Managed() + "\n")
	}
	return merged.String()
}

// HostKeys returns sshd's public keys, as "ssh-ed25519 AAAA…". It passes over
// any that it cannot read.
func HostKeys() []string { return hostKeys("/etc/ssh") }

func hostKeys(dir string) (lines []string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "ssh_host_*_key.pub"))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		if key, _, _, _, err := ssh.ParseAuthorizedKey(data); err == nil {
			lines = append(lines, sshkey.Bare(key))
		}
	}
	return lines
}
