package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/provider/local"
)

const (
	reeveBinary = "bin/reeve"
	// patience bounds any one command, so that a hang is reported.
	patience = 15 * time.Minute
)

// A rig is one group's temporary folder, and all that runs in it.
type rig struct {
	settings
	dir    string
	mongod string
}

func newRig(ctx context.Context, s settings) (*rig, error) {
	if _, err := os.Stat(reeveBinary); err != nil {
		return nil, errors.Errorf("%v; run `make bench` in the root of the repository", err)
	}
	// Found once, so that Reeve and its floor use the same, and no installation is timed.
	path, err := mongod.Ensure(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "reeve-bench-")
	if err != nil {
		return nil, err
	}
	return &rig{settings: s, dir: dir, mongod: path}, nil
}

func (r *rig) clientDir() string { return filepath.Join(r.dir, "client") }

// instances returns the folders of the instances whose daemon is a "controller",
// or an "agent".
func (r *rig) instances(daemon string) []string {
	cloud := filepath.Join(r.clientDir(), "local")
	entries, _ := os.ReadDir(cloud) // There is none before the first bootstrap.
	var dirs []string
	for _, entry := range entries {
		dir := filepath.Join(cloud, entry.Name())
		if _, err := os.Stat(filepath.Join(dir, daemon)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (r *rig) close() error {
	r.destroyInstances()
	return errors.Annotate(os.RemoveAll(r.dir), "cannot clean up")
}

// destroyInstances returns once their processes are gone, so that they take no time
// from what comes next. It needs no working controller.
func (r *rig) destroyInstances() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cloud := local.New(r.clientDir(), reeveBinary)
	// Controllers go first, or they would start more machines.
	for _, daemon := range []string{"controller", "agent"} {
		for _, dir := range r.instances(daemon) {
			_ = cloud.Destroy(ctx, filepath.Base(dir)) // Failing that, it ends with its folder.
		}
	}
}

// reeve runs command lines in order, and returns how long they took together.
// Each is split at spaces.
func (r *rig) reeve(ctx context.Context, lines ...string) (time.Duration, error) {
	began := time.Now()
	for _, line := range lines {
		if err := r.reeveArgs(ctx, strings.Fields(line)...); err != nil {
			return 0, err
		}
	}
	return time.Since(began), nil
}

// timeReeve is reeve, with the time added to s.
func (r *rig) timeReeve(ctx context.Context, s *samples, lines ...string) error {
	took, err := r.reeve(ctx, lines...)
	if err == nil {
		s.addTime(took)
	}
	return err
}

func (r *rig) reeveArgs(ctx context.Context, args ...string) error {
	// JUJU_MODEL and its like would name the operator's own controllers.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "JUJU_") })
	return execute(ctx, append(env, "JUJU_DATA="+r.clientDir(), "REEVE_MONGOD="+r.mongod), reeveBinary, args...)
}

func writeCharm(dir string, files map[string]string) error {
	if err := os.MkdirAll(filepath.Join(dir, "hooks"), 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// build compiles a package below this one into dir, with the settings that the
// reeve binary records.
func build(ctx context.Context, pkg, dir string) error {
	info, err := buildinfo.ReadFile(reeveBinary)
	if err != nil {
		return err
	}
	env, args := os.Environ(), []string{"build", "-o", filepath.Join(dir, pkg)}
	for _, s := range info.Settings {
		switch {
		case strings.HasPrefix(s.Key, "-"):
			args = append(args, s.Key+"="+s.Value)
		case s.Key == strings.ToUpper(s.Key):
			env = append(env, s.Key+"="+s.Value)
		}
	}
	return execute(ctx, env, "go", append(args, "./test/bench/"+pkg)...)
}

func execute(ctx context.Context, env []string, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	// It is interrupted once, from here, and has time to undo its work.
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = env, &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		return errors.Errorf("`%s`: %v\n%s", cmd, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return nil
}
