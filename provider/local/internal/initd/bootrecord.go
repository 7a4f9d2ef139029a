package initd

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/proc"
)

const (
	bootRecordName = "boot.json"
	bootVersion    = 1
)

// The pid files are for people and tests. Nothing is signalled on their word.
const (
	initPIDName    = "init.pid"
	monitorPIDName = "monitor.pid"
	daemonPIDName  = "daemon.pid"
)

// bootRecord exists from a boot until its processes are known to have ended.
type bootRecord struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// HostBoot saves a search for processes that a reboot has ended.
	HostBoot string `json:"host-boot"`
	// Folder keeps a copy of the folder from claiming the original's processes.
	Folder string `json:"folder"`
}

// readBoot returns the zero record if dir has no valid one.
func readBoot(dir string) bootRecord {
	var b bootRecord
	data, _ := os.ReadFile(filepath.Join(dir, bootRecordName))
	if json.Unmarshal(data, &b) != nil || b.Version != bootVersion {
		return bootRecord{}
	}
	return b
}

// beginBoot clears away the last boot and records this one.
func beginBoot() error {
	if err := readBoot(".").killSurvivors(context.Background(), "."); err != nil {
		return err
	}
	return recordBoot()
}

// renewBoot gives the monitor, and so the daemon, a new boot id. It begins with
// the init's, which cannot be told of the change.
func renewBoot() error {
	if err := os.Setenv(BootIDEnv, firstBoot(os.Getenv(BootIDEnv))+"."+rand.Text()); err != nil {
		return err
	}
	return recordBoot()
}

// firstBoot returns the id that a boot had before any reboot.
func firstBoot(id string) string {
	first, _, _ := strings.Cut(id, ".")
	return first
}

func recordBoot() error {
	data, err := json.Marshal(bootRecord{
		Version:  bootVersion,
		ID:       os.Getenv(BootIDEnv),
		HostBoot: hostBoot(),
		Folder:   fileID("."),
	})
	if err != nil {
		return err
	}
	return replaceFile(bootRecordName, data)
}

// endBoot records that this boot has left no process.
func endBoot() {
	if firstBoot(readBoot(".").ID) != firstBoot(os.Getenv(BootIDEnv)) {
		return
	}
	for _, name := range []string{daemonPIDName, monitorPIDName, initPIDName, bootRecordName} {
		_ = os.Remove(name)
	}
}

// killSurvivors is the last resort, for a boot whose init and monitor were both
// killed. It searches the whole host, and misses any process that has dropped
// the boot id from its environment.
func (b bootRecord) killSurvivors(ctx context.Context, dir string) error {
	if b.ID == "" || b.HostBoot != hostBoot() || b.Folder != fileID(dir) {
		return nil
	}
	ours := func(pid int) bool { return pid != os.Getpid() && proc.HasEnv(pid, BootIDEnv+"="+b.ID) }
	for {
		pids, err := proc.Scan(ours)
		if err == nil {
			err = end(ctx, pids, ours, syscall.SIGKILL)
		}
		if err != nil || len(pids) == 0 {
			return errors.Annotate(err, "cannot end what its last boot left running")
		}
	}
}

func hostBoot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

func writePID(name string, pid int) {
	_ = replaceFile(name, []byte(strconv.Itoa(pid)+"\n"))
}

// replaceFile is atomic but not durable: these files mean nothing after a reboot.
func replaceFile(name string, data []byte) error {
	if err := os.WriteFile(name+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
