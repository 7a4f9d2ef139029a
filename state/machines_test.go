package state_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func constraintsOf(t *testing.T, text string) constraints.Value {
	v, err := constraints.Parse(text)
	check(t, err)
	return v
}

func machine(m *statetest.Model, id string) state.Machine {
	found, _ := m.Snapshot().Machine(id)
	return found
}

func TestAMachineKeepsTheConstraintsThatItWasAddedWith(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	url := m.AddCharm(statetest.Meta("db", "provider db sql"))
	m.Change(func(tx tx) error {
		tx.SetModelConstraints(constraintsOf(t, "mem=1G cores=2 zones=a"))
		return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 1, Constraints: constraintsOf(t, "mem=4G zones="), Placements: []string{"zone=b"}})
	})
	m.Change(func(tx tx) error { return tx.SetConstraints("db", nil) })
	m.Change(func(tx tx) error { return errOf(tx.AddUnits("db", 1, nil)) })
	m.Reload()
	equal(t, "the first", machine(m, "0").Constraints.String()+" "+machine(m, "0").Placement, "cores=2 mem=4096M zone=b")
	equal(t, "the second", machine(m, "1").Constraints.String(), "cores=2 mem=1024M zones=a")
}

func TestAUnitsAddressOnARelationIsInItsEndpointsSpace(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	url := m.AddCharm(statetest.Meta("db", "provider db sql", "provider backup s3", "provider logs syslog"))
	deploy := func(d state.Deployment) error {
		d.CharmURL, d.NumUnits = url, 1
		return m.Scope.Change(t.Context(), func(tx tx) error { return tx.Deploy(d) })
	}
	m.Change(func(tx tx) error { return tx.Configure(map[string]string{"default-space": "admin"}) })
	isKind(t, deploy(state.Deployment{Bindings: network.Bindings{"bd": "data"}}), errors.NotFound)
	isKind(t, deploy(state.Deployment{Constraints: constraintsOf(t, "spaces=^admin")}), errors.NotValid)
	check(t, deploy(state.Deployment{Bindings: network.Bindings{"db": "data", "backup": "data"}}))
	equal(t, "one interface for each space", machine(m, "0").Constraints.String(), "spaces=admin,data")

	m.Change(func(tx tx) error {
		tags, err := tx.BeginStart("0", "t", secret.Hash("nonce"))
		tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "node", Address: "10.0.0.5", Links: []network.Link{
			{Address: netip.MustParsePrefix("10.0.0.5/24"), Space: "admin"}, {Address: netip.MustParsePrefix("10.0.1.5/24"), Space: "data"},
		}})
		check(t, err)
		check(t, tx.Greet("0", "node", "boot-1"))
		return tx.Enrol("0", "nonce", secret.New())
	})
	isKind(t, deploy(state.Deployment{Name: "other", Bindings: network.Bindings{"db": "dmz"}, Placements: []string{"0"}}), errors.NotValid)
	m.Deploy("web", 1, "requirer db sql", "requirer logs syslog")
	m.Provision()
	want := map[int]string{m.Relate("web:db", "db:db"): "10.0.1.5", m.Relate("web:logs", "db:logs"): "10.0.0.5"}
	m.RunHooks()
	for id, address := range want {
		bag, _ := m.Snapshot().Bag(id, "db/0")
		equal(t, "ingress address", bag.Settings["ingress-address"], address)
	}
}

func TestStartsSideBySideSpreadEachApplicationOverZones(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("web", 1)
	m.Deploy("db", 4)
	var chosen []string
	m.Change(func(tx tx) error {
		for _, machine := range tx.Unstarted() {
			chosen = append(chosen, strings.Join(tx.SpreadOver(machine.ID, []string{"a", "b", "c"}), ""))
		}
		return nil
	})
	equal(t, "zones to try", chosen, []string{"abc", "abc", "bca", "cab", "abc"})
}

func TestOnlyWhatIsOpenAndExposedIsAnOpening(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1, "provider db sql", "provider admin http")
	m.Provision()
	run, _ := statetest.Owed(m.Snapshot(), "db/0")
	ports := network.OpenPorts{network.TCP(1): {network.AllEndpoints}, network.TCP(2): {"db"}, network.TCP(3): {"admin"}}
	m.Change(func(tx tx) error {
		return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Ports: &ports}})
	})
	to := func(cidr string) state.Exposure {
		return state.Exposure{CIDRs: []netip.Prefix{netip.MustParsePrefix(cidr)}}
	}
	for _, step := range []struct {
		change func(tx) error
		want   string
	}{
		{func(tx tx) error { return tx.Expose("db", map[string]state.Exposure{"db": to("10.0.0.0/8")}) }, "1/tcp[10.0.0.0/8] 2/tcp[10.0.0.0/8]"},
		{func(tx tx) error { return tx.Expose("db", nil) }, "1/tcp[0.0.0.0/0 ::/0] 1/tcp[10.0.0.0/8] 2/tcp[10.0.0.0/8] 3/tcp[0.0.0.0/0 ::/0]"},
		{func(tx tx) error { return tx.Unexpose("db", []string{"db"}) }, "1/tcp[0.0.0.0/0 ::/0] 2/tcp[0.0.0.0/0 ::/0] 3/tcp[0.0.0.0/0 ::/0]"},
		{func(tx tx) error { return tx.Unexpose("db", nil) }, ""},
	} {
		m.Change(step.change)
		m.Reload()
		var got []string
		for _, o := range m.Snapshot().Openings("0") {
			got = append(got, fmt.Sprintf("%v%v", o.Ports, o.CIDRs))
		}
		equal(t, "openings", strings.Join(got, " "), step.want)
	}
}

