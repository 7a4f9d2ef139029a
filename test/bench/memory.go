package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
)

// memory is the VmRSS of local instances' processes. It counts the pages of the
// binary once for each process, although they share them.
type memory struct {
	daemon samples
	inits  samples // The init and its monitor together.
}

// sample adds one reading for each instance.
func (m *memory) sample(instances []string, want int) error {
	if len(instances) != want {
		return errors.Errorf("found %d instances, not %d", len(instances), want)
	}
	for _, dir := range instances {
		var sizes [3]float64
		for i, name := range []string{"daemon.pid", "init.pid", "monitor.pid"} {
			var err error
			if sizes[i], err = resident(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		m.daemon, m.inits = append(m.daemon, sizes[0]), append(m.inits, sizes[1]+sizes[2])
	}
	return nil
}

// resident returns bytes.
func resident(pidFile string) (float64, error) {
	pid, err := os.ReadFile(pidFile)
	if err != nil {
		return 0, err
	}
	status, err := os.ReadFile(filepath.Join("/proc", strings.TrimSpace(string(pid)), "status"))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024, errors.Annotatef(err, "the process in %s has no VmRSS", pidFile)
}
