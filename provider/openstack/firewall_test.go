package openstack

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
)

var web = network.Admit(network.TCP(80), network.Anywhere()[:1])

func member(instance provider.Instance, rules ...network.Rule) provider.Member {
	return provider.Member{InstanceID: instance.ID, Machine: instance.Tags.Machine, Token: instance.Tags.Token, Rules: rules}
}

func (w *world) firewall(rules []network.Rule, members ...provider.Member) provider.Firewall {
	return provider.Firewall{Tags: w.model, Settings: w.settings, Rules: rules, Members: members}
}

// setFirewall also checks that one pass is enough.
func (w *world) setFirewall(rules []network.Rule, members ...provider.Member) {
	w.Helper()
	pass := func() {
		w.Helper()
		w.must(w.cloud.SetFirewall(w.ctx, w.firewall(rules, members...)))
	}
	pass()
	w.none("changes in a second pass", only(w.callsOf(pass), func(call string) bool { return !strings.HasPrefix(call, "GET") }))
}

func (w *world) description() string {
	return "reeve controller=" + w.model.Controller + " model=" + w.model.Model
}

func (w *world) described(description string) (ids []string) {
	for _, g := range w.hand.List("network/security-groups?description=" + url.QueryEscape(description)) {
		ids = append(ids, g.Text("id"))
	}
	return sorted(ids...)
}

func (w *world) theGroup(description string) string {
	w.Helper()
	ids := w.described(description)
	if len(ids) != 1 {
		w.Fatalf("got groups %v, want one described as %q", ids, description)
	}
	return ids[0]
}

func (w *world) sharedGroup() string {
	w.Helper()
	return w.theGroup(w.description())
}

func (w *world) ownGroup(instance provider.Instance) string {
	w.Helper()
	return w.theGroup(w.description() + " token=" + instance.Tags.Token)
}

func (w *world) groupsOf(instance provider.Instance) (ids []string) {
	for _, p := range w.hand.List("network/ports?device_id=" + instance.ID) {
		ids = append(ids, p.Texts("security_groups")...)
	}
	return sorted(ids...)
}

// attach replaces a server's groups by hand.
func (w *world) attach(instance provider.Instance, groups ...string) {
	p := w.hand.List("network/ports?device_id=" + instance.ID)[0]
	w.hand.Do(http.MethodPut, "network/ports/"+p.Text("id"), object{"port": object{"security_groups": append([]string{}, groups...)}})
}

// addRule admits a TCP port from anywhere by hand, spelt as Reeve would not.
func (w *world) addRule(group string, port int) {
	w.hand.Create("network/security-group-rules", object{
		"security_group_id": group, "direction": "ingress", "protocol": "6", "port_range_min": port, "port_range_max": port, "remote_ip_prefix": "0.0.0.0/0",
	})
}

func ruleText(r object) string {
	return fmt.Sprintf("%s %s %s:%d-%d %s", r["direction"], r["ethertype"], r.Text("protocol"), r.Number("port_range_min"), r.Number("port_range_max"),
		cmp.Or(r.Text("remote_group_id"), r.Text("remote_ip_prefix"), "any"))
}

func (w *world) rulesOf(group string) (texts []string) {
	for _, r := range w.hand.List("network/security-group-rules?security_group_id=" + group) {
		texts = append(texts, ruleText(r))
	}
	return sorted(texts...)
}

func (w *world) deleteRules(group, prefix string) {
	for _, r := range w.hand.List("network/security-group-rules?security_group_id=" + group) {
		if strings.HasPrefix(ruleText(r), prefix) {
			w.hand.Do(http.MethodDelete, "network/security-group-rules/"+r.Text("id"), nil)
		}
	}
}

func sorted(texts ...string) []string { return slices.Sorted(slices.Values(texts)) }

// peers returns the rules that let some groups' members in, and everything out.
func peers(groups ...string) []string {
	texts := []string{"egress IPv4 :0-0 any", "egress IPv6 :0-0 any"}
	for _, g := range groups {
		texts = append(texts, "ingress IPv4 :0-0 "+g, "ingress IPv6 :0-0 "+g)
	}
	return texts
}

// usual returns the rules of a shared group that admits ssh.
func usual(groups ...string) []string {
	return plus(peers(groups...), "ingress IPv4 tcp:22-22 any", "ingress IPv6 tcp:22-22 any")
}

func plus(texts []string, more ...string) []string { return sorted(slices.Concat(texts, more)...) }

