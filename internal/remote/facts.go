package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/systemd"
)

// Facts are what a host says of itself.
type Facts struct {
	Base charm.Base
	Arch string
	// Hardware is in the form "arch=amd64 cores=2 mem=2048M".
	Hardware string
	// Address is one of its own. Behind NAT, it is not the one that was dialled.
	Address string
	// Kernel is Linux's release, and Clock the time there, in Unix seconds.
	Kernel  string
	Clock   int
	Systemd bool
	// HasAgent and HasController say what of Reeve's is installed.
	HasAgent, HasController bool
}

// Inspect learns a host's facts, which also shows that scripts can run on it.
func (c *Conn) Inspect(ctx context.Context) (Facts, error) {
	out, err := c.Run(ctx, `
echo
cat /etc/os-release 2>/dev/null || cat /usr/lib/os-release || true
echo
read -r _ _ arrived _ <<<"$SSH_CONNECTION"
echo "addresses=$arrived $(hostname -I 2>/dev/null)"
echo "machine=$(uname -m)"
echo "kernel=$(uname -r)"
echo "clock=$(date +%s)"
echo "cores=$(nproc)"
echo "memory=$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
[ ! -d /run/systemd/system ] || echo systemd=yes
[ ! -e `+shell.Quote(systemd.Agent.Dir())+` ] || echo agent=yes
[ ! -e `+shell.Quote(systemd.Controller.Dir())+` ] || echo controller=yes`, nil)
	if exit, ok := errors.AsType[*ExitError](err); ok && c.User != "root" && strings.Contains(exit.Stderr, "sudo") {
		return Facts{}, fmt.Errorf("%s cannot use sudo without a password (%w); log in as root, or put `%s ALL=(ALL) NOPASSWD:ALL` in a file in /etc/sudoers.d there", c.Target, err, c.User)
	} else if err != nil {
		return Facts{}, errors.Annotatef(err, "cannot run bash on %s", c.Host)
	}
	return parseFacts(out, c.IP()), nil
}

func parseFacts(text, dialled string) Facts {
	fields := shell.Variables(text)
	cores, _ := strconv.Atoi(fields["cores"]) // What is not known is 0.
	kib, _ := strconv.Atoi(fields["memory"])
	clock, _ := strconv.Atoi(fields["clock"])
	f := Facts{
		Base: ParseOSRelease(text), Arch: constraints.ArchOf(fields["machine"]), Address: dialled, Kernel: fields["kernel"], Clock: clock,
		Systemd: fields["systemd"] != "", HasAgent: fields["agent"] != "", HasController: fields["controller"] != "",
	}
	f.Hardware = fmt.Sprintf("arch=%s cores=%d mem=%dM", f.Arch, cores, kib>>10)
	for word := range strings.FieldsSeq(fields["addresses"]) {
		if address, err := netip.ParseAddr(word); err == nil && address.IsGlobalUnicast() {
			f.Address = address.Unmap().String()
			break
		}
	}
	return f
}

// ParseOSRelease returns the base that an os-release file describes.
func ParseOSRelease(text string) charm.Base {
	fields := shell.Variables(text)
	// A rolling distribution has no version.
	base, err := charm.ParseBase(fields["ID"] + "@" + cmp.Or(fields["VERSION_ID"], fields["VERSION_CODENAME"], "rolling"))
	if err != nil {
		return charm.Base{Name: "genericlinux", Channel: "unknown"}
	}
	return base
}
