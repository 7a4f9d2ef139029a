package lxdhost

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/systemd"
)

// move puts an interface into a new bridge, which takes over its addresses and
// routes. The bridge has its MAC too, so the neighbours notice nothing.
type move struct {
	port   link
	routes []route
	bridge string
}

// plan is a change to the host's network, as lines of shell.
type plan struct {
	// try leaves nothing that would outlast a reboot, and stops at its first failure.
	try []string
	// undo works after any part of try, or of itself.
	undo []string
	// keep makes the change last. It can be repeated, even after a reboot.
	keep []string
}

// forward returns the commands that make the move.
func (m move) forward() []string {
	port := m.port.Name
	lines := []string{
		command("ip", "link", "add", "name", m.bridge, "address", m.port.MAC, "mtu", strconv.Itoa(m.port.MTU), "type", "bridge", "stp_state", "0", "forward_delay", "0"),
		command("ip", "link", "set", "dev", m.bridge, "up"),
	}
	lines = append(lines, m.addAddresses(m.bridge)...)
	lines = append(lines, command("ip", "link", "set", "dev", port, "master", m.bridge))
	for _, r := range slices.Backward(m.routes) {
		lines = append(lines, perhaps(m.route("delete", r, port)))
	}
	// Backwards, since a primary address takes the secondary ones with it.
	for _, a := range slices.Backward(m.port.Addresses) {
		lines = append(lines, command("ip", "address", "delete", a.prefix().String(), "dev", port))
	}
	return append(lines, m.addRoutes(m.bridge)...)
}

// back returns the commands that take it back.
func (m move) back() []string {
	var lines []string
	for _, r := range m.routes {
		// One with several next hops could outlive the bridge.
		lines = append(lines, perhaps(m.route("delete", r, m.bridge)))
	}
	lines = append(lines, command("ip", "link", "delete", "dev", m.bridge), command("ip", "link", "set", "dev", m.port.Name, "up"))
	return slices.Concat(lines, m.addAddresses(m.port.Name), m.addRoutes(m.port.Name))
}

func (m move) addAddresses(device string) (lines []string) {
	for _, a := range m.port.Addresses {
		words := []string{"ip", "address", "replace", a.prefix().String(), "dev", device, "scope", a.Scope}
		if a.Broadcast != "" {
			words = append(words, "broadcast", a.Broadcast)
		}
		if a.Metric != 0 {
			words = append(words, "metric", strconv.Itoa(a.Metric))
		}
		if seconds := strconv.FormatInt(max(a.Lifetime, 1), 10); a.Dynamic {
			words = append(words, "valid_lft", seconds, "preferred_lft", seconds)
		}
		if a.NoPrefixRoute {
			words = append(words, "noprefixroute")
		}
		if a.IP.Is6() {
			words = append(words, "nodad") // It is the host's already, and is needed at once.
		}
		lines = append(lines, command(words...))
	}
	return lines
}

func (m move) addRoutes(device string) (lines []string) {
	for _, r := range m.routes {
		// "replace" would take the place of another interface's route to the same network.
		line := m.route("append", r, device)
		if !r.lasting() {
			line = perhaps(line) // A router may have advertised it again by now.
		}
		lines = append(lines, line)
	}
	return lines
}

// route returns a command for one of the port's routes, as it is on a device.
func (m move) route(verb string, r route, device string) string {
	words := append([]string{"ip", r[0], "route", verb}, r[1:]...)
	for i := 1; i < len(words); i++ {
		if words[i-1] == "dev" && words[i] == m.port.Name {
			words[i] = device
		}
	}
	return command(words...)
}

const bootUnit = `[Unit]
Description=Bridge %s, made by Reeve for containers
Wants=network-online.target
After=network-online.target
Before=%s lxd.service incus.service snap.lxd.daemon.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh %s
`

// The wait is for an interface that comes up late. If the addresses never come,
// the host has been renumbered, and the old ones would cut it off.
const bootScript = `# Made by Reeve, to put the host's containers on its network.
! ip link show dev %s >/dev/null 2>&1 || exit 0
tries=0
until %s; do
	[ $((tries += 1)) -le 30 ] || { echo "the interface no longer has its addresses, so it is not bridged" >&2; exit 1; }
	sleep 1
done
%s &&
exit 0
%s
exit 1
`

// direct is the plan for an interface that nothing looks after once it is up, as
// under ifupdown. A unit repeats the move at each boot.
func (m move) direct(root string) plan {
	atBoot := m
	atBoot.port.Addresses = slices.DeleteFunc(slices.Clone(m.port.Addresses), func(a address) bool { return !a.lasting() })
	atBoot.routes = slices.DeleteFunc(slices.Clone(m.routes), func(r route) bool { return !r.lasting() })
	unchanged := []string{"true"}
	for _, a := range atBoot.port.Addresses {
		unchanged = append(unchanged, command("ip", "-oneline", "address", "show", "dev", m.port.Name)+" | "+command("grep", "-qF", " "+a.prefix().String()+" "))
	}
	script, unit := filepath.Join(root, "etc/reeve", m.bridge+".sh"), "reeve-"+m.bridge+".service"
	units := filepath.Join(root, "etc/systemd/system")
	wants := filepath.Join(units, "multi-user.target.wants")
	return plan{try: m.forward(), undo: m.back(), keep: []string{
		write(script, "644", fmt.Sprintf(bootScript, m.bridge, strings.Join(unchanged, " && "), all(atBoot.forward()), strings.Join(atBoot.back(), "\n"))),
		write(filepath.Join(units, unit), "644", fmt.Sprintf(bootUnit, m.bridge, systemd.Agent.Unit(), script)),
		command("mkdir", "-p", wants), command("ln", "-sf", filepath.Join(units, unit), wants), command("sync", wants),
	}}
}

// command returns a line of shell in which each word stands for itself.
func command(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if word == "" || strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789./:_-") != "" {
			quoted[i] = shell.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

func perhaps(line string) string { return "{ " + line + " 2>/dev/null || true; }" }

func all(lines []string) string { return strings.Join(lines, " &&\n") }

// write calls the function of that name in guard.sh.
func write(path, mode, content string) string { return command("write", path, mode, content) }
