// Package systemd says where Reeve's daemons live on a machine, and writes the
// shell that installs and removes their services.
//
// Each script is a fragment for sh to run as root. It is one command, which
// reads no input, can be repeated, and fails if any of its steps does.
package systemd

import (
	"os"
	"path"
	"strings"

	"github.com/reeve-project/reeve/internal/builds"
)

// Service is one of Reeve's daemons.
type Service string

// A machine may have either, or both.
const (
	Controller Service = "controller"
	Agent      Service = "agent"
)

const (
	root     = "/var/lib/reeve"
	unitsDir = "/etc/systemd/system"
)

// Unit returns the name that systemctl and journalctl know it by.
func (s Service) Unit() string { return "reeve-" + string(s) + ".service" }

// Dir returns the folder that holds all its files.
func (s Service) Dir() string { return path.Join(root, string(s)) }

// Binary returns where its copy of Reeve belongs.
func (s Service) Binary() string { return path.Join(s.Dir(), "reeve") }

// IsThisProcess reports whether the daemon that was given dir is the installed
// service, and so has a machine of its own. One on the local cloud never is.
func (s Service) IsThisProcess(dir string) bool {
	// Compared as files, since /var/lib may hold a link to another disk.
	running, errRunning := os.Stat(builds.Running)
	is := func(binary string) bool {
		installed, err := os.Stat(binary)
		return err == nil && errRunning == nil && os.SameFile(running, installed)
	}
	// In this order, since a candidate may be installed between the two.
	return path.Clean(dir) == s.Dir() && (is(s.Binary()+builds.CandidateSuffix) || is(s.Binary()))
}

// RemovedSuffix is what the agent adds to the name of its Dir to uninstall
// itself. Its unit does the rest when the agent ends or next fails to start,
// so no crash can leave the job half done.
const RemovedSuffix = ".removed"

// RemovalUnit is the passing unit in which that is done.
const RemovalUnit = "reeve-agent-removal.service"

// KillMode spares mongod for the next controller to adopt, and the daemons that
// hooks have started; the main process stops what should end with it. OOMPolicy
// keeps it running when the kernel kills one of those others.
const unit = `[Unit]
Description=Reeve {name}
Wants=network-online.target
After=network-online.target
RequiresMountsFor={dir}
StartLimitIntervalSec=0

[Service]
Type=exec
{exec}
Environment=HOME=/root LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin
SyslogIdentifier=reeve-{name}
Restart=always
RestartSec=1
KillMode=process
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

const (
	controllerExec = `ExecStart={binary} controller-daemon {dir}
LimitNOFILE=1048576`

	// The removal has a unit of its own: one that loses its file while it is still
	// stopping forgets its KillMode. The renamed folder goes last, since it is the
	// record that the removal is owed.
	agentExec = `ExecStart={binary} machine-agent {dir}
ExecStopPost=-/bin/sh -c '[ ! -d {removed} ] || [ -e {dir} ] || \
	systemd-run --quiet --no-block --collect --unit={removal} /bin/sh -c " \
	systemctl stop {unit}; systemctl reset-failed {unit} 2>/dev/null; \
	find {removed} -xdev -mindepth 1 -delete; rm -f {link} {file}; systemctl daemon-reload; \
	rmdir {removed}; rmdir --ignore-fail-on-non-empty {root}"'`
)

// InstallScript writes, enables and starts the unit. Dir must be ready.
func (s Service) InstallScript() string {
	exec := controllerExec
	if s == Agent {
		exec = agentExec
	}
	return s.expand(`(
set -e
umask 022
cat >{file}.new <<'END_OF_UNIT'
` + strings.Replace(unit, "{exec}", exec, 1) + `END_OF_UNIT
sync {file}.new
mv {file}.new {file}
systemctl --quiet enable {unit}
sync {units} {units}/multi-user.target.wants
systemctl start {unit}
) </dev/null
`)
}

// A controller that is not running has left its mongod in the control group.
// The data is about to go, so there is nothing to stop gently for.
const killRest = `for _ in $(seq 300); do
	pids=$(grep -lsx '[^:]*:[^:]*:/system.slice/{unit}' /proc/[0-9]*/cgroup | cut -d/ -f3)
	[ -n "$pids" ] || break
	echo "$pids" | xargs kill -KILL 2>/dev/null || true
	sleep 0.1
done
`

// UninstallScript stops the service, and removes its unit and its files. A
// controller's mongod ends with it; what an agent's hooks left running does not.
func (s Service) UninstallScript() string {
	rest := ""
	if s == Controller {
		rest = killRest
	}
	return s.expand(`(
set -e
rm -f {link}
systemctl stop {unit} 2>/dev/null || ! systemctl --quiet is-active {unit}
` + rest + `rm -f {file} {file}.new
systemctl daemon-reload
systemctl reset-failed {unit} 2>/dev/null || true
rm -rf --one-file-system {dir} {dir}.new {removed}
rmdir {root} 2>/dev/null || true
) </dev/null
`)
}

func (s Service) expand(text string) string {
	return strings.NewReplacer(
		"{name}", string(s), "{unit}", s.Unit(), "{units}", unitsDir,
		"{file}", path.Join(unitsDir, s.Unit()), "{link}", path.Join(unitsDir, "multi-user.target.wants", s.Unit()),
		"{removal}", RemovalUnit, "{root}", root, "{dir}", s.Dir(), "{removed}", s.Dir()+RemovedSuffix, "{binary}", s.Binary(),
	).Replace(text)
}
