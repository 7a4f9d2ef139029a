package local

import (
	"fmt"
	"runtime"
	"syscall"
)

// hostHardware describes the host, all of which each instance may use.
func hostHardware() string {
	arch := runtime.GOARCH
	switch arch { // Charms use Debian's names.
	case "386":
		arch = "i386"
	case "arm":
		arch = "armhf"
	case "ppc64le":
		arch = "ppc64el"
	}
	hardware := fmt.Sprintf("arch=%s cores=%d", arch, runtime.NumCPU())
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) == nil {
		hardware += fmt.Sprintf(" mem=%dM", uint64(info.Totalram)*uint64(info.Unit)>>20) //nolint:unconvert // Narrower on 32-bit hosts.
	}
	return hardware
}
