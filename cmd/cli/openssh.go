package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/provider/local"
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
	addresses, knownHosts := map[string]string{}, ""
	err = s.inModel(ctx, *s.model, func(ctx context.Context, m *model) error {
		if c.CloudType == cloud.Local {
			return explainLocal(ctx, m, local.New(c.store.Dir(), ""), targets[0])
		}
		for _, target := range targets {
			if addresses[target] != "" {
				continue
			}
			address, known, err := s.locate(ctx, m, target)
			if err != nil {
				return err
			}
			addresses[target], knownHosts = address, knownHosts+known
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
	return s.execute(ctx, append(s.options(key.Path, knownHostsPath), args(addresses)...))
}

// locate returns a target's address, and the lines of known_hosts for it.
func (s *openSSH) locate(ctx context.Context, m *model, target string) (address, knownHosts string, err error) {
	found, err := rpc.Call(ctx, m.api, params.FindSSHTarget, params.Target{Name: target})
	if err != nil {
		return "", "", err
	}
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

// explainLocal returns the refusal for a target on the local cloud.
func explainLocal(ctx context.Context, m *model, instances *local.Cloud, target string) error {
	status, err := rpc.Call(ctx, m.api, params.GetStatus, params.StatusArgs{})
	if err != nil {
		return err
	}
	var host string
	application, number, _ := strings.Cut(target, "/")
	for name, unit := range status.Applications[application].Units {
		if name == target || number == "leader" && unit.Leader {
			host = unit.Machine
		}
	}
	machine, ok := status.Machines[cmp.Or(host, target)]
	if !ok || machine.InstanceID == "pending" {
		return errors.Errorf("there is no instance for %s; `reeve status` shows what there is", target)
	}
	return unsupportedf("the local cloud has no SSH, since its machines are folders on this host; look for %s in %s", target, instances.Dir(machine.InstanceID))
}
