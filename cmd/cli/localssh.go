package cli

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider/local"
)

// hostCommand returns the command line that stands for ssh or scp on the local cloud,
// whose machines are folders on this host. homes has the home folder of each target.
type hostCommand func(homes map[string]string) ([]string, error)

// reach runs OpenSSH's program, or on the local cloud what stands for it.
func (s *openSSH) reach(ctx context.Context, targets []string, args func(addresses map[string]string) []string, onHost hostCommand) error {
	c, _, err := s.chooseModel(*s.model)
	if err != nil {
		return err
	}
	defer c.api.Close()
	if c.CloudType == cloud.Local {
		return s.runOnHost(ctx, local.New(c.store.Dir(), ""), targets, onHost)
	}
	return s.run(ctx, targets, args)
}

func (s *openSSH) runOnHost(ctx context.Context, instances *local.Cloud, targets []string, command hostCommand) error {
	status, err := callModel(ctx, s.app, *s.model, params.GetStatus, params.StatusArgs{})
	if err != nil {
		return err
	}
	homes := map[string]string{}
	for _, target := range targets {
		machine, ok := status.AllMachines()[cmp.Or(machineOf(status, target), target)]
		if !ok || machine.InstanceID == "pending" {
			return errors.Errorf("there is no instance for %s; `reeve status` shows what there is", target)
		}
		dir := instances.Dir(machine.InstanceID)
		if host := names.HostOf(machine.ID); host != "" {
			dir = instances.Containers(status.Machines[host].InstanceID).Dir(machine.InstanceID)
		}
		// Not MkdirAll, which could bring back the folder of an instance that has gone.
		homes[target] = filepath.Join(dir, "home")
		if err := os.Mkdir(homes[target], 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return errors.Annotatef(err, "cannot reach %s: only the client that bootstrapped a local controller has its machines' folders", target)
		}
	}
	line, err := command(homes)
	if err != nil {
		return err
	}
	s.infof("%s is on the local cloud, so this acts on your own host, as you, from %s.", targets[0], homes[targets[0]])
	s.program = line[0]
	return s.execute(ctx, line[1:])
}

// machineOf returns the machine of a unit or of APP/leader, or nothing.
func machineOf(status params.FullStatus, target string) string {
	matches := func(name string, unit params.UnitStatus) bool {
		app, _, _ := strings.Cut(name, "/")
		return name == target || unit.Leader && target == app+"/leader"
	}
	for _, app := range status.Applications {
		for name, unit := range app.Units {
			if matches(name, unit) {
				return unit.Machine
			}
			for name, subordinate := range unit.Subordinates {
				if matches(name, subordinate) {
					return unit.Machine
				}
			}
		}
	}
	return ""
}

// hostShell does in home what sshd would do with ssh's arguments. The options
// that say how to connect and log in have nothing to act on.
func hostShell(home string, args []string) ([]string, error) {
	const takeValues, forwards = "BbcDEeFIiJLlmOoPpQRSWw", "DLNRWw"
	options, words := splitOptions(args, takeValues)
	for _, option := range options {
		letters, isOption := strings.CutPrefix(option, "-")
		if i := strings.IndexAny(letters, takeValues); i >= 0 {
			letters = letters[:i+1]
		}
		if isOption && strings.ContainsAny(letters, forwards) {
			return nil, unsupportedf("forwarding is not supported on the local cloud, which needs none; connect to the address that `reeve status` shows")
		}
	}
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	script := cmp.Or(strings.Join(words, " "), "exec "+shell)
	return []string{"env", "HOME=" + home, shell, "-c", "cd || exit; " + script}, nil
}

// hostPaths reads a path as the far side of scp would. A source may be a pattern.
func hostPaths(home, path string, isSource bool) []string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = home + path[1:]
	} else if !filepath.IsAbs(path) {
		path = home + "/" + path // Not Join: a last slash has a meaning.
	}
	if matches, _ := filepath.Glob(path); isSource && len(matches) > 0 {
		return matches
	}
	return []string{path}
}
