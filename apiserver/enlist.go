package apiserver

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

func (c *call) findKeptInstance(args params.Target) (params.SSHTarget, error) {
	instance, hostKeys, err := c.keptInstance(args.Name)
	return params.SSHTarget{Addresses: instance.Addresses(), HostKeys: hostKeys}, err
}

// keptInstance describes one that can be adopted. Its controller may have gone.
func (c *call) keptInstance(id string) (described state.Instance, hostKeys []string, _ error) {
	all, err := c.allBooks("")
	if err == nil {
		err = checkUnused(all, id)
	}
	if err != nil {
		return described, nil, err
	}
	live, err := askCloud(c, func(ctx context.Context, reached provider.Provider) (provider.Instance, error) {
		return reached.Instance(ctx, id)
	})
	switch {
	case errors.Is(err, errors.NotFound) || errors.Is(err, errors.NotValid) || err == nil && live.Tags.Controller == "":
		return described, nil, fault.New(errors.NotFound, "the cloud has no instance %.100q of Reeve's; `reeve cloud-resources --all-models` lists the kept ones", id)
	case err != nil:
		return described, nil, errors.Annotatef(err, "cannot look up instance %.100q", id)
	case !live.Tags.Kept:
		return described, nil, fault.New(errors.NotValid, "instance %s is not marked kept; only a kept instance can be adopted", id)
	}
	for _, b := range all {
		for _, r := range b.Ledger().Resources() {
			if r.InstanceID != live.ID || r.Token != live.Tags.Token {
				continue
			} else if r.State == harvest.Doomed {
				return described, nil, fault.New(errors.NotValid, "instance %s was named for removal, which cannot be called off", id)
			}
			hostKeys = bareKeys(strings.Split(r.HostKeys, "\n"))
		}
	}
	return state.Instance{
		InstanceID: live.ID, InstanceName: live.Name, Address: live.Address, PublicAddress: live.PublicAddress, Links: live.Links,
		Hardware: live.Hardware, Zone: live.Zone,
	}, hostKeys, nil
}

// checkUnused refuses an instance that a machine of any model has.
func checkUnused(all []state.Books, id string) error {
	for _, b := range all {
		if r, ok := b.Ledger().UserOf(id); ok && !r.IsController {
			return r.InUseError()
		}
	}
	return nil
}

func (c *call) enlistMachine(args params.EnlistArgs) (result params.Enlisted, err error) {
	e := state.Enlistment{Token: strings.ToLower(secret.New()), NonceHash: secret.Hash(args.Nonce)}
	// A call that is sent again must get its answer, not find its own host in use.
	if result.Machine = c.model.Snapshot().Enlisted(e.NonceHash); result.Machine == "" {
		if e.Base, e.Instance, err = c.describeHost(args); err != nil {
			return result, err
		}
		if result.Machine, err = change(c, func(tx state.ModelTx) (string, error) { return tx.Enlist(e) }); err != nil {
			return result, err
		}
	}
	agent, err := c.Agent(c.id.model, result.Machine, args.Nonce)
	if err != nil {
		return result, err
	}
	seed, errSeed := agent.Seed.Marshal()
	script, errScript := agent.Script()
	result.Seed, result.Script = string(seed), string(script)
	return result, cmp.Or(errSeed, errScript)
}

func (c *call) describeHost(args params.EnlistArgs) (base charm.Base, instance state.Instance, err error) {
	if base, err = charm.ParseBase(args.Base.Name + "@" + args.Base.Channel); err != nil {
		return base, instance, err
	}
	if len(args.Nonce) < len(secret.New()) || len(args.Hardware) > 1024 {
		return base, instance, fault.New(errors.NotValid, "the nonce is too short, or the description of the hardware too long")
	}
	for word := range strings.FieldsSeq(args.Hardware) {
		if arch, ok := strings.CutPrefix(word, "arch="); ok && checkArch(arch) != nil {
			return base, instance, checkArch(arch)
		}
	}
	if args.InstanceID == "" {
		if !isHost(args.Address) {
			err = fault.New(errors.NotValid, "%.100q is not an address or a host name", args.Address)
		}
		return base, state.Instance{InstanceID: state.ManualPrefix + args.Address, Address: args.Address, Hardware: args.Hardware}, err
	}
	if !c.id.user.Superuser {
		return base, instance, errDenied()
	}
	instance, _, err = c.keptInstance(args.InstanceID)
	instance.Hardware = cmp.Or(instance.Hardware, args.Hardware)
	return base, instance, err
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || text != "" && len(text) <= 253 && text[0] != '-' &&
		strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}
