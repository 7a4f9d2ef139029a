package firewaller

import (
	"slices"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

// plan is the firewall that a model wants, with spaces not yet turned into subnets.
type plan struct {
	tags     provider.Tags
	settings modelconfig.Config
	always   []network.Rule
	machines []machine
}

type machine struct {
	member   provider.Member
	openings []state.Opening
}

func planFor(model state.Model, always []network.Rule) plan {
	info := model.Info()
	p := plan{tags: provider.Tags{Controller: info.Controller, Model: info.UUID, ModelName: info.Label()}, settings: info.Config, always: always}
	if info.Config.FirewallMode() == modelconfig.FirewallNone {
		return p
	}
	for _, m := range model.Machines() {
		if m.InCloud() && m.Life != state.Dead {
			p.machines = append(p.machines, machine{provider.Member{InstanceID: m.InstanceID, Machine: m.ID, Token: m.Token}, model.Openings(m.ID)})
		}
	}
	return p
}

func (p plan) namesSpaces() bool {
	return slices.ContainsFunc(p.machines, func(m machine) bool {
		return slices.ContainsFunc(m.openings, func(o state.Opening) bool { return len(o.Spaces) > 0 })
	})
}

func (p plan) firewall(subnets []network.Subnet) provider.Firewall {
	want := provider.Firewall{Tags: p.tags, Settings: p.settings, Rules: provider.SharedRules(p.settings, p.always)}
	for _, m := range p.machines {
		var rules []network.Rule
		for _, o := range m.openings {
			rules = append(rules, network.Admit(o.Ports, o.CIDRs)...)
			for _, subnet := range subnets {
				if slices.Contains(o.Spaces, subnet.Space) {
					rules = append(rules, network.Rule{Ports: o.Ports, Source: subnet.CIDR})
				}
			}
		}
		if p.settings.FirewallMode() == modelconfig.FirewallGlobal {
			want.Rules = append(want.Rules, rules...)
		} else {
			m.member.Rules = network.Distinct(rules)
		}
		want.Members = append(want.Members, m.member)
	}
	want.Rules = network.Distinct(want.Rules)
	return want
}
