package local

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/provider"
)

func stat(t *testing.T, path ...string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	check(t, err)
	return info
}

func TestAnInstanceIsListedFromStartToDestroy(t *testing.T) {
	c, ctx := newCloud(t), t.Context()
	if got, err := c.Instances(ctx, "c1"); err != nil || len(got) != 0 {
		t.Fatalf("an unused cloud lists %v, %v", got, err)
	}
	inst, err := c.Start(ctx, spec(idle))
	check(t, err)
	other, err := c.Create(provider.Tags{Controller: "c2"})
	check(t, err)

	if inst.Tags != spec(idle).Tags || !regexp.MustCompile(`^arch=\w+ cores=\d+ mem=\d+M$`).MatchString(inst.Hardware) {
		t.Errorf("got %+v", inst)
	}
	if !c.Running(inst.ID) || c.Running(other.ID) {
		t.Error("only the started instance should run")
	}
	for name, want := range map[string]os.FileMode{"": 0o700, "agent/agent.json": 0o600} {
		if got := stat(t, c.Dir(inst.ID), name).Mode().Perm(); got != want {
			t.Errorf("mode of %q is %o, want %o", name, got, want)
		}
	}
	l, err := net.Listen("tcp", inst.Address+":0")
	check(t, err)
	l.Close()
	got, err := New(filepath.Dir(c.root), "").Instances(ctx, "c1")
	check(t, err)
	if diff := cmp.Diff([]provider.Instance{inst}, got); diff != "" {
		t.Error(diff)
	}

	for range 2 {
		check(t, c.Destroy(ctx, inst.ID))
	}
	if _, err := c.Instance(ctx, inst.ID); !errors.Is(err, errors.NotFound) {
		t.Errorf("Instance: %v, want not found", err)
	}
	if _, err := c.Boot(ctx, inst.ID); !errors.Is(err, errors.NotFound) {
		t.Errorf("Boot: %v, want not found", err)
	}
	if left := append(names(c.root), names(c.staging)...); !slices.Equal(left, []string{other.ID}) {
		t.Errorf("left %v", left)
	}
}

func TestTheFirstRecordFormatIsRead(t *testing.T) {
	c := newCloud(t)
	const id = "local-0a0b0c"
	check(t, os.MkdirAll(c.Dir(id), 0o700))
	check(t, os.WriteFile(filepath.Join(c.Dir(id), "instance.json"),
		[]byte(`{"version":1,"tags":{"controller":"c","model":"m","machine":"0","token":"t","is-controller":true}}`), 0o600))
	got, err := c.Instance(t.Context(), id)
	check(t, err)
	want := provider.Tags{Controller: "c", Model: "m", Machine: "0", Token: "t", IsController: true}
	if got.Tags != want || got.Address != "127.10.11.12" {
		t.Errorf("got %+v", got)
	}
}

func TestAddressesKeepAwayFromTheHostsOwn(t *testing.T) {
	for range 10000 {
		if a := addressOf(randomID()); !a.IsLoopback() || a.As4()[1] == 0 || a.As4()[3] == 255 {
			t.Fatalf("got %v", a)
		}
	}
}

func TestATakenAddressIsPassedOver(t *testing.T) {
	c := newCloud(t)
	first := create(t, c, "first")
	offers := []string{"local-000001", first}
	second, err := c.create(spec("second"), func() (id string) {
		id, offers = offers[len(offers)-1], offers[:len(offers)-1]
		return id
	})
	check(t, err)
	if second.ID != "local-000001" || read(c.Dir(first), agentDir, seedName) != "first" {
		t.Errorf("got %s, and %s now has seed %q", second.ID, first, read(c.Dir(first), agentDir, seedName))
	}
}

func TestAnIDIsNeverTakenForAPath(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, idle)
	for _, bad := range []string{"", ".", "..", "../local", id + "/", id + "/agent", "./" + id, id[len(idPrefix):], "local-0A0B0C", c.Dir(id)} {
		_, instanceErr := c.Instance(t.Context(), bad)
		_, bootErr := c.Boot(t.Context(), bad)
		for _, err := range []error{instanceErr, bootErr, c.Mark(t.Context(), bad, kept), c.Destroy(t.Context(), bad)} {
			if !errors.Is(err, errors.NotValid) {
				t.Errorf("%q: %v, want not valid", bad, err)
			}
		}
		if _, err := os.Stat(c.Dir(bad)); err == nil || c.Running(bad) {
			t.Errorf("%q leads to %s", bad, c.Dir(bad))
		}
	}
	stat(t, c.Dir(id), agentDir, seedName)
}