func TestAMachineHasItsOwnGroupOnlyWhileItHasRules(t *testing.T) {
	w := newWorld(t)
	a, b := w.start(), w.start()
	shared := w.sharedGroup()
	w.setFirewall(ssh, member(a, web...), member(b))
	own := w.ownGroup(a)
	w.equal("groups of the exposed", w.groupsOf(a), sorted(shared, own))
	w.equal("groups of the other", w.groupsOf(b), []string{shared})
	w.equal("rules", w.rulesOf(own), []string{"ingress IPv4 tcp:80-80 any"})

	office := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("2001:db8::/32")}
	changed := slices.Concat(network.Admit(network.PortRange{Protocol: "icmp"}, office), network.Admit(network.PortRange{Protocol: "udp", From: 1, To: 65535}, office[:1]))
	w.setFirewall(network.Admit(network.TCP(22), office[:1]), member(a, changed...), member(b))
	w.equal("changed rules", w.rulesOf(own), []string{"ingress IPv4 icmp:0-0 192.0.2.0/24", "ingress IPv4 udp:0-0 192.0.2.0/24", "ingress IPv6 ipv6-icmp:0-0 2001:db8::/32"})
	w.equal("changed shared rules", w.rulesOf(shared), plus(peers(shared), "ingress IPv4 tcp:22-22 192.0.2.0/24"))

	w.setFirewall(ssh, member(b), provider.Member{InstanceID: uuid.NewString(), Token: "vanished", Rules: web})
	w.equal("groups of a server that is no member", w.groupsOf(a), sorted(shared, own))
	w.equal("its rules", len(w.rulesOf(own)), 3)

	w.setFirewall(ssh, member(a), member(b))
	w.equal("groups of the unexposed", w.groupsOf(a), []string{shared})
	w.equal("all groups", w.gained("network/security-groups"), []string{"network/security-groups/" + shared})
}

