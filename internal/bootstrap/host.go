package bootstrap

import (
	"cmp"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
)

// HostBase returns this host's operating system, such as debian@12.
func HostBase() charm.Base {
	release, err := os.ReadFile("/etc/os-release")
	if err != nil {
		release, _ = os.ReadFile("/usr/lib/os-release") // Without either, the base is generic.
	}
	return parseOSRelease(string(release))
}

func parseOSRelease(text string) charm.Base {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"'`)
	}
	// A rolling distribution has no version.
	base, err := charm.ParseBase(fields["ID"] + "@" + cmp.Or(fields["VERSION_ID"], fields["VERSION_CODENAME"], "rolling"))
	if err != nil {
		return charm.Base{Name: "genericlinux", Channel: "unknown"}
	}
	return base
}

// freePorts returns a different free port on address for each of wanted, in
// which 0 stands for any.
func freePorts(address string, wanted ...int) ([]int, error) {
	var ports []int
	for _, port := range wanted {
		l, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port)))
		if err != nil && port != 0 {
			return nil, errors.Errorf("cannot use api-port %d: %v; choose another, or leave it out", port, errors.Unwrap(err))
		} else if err != nil {
			return nil, errors.Annotate(err, "cannot find a free port")
		}
		defer l.Close() // Held until all are chosen, so that they differ.
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
