package lxdhost

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const (
	patient, hasty, onlyStart = "1m", "300ms", ""
	putBack                   = "the host's network has been put back as it was"
)

// bridged returns what a state becomes when eth0 is bridged.
func bridged(state string) string {
	lines := slices.Collect(strings.Lines(strings.ReplaceAll(state, "eth0", "br-eth0") + "br-eth0:\nmaster br-eth0\n"))
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (s *site) bridge() {
	s.t.Helper()
	if out, err := s.try(s.agent(patient)); out != "br-eth0" || err != nil {
		s.t.Fatalf("the agent said %q, %v", out, err)
	}
}

func (s *site) fail(patience string, words ...string) {
	s.t.Helper()
	out, err := s.try(s.agent(patience))
	if err == nil || strings.Contains(out, "\n") {
		s.t.Errorf("the agent said %q, %v; want one line of failure", out, err)
	}
	wantWords(s.t, out, words...)
}

// atStep has a script run in place of the nth change that ip is asked for. It
// returns whether that came to happen.
func (s *site) atStep(n int, script string) (reached func() bool) {
	ip, _ := exec.LookPath("ip")
	count, mark := s.path("count"), s.path(fmt.Sprint("reached", n))
	putFile(s.t, count, "0")
	s.standIn("ip", fmt.Sprintf(`case "$*" in *show*) ;; *)
		read n <%[1]s; echo $((n + 1)) >%[1]s
		if [ $n = %[2]d ]; then : >%[3]s; %[4]s; fi
	esac
	exec %[5]s "$@"`, count, n, mark, script, ip))
	return func() bool { return os.Remove(mark) == nil }
}

func TestABridgeTakesOverItsInterfaceAndComesBackAtBoot(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := s.state()
	s.bridge()
	s.wantState("once bridged", bridged(before))
	wantWords(t, s.sh("ip link show br-eth0"), "mtu 1400", hostMAC)

	container := newNamespace(t)
	s.sh("ip link add veth0 master br-eth0 mtu 1400 up type veth peer name eth0 netns " + container.path)
	container.sh("ip link set eth0 up; ip address add 10.0.0.200/24 dev eth0; ip route add default via 10.0.0.1")
	s.wantReach(container, controller)

	reached := s.atStep(0, "exit 1")
	if s.bridge(); reached() {
		t.Error("a bridge that exists was changed")
	}

	unit := readFile(s.path("etc/systemd/system/multi-user.target.wants/reeve-br-eth0.service"))
	_, atBoot, _ := strings.Cut(unit, "ExecStart=")
	rebooted := newSite(t)
	rebooted.sh(atBoot + atBoot)
	rebooted.wantState("after a reboot", bridged(before))

	renumbered := newSite(t)
	renumbered.sh("ip address delete 10.0.0.6/24 dev eth0; ip address add 10.0.0.7/24 dev eth0")
	renumbered.standIn("sleep", "")
	before = renumbered.state()
	wantWords(t, renumbered.sh("! PATH="+renumbered.path("bin")+":$PATH "+atBoot), "no longer has its addresses")
	renumbered.wantState("after a reboot with other addresses", before)
}

func TestABridgeThatLosesTheControllerIsRolledBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := s.state()
	// As with a firewall that admits only what leaves by eth0.
	s.atStep(2, "ip rule add to 172.16.0.1 prohibit")
	s.fail(hasty, "cannot bridge the host's eth0", "the controller cannot be reached", putBack)
	s.sh("ip rule delete to 172.16.0.1 prohibit")
	s.wantState("after the failure", before)
	if exists(s.path("etc")) {
		t.Error("a change that failed was saved")
	}

	s.listener.Close()
	reached := s.atStep(0, "exit 1")
	if s.fail(hasty, "none was made"); reached() {
		t.Error("the network was changed with no way to check it")
	}
}

func TestASetUpThatIsCutShortIsRolledBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := s.state()
	// Either of the two processes does it alone.
	for _, victim := range []string{"$AGENT_PID", "$PPID"} {
		reached := s.atStep(8, "kill -KILL "+victim)
		if _, err := s.try(s.agent(patient)); err == nil || !reached() {
			t.Fatalf("%s was not killed", victim)
		}
		s.awaitGuard()
		s.wantState("with "+victim+" killed", before)
	}

	step := 0
	for ; ; step++ {
		reached := s.atStep(step, "kill -KILL $AGENT_PID $PPID; exit")
		if _, _ = s.try(s.agent(patient)); !reached() {
			break
		}
		_, err := s.try(s.agent(onlyStart))
		must(t, err)
		s.wantState(fmt.Sprint("with both killed at step ", step), before)
	}
	if step < 10 {
		t.Errorf("only %d steps were cut short", step)
	}
	s.wantState("with nothing in the way", bridged(before))
}

func TestACommandThatFailsIsNamedAndRolledBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := s.state()
	s.atStep(5, "echo 'RTNETLINK answers: Device or resource busy' >&2; exit 2")
	s.fail(patient, "Device or resource busy", putBack)
	s.wantState("after the failure", before)
}

func TestAFrozenAgentsChangeIsRolledBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	before := s.state()
	reached := s.atStep(1, "kill -STOP $AGENT_PID")
	agent := s.agent(hasty)
	var err error
	s.do(func() { err = agent.Start() })
	must(t, err)
	defer func() { _ = agent.Process.Kill() }()
	s.await("the agent freezes", reached)
	s.awaitGuard()
	s.wantState("with the agent frozen", before)
	must(t, agent.Process.Signal(syscall.SIGCONT))
	if agent.Wait() == nil {
		t.Error("the agent woke to believe that it had a bridge")
	}
}

func TestAnInterfaceThatADaemonLooksAfterIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.sh("ip address change 10.0.0.5/24 dev eth0 valid_lft 600 preferred_lft 600")
	reached := s.atStep(0, "exit 1")
	s.fail(patient, "a DHCP client looks after it", "put the interface in a bridge yourself")
	index, _, _ := strings.Cut(s.sh("ip -o link show eth0"), ":")
	putFile(t, s.path("run/systemd/netif/links/"+index), "# private\nADMIN_STATE=configured\nNETWORK_FILE=/etc/systemd/network/a.network\n")
	if s.fail(patient, "systemd-networkd looks after it"); reached() {
		t.Error("the network was changed")
	}
}

func TestNetplansFilesChangeOnlyOnceTheBridgeIsProven(t *testing.T) {
	t.Parallel()
	const original = "network:\n  ethernets:\n    eth0:\n      addresses: [10.0.0.5/24]\n"
	s := newSite(t)
	before, lasting, trial := s.state(), s.path("etc/netplan/50-cloud-init.yaml"), s.path("run/netplan/50-cloud-init.yaml")
	putFile(t, lasting, original)
	putFile(t, s.path("etc/cloud/cloud.cfg.d/README"), "")
	netplan := func(then string) {
		s.standIn("netplan", fmt.Sprintf(`grep -qs br-eth0 %s && ! grep -q br-eth0 %s || exit 1
			ip link add br-eth0 address %s up type bridge; ip link set eth0 master br-eth0; ip address flush dev eth0 scope global
			ip address add 10.0.0.5/24 dev br-eth0; ip route add default via 10.0.0.1
			%s`, trial, lasting, hostMAC, then))
	}

	netplan("")
	s.fail(hasty, "it did not get the address 10.0.0.6/24", putBack)
	s.wantState("after a failure, though netplan cannot undo it", before)
	if readFile(lasting) != original || exists(trial) {
		t.Error("the failed change is still in netplan's files")
	}

	netplan("ip address add 10.0.0.6/24 dev br-eth0; ip address add fd00::5/64 dev br-eth0 nodad; ip route replace default via fd00::1 dev br-eth0 metric 50")
	s.bridge()
	wantWords(t, readFile(lasting), "br-eth0")
	wantWords(t, readFile(s.path("etc/cloud/cloud.cfg.d/99-reeve-network.cfg")), "disabled")
	if readFile(lasting+".before-br-eth0") != original || exists(trial) {
		t.Error("want a copy of the old file, and no trial file")
	}
}