func TestAChangeOfPortsKeepsWhatAnotherMadeMeanwhile(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1)
	m.Change(func(tx tx) error { return errOf(tx.AddUnits("db", 1, []string{"0"})) })
	m.Provision()
	commit := func(unit string, changes network.OpenPorts) error {
		run := hook.Run{Seq: m.Snapshot().Progress(unit).Seq + 1, Hook: hook.Hook{Kind: hook.UpdateStatus}}
		return m.Scope.Change(t.Context(), func(tx tx) error {
			return tx.CommitRun(unit, hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Ports: &changes}})
		})
	}
	all, wide := []string{network.AllEndpoints}, network.PortRange{Protocol: "tcp", From: 70, To: 90}
	check(t, commit("db/0", network.OpenPorts{network.TCP(80): all, network.TCP(22): all}))
	check(t, commit("db/0", network.OpenPorts{network.TCP(443): all, network.TCP(22): nil}))
	unit, _ := m.Snapshot().Unit("db/0")
	equal(t, "the ports", fmt.Sprint(unit.Ports.Ranges()), "[80/tcp 443/tcp]")

	isKind(t, commit("db/0", network.OpenPorts{wide: all}), state.ErrRefused)
	isKind(t, commit("db/1", network.OpenPorts{network.TCP(80): all}), state.ErrRefused)
	check(t, commit("db/0", network.OpenPorts{wide: all, network.TCP(80): nil}))
}

func TestAFirewallSetFromAnOldSnapshotIsStillDue(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 0)
	expose := func(tx tx) error { return tx.Expose("db", nil) }
	m.Change(expose)
	old := m.Snapshot()
	m.Change(expose)
	for _, from := range []state.Model{old, m.Snapshot()} {
		equal(t, "due", m.Snapshot().Firewall().Due, true)
		m.Change(func(tx tx) error { tx.FirewallSet(from, ""); return nil })
	}
	equal(t, "firewall", m.Snapshot().Firewall(), state.Firewall{})
}

func TestAnExistingHostIsNeverDoomed(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	enlist := func(tx tx) error {
		return errOf(tx.Enlist(state.Enlistment{Instance: state.Instance{InstanceID: "manual:h", Address: "h"}, Base: charm.Base{Name: "debian", Channel: "12"}, Token: secret.New()}))
	}
	m.Change(enlist)
	isKind(t, m.Scope.Change(t.Context(), enlist), errors.AlreadyExists)
	m.Change(func(tx tx) error {
		tx.EditLedger().Reconcile(tx.Ledger(), harvest.Listing{})
		tx.EditLedger().GiveUp("0", tx.Machines()[0].Token)
		return tx.Configure(map[string]string{"provisioner-harvest-mode": "all"})
	})
	isKind(t, m.Scope.Change(t.Context(), func(tx tx) error { return tx.RetryProvisioning("0") }), errors.NotValid)
	m.Change(func(tx tx) error { return tx.DestroyMachine("0", forced) })
	r := m.Snapshot().Ledger().Resources()[0]
	if r.State != harvest.Kept || r.Missing {
		t.Errorf("its entry is %+v", r)
	}
	isKind(t, m.Scope.ChangeLedger(t.Context(), func(tx state.LedgerTx) error { return errOf(tx.Release("manual:h")) }), errors.NotFound)
	m.Change(enlist)
}

func TestACredentialIsStoredSealed(t *testing.T) {
	t.Parallel()
	c, box := statetest.NewController(t), secret.Box(secret.New())
	credential := cloud.Credential{Name: "me", AuthType: cloud.UserPass, Attributes: map[string]string{"password": "hunter2"}}
	check(t, c.Scope.Change(t.Context(), func(tx state.ControllerTx) error { return tx.SetCredential(box, state.AdminUser, credential) }))
	c.Reload(t)
	stored, err := c.Scope.Snapshot().Credential(state.CredentialID{Owner: state.AdminUser, Name: "me"})
	check(t, err)
	if strings.Contains(fmt.Sprintf("%s", stored), "hunter2") {
		t.Errorf("the record is %s", stored)
	}
	opened, err := stored.Open(box)
	check(t, err)
	equal(t, "credential", opened, credential)
	if _, err := stored.Open(secret.Box(secret.New())); err == nil {
		t.Error("another key opened it")
	}
	if stored.Owner = "bob"; errOf(stored.Open(box)) == nil {
		t.Error("it opened as another user's")
	}
}