func TestTwoSecurityGroupsWithOneName(t *testing.T) {
	t.Run("an old group is brought up to date in place", func(t *testing.T) {
		w := newWorld(t)
		old := w.start()
		shared := w.sharedGroup()
		w.addRule(shared, 8443)
		want := plus(usual(shared), "ingress IPv4 6:8443-8443 0.0.0.0/0")

		w.deleteRules(shared, "ingress IPv6")
		w.setFirewall(ssh, member(old))
		w.equal("rules after a pass", w.rulesOf(w.sharedGroup()), want)

		w.deleteRules(shared, "ingress IPv6")
		w.equal("a new server's groups", w.groupsOf(w.start()), []string{shared})
		w.equal("rules after a start", w.rulesOf(w.sharedGroup()), want)
	})

	t.Run("somebody else's group of the same name is left alone", func(t *testing.T) {
		w := newWorld(t)
		other := w.hand.Create("network/security-groups", object{"name": nameOf(w.model, "")})
		got := w.start()
		w.setFirewall(ssh, member(got))
		w.equal("the server's groups", w.groupsOf(got), []string{w.sharedGroup()})
		w.must(w.cloud.Destroy(w.ctx, got.ID))
		w.tidy()
		w.equal("what is left", w.gained(""), []string{"network/security-groups/" + other})
		w.equal("its rules", w.rulesOf(other), peers())
	})

	t.Run("members of duplicates reach each other", func(t *testing.T) {
		w := newWorld(t)
		a, b := w.start(), w.start()
		first := w.sharedGroup()
		second := w.hand.Create("network/security-groups", object{"name": nameOf(w.model, ""), "description": w.description()})
		w.attach(b, second)
		w.setFirewall(ssh, member(a), member(b))
		w.equal("the first's rules", w.rulesOf(first), usual(first, second))
		w.equal("the second's rules", w.rulesOf(second), usual(first, second))

		c := w.start()
		if got := w.groupsOf(c); len(got) != 1 || got[0] != first && got[0] != second {
			t.Errorf("a new server has groups %v, want %s or %s", got, first, second)
		}
		for _, instance := range []provider.Instance{a, b, c} {
			w.must(w.cloud.Destroy(w.ctx, instance.ID))
		}
		w.tidy()
		w.none("leftovers", w.gained(""))
	})

	t.Run("a duplicate that another process makes during a start is joined", func(t *testing.T) {
		w := newWorld(t)
		w.proxy.SetPlan(func(call string) (none openstacktest.Fault) {
			if call == "POST /security-groups" {
				if _, err := w.hand.Try(w.ctx, http.MethodPost, "network/security-groups", object{"security_group": object{"name": nameOf(w.model, ""), "description": w.description()}}); err != nil {
					t.Error(err)
				}
			}
			return none
		})
		got := w.start()
		both := w.described(w.description())
		w.equal("groups", len(both), 2)
		for _, g := range both {
			w.equal("rules", w.rulesOf(g), usual(both...))
		}
		w.setFirewall(ssh, member(got))
		w.equal("groups once the unused one has gone", w.described(w.description()), w.groupsOf(got))
	})

	t.Run("duplicates of a machine's group are all closed", func(t *testing.T) {
		w := newWorld(t)
		got := w.start()
		w.setFirewall(ssh, member(got, web...))
		twin := w.hand.Create("network/security-groups", object{"name": nameOf(w.model, "0"), "description": w.description() + " token=" + got.Tags.Token})
		w.attach(got, append(w.groupsOf(got), twin)...)
		w.setFirewall(ssh, member(got, web...))
		w.equal("groups", w.groupsOf(got), sorted(w.sharedGroup(), w.ownGroup(got)))
		w.equal("rules", w.rulesOf(w.ownGroup(got)), []string{"ingress IPv4 tcp:80-80 any"})
	})

	t.Run("deleted rules and groups are repaired", func(t *testing.T) {
		w := newWorld(t)
		a, b := w.start(), w.start()
		repair := func() { w.setFirewall(ssh, member(a, web...), member(b)) }
		repair()
		old := w.sharedGroup()
		w.deleteRules(old, "")
		w.deleteRules(w.ownGroup(a), "")
		repair()
		w.equal("shared rules", w.rulesOf(old), usual(old))
		w.equal("own rules", w.rulesOf(w.ownGroup(a)), []string{"ingress IPv4 tcp:80-80 any"})

		w.attach(a)
		w.attach(b)
		w.hand.Do(http.MethodDelete, "network/security-groups/"+w.ownGroup(a), nil)
		w.hand.Do(http.MethodDelete, "network/security-groups/"+old, nil)
		repair()
		shared := w.sharedGroup()
		w.equal("the new group's rules", w.rulesOf(shared), usual(shared))
		w.equal("groups of the exposed", w.groupsOf(a), sorted(shared, w.ownGroup(a)))
		w.equal("groups of the other", w.groupsOf(b), []string{shared})
	})

	t.Run("Nova's refusal is one line", func(t *testing.T) {
		w := newWorld(t)
		w.proxy.SetPlan(func(call string) (none openstacktest.Fault) {
			if call == "POST /servers" {
				listed, _ := w.hand.Try(w.ctx, http.MethodGet, "network/security-groups?description="+url.QueryEscape(w.description()), nil)
				for _, g := range listed.Objects("security_groups") {
					_, _ = w.hand.Try(w.ctx, http.MethodDelete, "network/security-groups/"+g.Text("id"), nil)
				}
			}
			return none
		})
		_, err := w.cloud.Start(w.ctx, w.spec())
		w.refused(err, transient, "security_group")
		w.none("leftovers", w.gained(""))
	})
}

func TestWhatWasAddedByHandStays(t *testing.T) {
	w := newWorld(t)
	got := w.start()
	shared := w.sharedGroup()
	// The operator's group arrives just as Reeve is changing the same port.
	theirs := w.hand.Create("network/security-groups", object{"name": "monitoring"})
	port := "network/ports/" + w.hand.List("network/ports?device_id=" + got.ID)[0].Text("id")
	raced := false
	w.proxy.SetPlan(func(call string) (none openstacktest.Fault) {
		if call == "PUT /ports/ID" && !raced {
			raced = true
			_, _ = w.hand.Try(w.ctx, http.MethodPut, port, object{"port": object{"security_groups": []string{shared, theirs}}})
		}
		return none
	})
	w.setFirewall(ssh, member(got, web...))
	own := w.ownGroup(got)
	w.equal("groups", w.groupsOf(got), sorted(shared, own, theirs))

	w.addRule(own, 443)
	w.deleteRules(shared, "egress IPv4")
	w.hand.Create("network/security-group-rules", object{"security_group_id": shared, "direction": "egress", "remote_ip_prefix": "10.0.0.0/8"})
	narrowed := w.rulesOf(shared)
	w.setFirewall(ssh, member(got, network.Admit(network.TCP(443), network.Anywhere()[:1])...))
	w.equal("rules when the operator's is the one wanted", w.rulesOf(own), []string{"ingress IPv4 6:443-443 0.0.0.0/0"})

	w.setFirewall(ssh, member(got))
	w.equal("rules once unexposed", w.rulesOf(own), []string{"ingress IPv4 6:443-443 0.0.0.0/0"})
	w.equal("groups once unexposed", w.groupsOf(got), sorted(shared, own, theirs))
	w.equal("shared rules", w.rulesOf(shared), narrowed)
}