func TestAnInstanceOutlivesTheUsersBinary(t *testing.T) {
	c := newCloud(t)
	users := filepath.Join(t.TempDir(), "reeve")
	check(t, copyExecutable(users, c.binary))
	c.binary = users
	first := create(t, c, "echo ok >ran; "+idle)
	check(t, os.WriteFile(users, []byte("rebuilt in place"), 0o700))
	boot(t, c, first)
	words(t, c, first, "ran", 1)

	c.binary = filepath.Join(c.Dir(first), binaryName)
	second := create(t, c, "echo ok >ran; "+idle)
	if !os.SameFile(stat(t, c.binary), stat(t, c.Dir(second), binaryName)) {
		t.Error("an instance's binary was copied, not linked")
	}
	check(t, c.Destroy(t.Context(), first))
	boot(t, c, second)
	words(t, c, second, "ran", 1)
}

func TestACopiedBinaryRunsWhileOthersFork(t *testing.T) {
	dir := t.TempDir()
	program, err := exec.LookPath("true")
	check(t, err)
	var g errgroup.Group
	g.SetLimit(8)
	for i := range 400 {
		g.Go(func() error {
			cmd := &exec.Cmd{Path: filepath.Join(dir, fmt.Sprint(i)), Args: []string{"true"}}
			if err := copyExecutable(cmd.Path, program); err != nil {
				return err
			}
			return cmd.Run()
		})
	}
	check(t, g.Wait())
}

func TestABadBinaryIsAPermanentFailure(t *testing.T) {
	c := newCloud(t)
	c.binary = filepath.Join(t.TempDir(), "reeve")
	if _, err := c.Start(t.Context(), spec(idle)); !errors.Is(err, provider.ErrPermanent) || !strings.Contains(err.Error(), c.binary) {
		t.Errorf("missing binary: %v", err)
	}
	if left := append(names(c.root), names(c.staging)...); len(left) != 0 {
		t.Errorf("left %v", left)
	}
	check(t, os.WriteFile(c.binary, []byte("no program"), 0o700))
	if _, err := c.Start(t.Context(), spec(idle)); !errors.Is(err, provider.ErrPermanent) {
		t.Errorf("broken binary: %v", err)
	}
}

func TestLeftoversGoButWorkInProgressStays(t *testing.T) {
	c := newCloud(t)
	busy, err := c.newStage()
	check(t, err)
	defer busy.Close()
	check(t, os.MkdirAll(filepath.Join(c.staging, newPrefix+"crashed", agentDir), 0o700))
	id := start(t, c, litter)
	tr := litteredTree(t, c, id)
	check(t, os.Rename(c.Dir(id), filepath.Join(c.staging, oldPrefix+"crashed")))

	check(t, New(filepath.Dir(c.root), "").Destroy(t.Context(), id))
	wantEnded(t, tr.all()...)
	if left := names(c.staging); !slices.Equal(left, []string{filepath.Base(busy.Name())}) {
		t.Errorf("left %v", left)
	}
}

func TestDestroyRemovesReadOnlyFoldersAndFollowsNoLink(t *testing.T) {
	c, outside := newCloud(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(outside, "precious"), nil, 0o600))
	id := create(t, c, "")
	locked := filepath.Join(c.Dir(id), "cache", "deep")
	check(t, os.MkdirAll(locked, 0o700))
	check(t, os.Symlink(outside, filepath.Join(locked, "link")))
	check(t, os.Chmod(locked, 0o500))
	check(t, os.Chmod(filepath.Dir(locked), 0))
	check(t, c.Destroy(t.Context(), id))
	if left := append(names(c.root), names(c.staging)...); len(left) != 0 {
		t.Errorf("left %v", left)
	}
	stat(t, outside, "precious")
}

func TestManyClientsShareACloud(t *testing.T) {
	c, ctx := newCloud(t), t.Context()
	binary := filepath.Join(c.Dir(create(t, c, "")), binaryName)
	var g errgroup.Group
	for range 20 {
		g.Go(func() error {
			c := New(filepath.Dir(c.root), binary)
			inst, err := c.Start(ctx, spec(idle))
			if err != nil {
				return err
			}
			if all, err := c.Instances(ctx, "c1"); err != nil || !slices.ContainsFunc(all, func(i provider.Instance) bool { return reflect.DeepEqual(i, inst) }) {
				return errors.Errorf("%s is not in %v (%v)", inst.ID, all, err)
			}
			return c.Destroy(ctx, inst.ID)
		})
	}
	check(t, g.Wait())
	if left := append(names(c.root), names(c.staging)...); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}
