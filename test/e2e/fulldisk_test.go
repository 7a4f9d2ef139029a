package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/disk"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/test/harness"
)

// ownMounts gives the test's goroutine, and all that it starts, a mount namespace. The
// thread stays locked, and so ends with the test.
func ownMounts(t *testing.T) {
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		t.Skipf("a disk of its own needs the privilege to make a mount namespace: %v", err)
	} else if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		t.Skipf("a disk of its own needs the privilege to mount: %v", err)
	}
}

// ramDisk is a tmpfs, which takes only as much memory as is on it.
type ramDisk struct {
	*site
	dir string
}

const roomy = "size=4g"

func (s *site) mountDisk(dir string) ramDisk {
	s.Check(os.MkdirAll(dir, 0o700))
	s.Check(syscall.Mount("tmpfs", dir, "tmpfs", 0, roomy+",mode=700"))
	s.T.Cleanup(func() {
		logs, _ := filepath.Glob(filepath.Join(dir, "local", "*", "daemon.log"))
		s.ShowTails(logs...)
		// An instance ends only when its folder is deleted.
		s.Eventually("the disk is empty", func() bool {
			_ = os.RemoveAll(dir) // The mount point itself stays.
			left, _ := os.ReadDir(dir)
			return len(left) == 0
		})
		s.Check(syscall.Unmount(dir, syscall.MNT_DETACH))
	})
	return ramDisk{s, dir}
}

// leave shrinks the disk until only so much is free.
func (d ramDisk) leave(room int64) {
	d.Eventually("the disk has shrunk", func() bool {
		space, err := disk.Of(d.dir)
		d.Check(err)
		return syscall.Mount("", d.dir, "", syscall.MS_REMOUNT, fmt.Sprint("size=", space.Size-space.Free+room)) == nil
	})
}

func (d ramDisk) makeRoom() { d.Check(syscall.Mount("", d.dir, "", syscall.MS_REMOUNT, roomy)) }

// findings returns the doctor's, by check.
func (s *site) findings() map[string]string {
	s.T.Helper()
	var diagnosis params.Diagnosis
	r, found := s.Try("doctor", "--format", "json"), map[string]string{}
	if err := json.Unmarshal([]byte(r.Stdout), &diagnosis); err != nil {
		s.T.Fatalf("reeve doctor: %v\n%s", err, r.Stderr)
	}
	for _, check := range diagnosis.Checks {
		if check.Result != params.CheckOK {
			found[check.Name] = fmt.Sprint(check.Result, " ", check.Detail, check.Findings)
		}
	}
	harness.Equal(s.T, "the doctor's exit code", r.Code, min(len(found), 1))
	return found
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	ownMounts(t)
	s := emptySite(t, shipped)
	shared := s.mountDisk(s.Path("client"))
	s.Run("bootstrap", "local", "c")
	s.home = s.instanceDir(s.Status("-m", "controller").Machines["0"].InstanceID)
	s.Run("add-model", "m")
	s.Run("add-machine")
	s.Run("wait")
	machine := s.instanceDir(s.Status().Machines["0"].InstanceID)
	own := s.mountDisk(filepath.Join(machine, "agent", "units"))
	s.deploy("a", "--to", "0")
	s.Run("wait")
	harness.Contains(t, s.Run("doctor"), "disks", "workers", "replica-set", "certificates", "records", "cloud")

	t.Log("A unit's hooks wait for room on its own disk.")
	own.leave(0)
	s.Run("config", "a", "count=1")
	s.deploy("b", "--to", "0")
	s.Await("no space left on device", "debug-log", "--replay", "--no-tail")
	own.makeRoom()
	s.Run("wait")
	harness.Equal(t, "runs of a's config-changed and b's install", []int{s.count("a/0", "config-changed"), s.count("b/0", "install")}, []int{2, 1})

	t.Log("Uploads are refused while the database still has room.")
	shared.leave(disk.Reserve / 2)
	harness.Contains(t, s.findings()["disks"], "machine 0", "the disk at "+shared.dir+" has")
	s.Refused("the disk at "+shared.dir+" has", "deploy", s.probe(), "c")
	s.Run("config", "a", "count=2")
	s.Run("wait")

	t.Log("Changes are made until mongod runs out of room.")
	controller, mongod := s.pid(s.home, "daemon"), s.mongodPID()
	shared.leave(0)
	acknowledged, unanswered := s.writeUntilGone(mongod)
	full := "the disk at " + shared.dir + " is full"
	s.Eventually("the doctor sees the outage", func() bool { return s.findings()["records"] != "" })
	found := s.findings()
	harness.Contains(t, found["disks"], full)
	harness.Contains(t, found["workers"], "worker mongod", full)

	t.Log("The controller starts on a full disk, and still says so.")
	s.signal(controller, syscall.SIGKILL)
	s.Eventually("it answers again", func() bool { return s.Try("engine-report").Code == 0 })
	s.Refused(full, "add-machine")

	shared.makeRoom()
	s.awaitController()
	s.Run("wait")
	s.Eventually("the doctor finds nothing", func() bool { return len(s.findings()) == 0 })
	st := s.Status()
	harness.Equal(t, "machines and applications", []int{len(st.Machines), len(st.Applications)}, []int{1, 2})
	harness.Equal(t, "a setting", s.Run("config", "a", "count"), "2\n")
	if text := strings.TrimSpace(s.Run("config", "a", "text")); text != unanswered.text && (text != acknowledged || (<-unanswered.result).Code == 0) {
		t.Error("an acknowledged change was lost")
	}
	s.deploy("c", "--to", "0")
	s.Run("wait")
}

type textChange struct {
	text   string
	result chan harness.Result
}

// writeUntilGone gives the application "a" large settings until a process has ended. The
// last change may still be waiting for its answer.
func (s *site) writeUntilGone(pid int) (acknowledged string, last textChange) {
	gone := func() bool { return syscall.Kill(pid, 0) != nil }
	for acknowledged = "plain"; ; acknowledged = last.text {
		random := make([]byte, 256<<10)
		rand.Read(random)
		change := textChange{hex.EncodeToString(random), make(chan harness.Result, 1)}
		s.Check(os.WriteFile(s.Path("text"), []byte(change.text), 0o600))
		_, wait := s.Start("config", "a", "text=@"+s.Path("text"))
		go func() { change.result <- wait() }()
		s.Eventually("the change is made, or the process ends", func() bool { return len(change.result) > 0 || gone() })
		if last = change; gone() {
			return acknowledged, last
		} else if r := <-change.result; r.Code != 0 {
			s.T.Fatal(r.Stderr)
		}
	}
}