func TestARuleAddedByHandAtTheSameMomentIsSuccess(t *testing.T) {
	w := newWorld(t)
	got := w.start()
	shared := w.sharedGroup()
	w.proxy.SetPlan(func(call string) (none openstacktest.Fault) {
		if call == "POST /security-group-rules" {
			_, _ = w.hand.Try(w.ctx, http.MethodPost, "network/security-group-rules", object{"security_group_rule": object{
				"security_group_id": shared, "direction": "ingress", "protocol": "6", "port_range_min": 80, "port_range_max": 80,
			}})
		}
		return none
	})
	w.setFirewall(slices.Concat(ssh, web), member(got))
	w.equal("rules", w.rulesOf(shared), plus(usual(shared), "ingress IPv4 6:80-80 any"))
}

func TestTheQuotaOfGroups(t *testing.T) {
	w := newWorld(t)
	a, b := w.start(), w.start()
	w.setQuota("security_group", len(w.hand.List("network/security-groups"))+1)
	err := w.cloud.SetFirewall(w.ctx, w.firewall(ssh, member(a, web...), member(b, web...)))
	w.refused(err, provider.ErrCapacity, "quota of security groups", "firewall-mode=global")
	w.equal("groups of the first", w.groupsOf(a), sorted(w.sharedGroup(), w.ownGroup(a)))

	// One pass both frees a group and uses its place.
	w.setFirewall(ssh, member(b, web...), member(a))
	w.equal("groups of the second", w.groupsOf(b), sorted(w.sharedGroup(), w.ownGroup(b)))
}

func TestFirewallSettings(t *testing.T) {
	w := newWorld(t)
	w.none("calls with no members", w.callsOf(func() { w.setFirewall(ssh) }))
	standard := w.hand.List("network/security-groups?name=default")[0].Text("id")

	w.settings["firewall-mode"] = "none"
	bare := w.start()
	w.none("calls in mode none", w.callsOf(func() { w.setFirewall(ssh, member(bare, web...)) }))
	w.none("groups in mode none", w.gained("network/security-groups"))
	w.equal("what Nova gives a server", w.groupsOf(bare), []string{standard})

	w.settings["firewall-mode"], w.settings["use-default-secgroup"] = "instance", "true"
	w.equal("groups with use-default-secgroup", w.groupsOf(w.start()), sorted(standard, w.sharedGroup()))
}

func TestAnAdoptedServerLeavesItsFormerGroups(t *testing.T) {
	w := newWorld(t)
	kept := w.start("allocate-public-ip=true")
	w.setFirewall(ssh, member(kept, web...))

	w.model.Controller, w.model.Model = uuid.NewString(), uuid.NewString()
	w.setFirewall(ssh, member(kept, web...))
	w.equal("groups", w.groupsOf(kept), sorted(w.sharedGroup(), w.ownGroup(kept)))
	w.tidy()
	w.equal("groups after tidying", w.groupsOf(kept), sorted(w.sharedGroup(), w.ownGroup(kept)))

	w.must(w.cloud.Destroy(w.ctx, kept.ID))
	w.tidy()
	w.none("leftovers", w.gained(""))
}

func TestIdleCallsDoNotGrowWithMachines(t *testing.T) {
	w := newWorld(t)
	var members []provider.Member
	idleWith := func(more int) []string {
		for range more {
			members = append(members, member(w.start("allocate-public-ip=true"), web...))
		}
		w.setFirewall(ssh, members...)
		return w.callsOf(func() {
			w.must(w.cloud.SetFirewall(w.ctx, w.firewall(ssh, members...)))
			w.tidy()
		})
	}
	want := []string{"GET /security-groups", "GET /ports", "GET /servers/detail", "GET /floatingips", "GET /security-groups"}
	w.equal("calls with one machine", idleWith(1), want)
	w.equal("calls with four", idleWith(3), want)
}
