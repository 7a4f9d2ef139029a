package apiserver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/state"
)

const maxHostKeys = 8

// bareKeys keeps only the key of each line that has one, since an agent's word
// ends up in an operator's known_hosts.
func bareKeys(lines []string) (bare []string) {
	for _, line := range lines[:min(len(lines), maxHostKeys)] {
		if keys, _ := sshkey.ParseAll(line); len(keys) == 1 {
			bare = append(bare, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(keys[0].Public))))
		}
	}
	return bare
}

func (c *call) findSSHTarget(args params.Target) (target params.SSHTarget, _ error) {
	model, name := c.model.Snapshot(), args.Name
	if app, ok := strings.CutSuffix(name, "/leader"); ok {
		if _, err := model.Application(app); err != nil {
			return target, err
		} else if name = model.Leadership(app).Holder; name == "" {
			return target, fault.New(errors.NotFound, "%s has no leader yet; name one of its units", app)
		}
	}
	if names.IsUnit(name) {
		unit, err := model.Unit(name)
		if name = unit.Machine; err != nil {
			return target, err
		}
	}
	machine, err := model.Machine(name)
	if err == nil && (machine.Address == "" || machine.Deploying) {
		err = fault.New(errors.NotFound, "machine %s is not running yet; see what it waits for with `reeve why %[1]s`", name)
	}
	target = params.SSHTarget{Addresses: machine.Addresses(), HostKeys: machine.HostKeys}
	if r, _ := model.ResourceOf(machine); r.IsContainer() && r.Reservation == "" {
		host, _ := model.Machine(machine.Host())
		target.Via = &params.SSHTarget{Addresses: host.Addresses(), HostKeys: host.HostKeys}
	}
	return target, err
}

func (c *call) listKeys(args params.ListKeysArgs) (result params.Results[params.Result[[]string]], _ error) {
	var shown []string
	for _, key := range c.model.Snapshot().Info().Config.AuthorizedKeys() {
		switch {
		case key.Comment == "juju-client-key": // As in Juju, it shows only in the model's authorized-keys.
		case args.Full:
			shown = append(shown, key.Line)
		case key.Comment == "":
			shown = append(shown, key.Fingerprint())
		default:
			shown = append(shown, key.Fingerprint()+" ("+key.Comment+")")
		}
	}
	result.Results = slices.Repeat([]params.Result[[]string]{{Result: &shown}}, len(args.Entities.Entities))
	return result, nil
}

func (c *call) addKeys(args params.ChangeKeysArgs) (params.ErrorResults, error) {
	return changeKeys(c, args, func(keys []sshkey.Key, text string) ([]sshkey.Key, error) {
		added, err := sshkey.ParseAll(text)
		if err != nil || len(added) == 0 {
			return nil, cmp.Or(err, fault.New(errors.NotValid, "the key is empty; give the text of a public key"))
		}
		for _, key := range added {
			if slices.ContainsFunc(keys, func(k sshkey.Key) bool { return k.Is(key.Line) }) {
				return nil, fault.New(errors.AlreadyExists, "the model has key %s already", key.Fingerprint())
			}
			keys = append(keys, key)
		}
		return keys, nil
	})
}

func (c *call) deleteKeys(args params.ChangeKeysArgs) (params.ErrorResults, error) {
	return changeKeys(c, args, func(keys []sshkey.Key, name string) ([]sshkey.Key, error) {
		left := slices.DeleteFunc(slices.Clone(keys), func(k sshkey.Key) bool { return k.Is(name) })
		if len(left) == len(keys) {
			return nil, fault.New(errors.NotFound, "the model has no key %.60q; `reeve ssh-keys` lists them", name)
		}
		return left, nil
	})
}

func changeKeys(c *call, args params.ChangeKeysArgs, edit func([]sshkey.Key, string) ([]sshkey.Key, error)) (params.ErrorResults, error) {
	return changeEach(c, args.Keys, func(tx state.ModelTx, item string) error {
		keys, err := edit(tx.Info().Config.AuthorizedKeys(), item)
		if err != nil {
			return err
		}
		return tx.Configure(map[string]string{modelconfig.AuthorizedKeysKey: sshkey.Join(keys)})
	})
}
