package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheWayThroughAHostKeepsItsOptions(t *testing.T) {
	outer, err := exec.LookPath("ssh")
	if err != nil {
		t.Skip("there is no ssh to run")
	}
	// The inner ssh only notes its arguments, so nothing is dialled.
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "ssh"), []byte("#!/bin/sh\nprintf '%s|' \"$@\" >\"$0.args\"\n"), 0o700))
	jump := through("host.invalid", []string{"-o", `IdentityFile="/it's 100%% mine"`})
	cmd := exec.CommandContext(t.Context(), outer, slices.Concat([]string{"-F", os.DevNull}, jump, []string{"container.invalid"})...)
	cmd.Env = []string{"PATH=" + dir, "SHELL=/bin/sh"}
	_ = cmd.Run() // Nothing answers it.
	args, err := os.ReadFile(filepath.Join(dir, "ssh.args"))
	check(t, err)
	same(t, `-W|[container.invalid]:22|-o|IdentityFile="/it's 100%% mine"|--|ubuntu@host.invalid|`, string(args))
}
