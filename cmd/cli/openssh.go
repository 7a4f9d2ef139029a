package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/sshkey"
)

// exitStatus is the exit code of a program that has had its own say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// openSSH runs the system's ssh or scp on a model's machines.
type openSSH struct {
	*app
	program   string
	model     *string
	unchecked bool
}

func (a *app) sshFlags(cmd *cobra.Command, program string) *openSSH {
	s := &openSSH{app: a, program: program, model: modelFlag(cmd)}
	cmd.Flags().BoolVar(&s.unchecked, "no-host-key-checks", false, "trust whatever answers at the machine's address")
	return s
}

// run gives the program what args returns for the targets' addresses.
func (s *openSSH) run(ctx context.Context, targets []string, args func(addresses map[string]string) []string) error {
	c, _, err := s.chooseModel(*s.model)
	if err != nil {
		return err
	}
	defer c.api.Close()
	addresses, knownHosts, jump := map[string]string{}, "", ""
	err = s.inModel(ctx, *s.model, func(ctx context.Context, m *model) error {
		for i, target := range targets {
			if addresses[target] != "" {
				continue
			}
			r, err := s.locate(ctx, m, target)
			if err != nil {
				return err
			} else if i > 0 && r.jump != jump {
				return unsupportedf("%s and %s are not reached through the same host; copy to this computer first", targets[0], target)
			}
			addresses[target], knownHosts, jump = r.address, knownHosts+r.knownHosts, r.jump
		}
		return nil
	})
	if err != nil {
		return err
	}
	key, err := c.store.SSHKey()
	if err != nil {
		return err
	}
	// A file for each run: clouds give one address to one machine after another.
	dir, err := os.MkdirTemp("", "reeve-ssh-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	knownHostsPath := filepath.Join(dir, "known_hosts")
	if err := os.WriteFile(knownHostsPath, []byte(knownHosts), 0o600); err != nil {
		return err
	}
	options := s.options(key.Path, knownHostsPath)
	return s.execute(ctx, slices.Concat(options, through(jump, options), args(addresses)))
}

// through returns the options that go by way of a jump host, if there is one. ssh's
// own -J would not pass the other options on.
func through(jump string, options []string) []string {
	if jump == "" {
		return nil
	}
	command := []string{"ProxyCommand=ssh -W '[%h]:%p'"}
	for _, word := range slices.Concat(options, []string{"--", sshkey.User + "@" + jump}) {
		command = append(command, "'"+strings.NewReplacer("'", `'\''`, "%", "%%").Replace(word)+"'")
	}
	return []string{"-o", strings.Join(command, " ")}
}

// route is the way to a target. jump is the address of the host that alone can reach it.
type route struct{ address, jump, knownHosts string }

func (s *openSSH) locate(ctx context.Context, m *model, target string) (r route, err error) {
	found, err := rpc.Call(ctx, m.api, params.FindSSHTarget, params.Target{Name: target})
	if err == nil && found.Via != nil {
		r.jump, r.knownHosts, err = s.choose(ctx, *found.Via, "the host of "+target)
		// They mean nothing here, so none is tried.
		found.Addresses = found.Addresses[:min(1, len(found.Addresses))]
	}
	if err != nil {
		return r, err
	}
	address, known, err := s.choose(ctx, found, target)
	return route{address, r.jump, r.knownHosts + known}, err
}

// choose returns one of a target's addresses, and the lines of known_hosts for it.
func (s *openSSH) choose(ctx context.Context, found params.SSHTarget, target string) (address, knownHosts string, err error) {
	if len(found.Addresses) == 0 {
		return "", "", errors.Errorf("%s has no address yet; `reeve status` shows how far its machine has got", target)
	}
	address = firstToAnswer(ctx, found.Addresses, "22")
	if s.unchecked {
		return address, "", nil
	}
	// The machine chose this text, so only the keys in it are passed on.
	keys, _ := sshkey.ParseAll(strings.Join(found.HostKeys, "\n"))
	if len(keys) == 0 {
		return "", "", errors.Errorf("the host keys of %s are not known until its agent has connected; wait for that, or use --no-host-key-checks", target)
	}
	for _, key := range keys {
		knownHosts += fmt.Sprintf("%s,[%[1]s]:* %s\n", address, sshkey.Bare(key.Public))
	}
	return address, knownHosts, nil
}

// firstToAnswer falls back on the first address, which ssh may yet reach through
// a jump host, or else will say why not.
func firstToAnswer(ctx context.Context, addresses []string, port string) string {
	if len(addresses) == 1 {
		return addresses[0]
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	answers := make(chan string, len(addresses))
	for _, address := range addresses {
		go func() {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address, port))
			if err != nil {
				answers <- ""
				return
			}
			conn.Close()
			answers <- address
		}()
	}
	for range addresses {
		if address := <-answers; address != "" {
			return address
		}
	}
	return addresses[0]
}

func (s *openSSH) options(keyPath, knownHostsPath string) []string {
	quote := func(path string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
	}
	settings := []string{
		"UserKnownHostsFile=" + quote(knownHostsPath), "GlobalKnownHostsFile=/dev/null", "UpdateHostKeys=no",
		"ServerAliveInterval=30", "IdentityFile=" + quote(keyPath),
	}
	if s.unchecked {
		// Without the warning that the key has been added to a file that is about to go.
		settings = append(settings, "StrictHostKeyChecking=no", "LogLevel=ERROR")
	} else {
		settings = append(settings, "StrictHostKeyChecking=yes")
	}
	// Once it is given a key, ssh no longer tries the user's usual ones.
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			path := filepath.Join(home, ".ssh", name)
			if _, err := os.Stat(path); err == nil {
				settings = append(settings, "IdentityFile="+quote(path))
			}
		}
	}
	var options []string
	for _, setting := range settings {
		options = append(options, "-o", setting)
	}
	return options
}

func (s *openSSH) execute(ctx context.Context, args []string) error {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.stdin, s.stdout, s.stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // So that it restores the terminal.
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.Errorf("there is no %s on PATH; install the OpenSSH client", s.program)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			return exitStatus(128 + status.Signal())
		}
		return exitStatus(exit.ExitCode())
	}
	return err
}
