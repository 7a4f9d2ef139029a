package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/worker"
)

const (
	enlistTimeout = 20 * time.Minute
	// dismissalWait is how long an instance that has just been kept may take to
	// lose its last agent.
	dismissalWait = 30 * time.Second
	undoTimeout   = 30 * time.Second
)

// Enlister adds hosts that exist already to a model. Its methods return the new
// machine's number.
type Enlister struct {
	Store    *clientstore.Store
	Model    rpc.Caller
	Progress Progress
}

// Enlist adds [USER@]HOST. privateKey names a file to log in with, and
// publicKey one whose keys are to be admitted there. Either may be empty.
func (e Enlister) Enlist(ctx context.Context, where, privateKey, publicKey string) (machine string, err error) {
	target, errTarget := remote.ParseTarget(where)
	admitted, errAdmitted := readPublicKeys(publicKey)
	key, errKey := e.Store.SSHKey()
	if err := cmp.Or(errTarget, errAdmitted, errKey); err != nil {
		return "", err
	}
	dialer := asOperator(key)
	dialer.KeyFile = privateKey
	ctx, cancel := context.WithTimeout(ctx, enlistTimeout)
	defer cancel()
	e.Progress.Step("Logging in to " + target.String())
	h, err := login(ctx, dialer, target)
	if err != nil {
		return "", err
	}
	defer h.Close()
	return e.installOn(ctx, h, params.EnlistArgs{Address: h.IP()}, admitted)
}

func readPublicKeys(path string) (lines []string, err error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Errorf("cannot read the public key %s: %v", path, fault.Root(err))
	}
	keys, err := sshkey.ParseAll(string(text))
	if err != nil || len(keys) == 0 {
		return nil, invalid("%s is not an SSH public key; name the file that ends in .pub", path)
	}
	for _, key := range keys {
		lines = append(lines, key.Line)
	}
	return lines, nil
}

// Adopt takes back a kept instance of a remote cloud.
func (e Enlister) Adopt(ctx context.Context, id string) (machine string, err error) {
	ctx, cancel := context.WithTimeout(ctx, enlistTimeout)
	defer cancel()
	kept, err := rpc.Call(ctx, e.Model, params.FindKeptInstance, params.Target{Name: id})
	if err != nil {
		return "", err
	}
	key, errKey := e.Store.SSHKey()
	hostKeys, errHostKeys := sshkey.ParseAll(strings.Join(kept.HostKeys, "\n"))
	if err := cmp.Or(errKey, errHostKeys); err != nil {
		return "", err
	}
	// The client's key comes first, as an agent's many keys could use up the tries.
	dialer := remote.Dialer{Key: key.Signer, KeyFile: key.Path, AsOperator: true}
	for _, key := range hostKeys {
		dialer.HostKeys = append(dialer.HostKeys, key.Public)
	}
	e.Progress.Step("Logging in to instance " + id)
	h, err := loginToAny(ctx, dialer, kept.Addresses)
	if err != nil {
		return "", err
	}
	defer h.Close()
	awaitDismissal(ctx, func() bool {
		if facts, err := h.Inspect(ctx); err == nil {
			h.Facts = facts
		}
		return h.HasAgent
	})
	return e.installOn(ctx, h, params.EnlistArgs{InstanceID: id}, nil)
}

func loginToAny(ctx context.Context, dialer remote.Dialer, addresses []string) (host, error) {
	failures := map[string]string{}
	for _, address := range distinct(addresses...) {
		h, err := login(ctx, dialer, remote.Target{User: sshkey.User, Host: address, Port: remote.Port})
		if err == nil || ctx.Err() != nil {
			return h, err
		}
		failures[address] = err.Error()
	}
	return host{}, errors.Errorf("cannot log in to the instance: %s", summary(failures))
}

// AdoptLocal takes back a kept instance of the local cloud.
func (e Enlister) AdoptLocal(ctx context.Context, id string) (machine string, err error) {
	if _, err := rpc.Call(ctx, e.Model, params.FindKeptInstance, params.Target{Name: id}); err != nil {
		return "", err
	}
	cloud, err := localCloud(e.Store)
	if err != nil {
		return "", err
	}
	instance, err := cloud.Instance(ctx, id)
	if err != nil {
		return "", err
	}
	// Its last agent learns that it is dismissed only while it runs.
	if _, err := cloud.Boot(ctx, id); err != nil {
		return "", err
	}
	if awaitDismissal(ctx, func() bool { return cloud.HasAgent(id) }); cloud.HasAgent(id) {
		return "", cmp.Or(ctx.Err(), invalid("instance %s still has its last machine's agent; see %s, and try again", id, cloud.LogPath(id)))
	}
	args := params.EnlistArgs{InstanceID: id, Hardware: instance.Hardware, Nonce: secret.New()}
	return e.add(ctx, args, HostBase(), func(enlisted params.Enlisted) error { return cloud.InstallAgent(ctx, id, []byte(enlisted.Seed)) })
}

func awaitDismissal(ctx context.Context, hasAgent func() bool) {
	ctx, cancel := context.WithTimeout(ctx, dismissalWait)
	defer cancel()
	for n, backoff := 1, (worker.Backoff{Min: 10 * time.Millisecond, Max: time.Second}); hasAgent() && ctx.Err() == nil; n++ {
		_ = worker.Sleep(ctx, backoff.Delay(n)) // The loop's condition sees the end.
	}
}

// installOn gives an agent to a host, and admits some further keys there.
func (e Enlister) installOn(ctx context.Context, h host, args params.EnlistArgs, admitted []string) (string, error) {
	if err := h.checkFree(); err != nil {
		return "", err
	}
	args.Hardware, args.Nonce = h.Hardware, secret.New()
	return e.add(ctx, args, h.Base, func(enlisted params.Enlisted) error {
		_, err := h.Run(ctx, "bash", strings.NewReader(enlisted.Script))
		if err == nil && len(admitted) > 0 {
			_, err = h.Run(ctx, admitScript(admitted), nil)
		}
		if err == nil {
			return nil
		}
		// The nonce shows that the agent is this one. Should this fail too, the agent
		// uninstalls itself once it hears that its machine has gone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		seed := shell.Quote(path.Join(systemd.Agent.Dir(), "agent.json"))
		_, _ = h.Run(ctx, "[[ $(<"+seed+") == *"+shell.Quote(args.Nonce)+"* ]] || exit\n"+systemd.Agent.UninstallScript(), nil)
		if exit, ok := errors.AsType[*remote.ExitError](err); ok {
			if _, words, said := strings.Cut("\n"+exit.Stderr, "\nERROR "); said {
				return errors.Errorf("%s: %.1000s", h.Host, strings.TrimSpace(words))
			}
		}
		return errors.Annotatef(err, "cannot install the agent on %s", h.Host)
	})
}

// add records a machine, and removes it again unless install succeeds.
func (e Enlister) add(ctx context.Context, args params.EnlistArgs, base charm.Base, install func(params.Enlisted) error) (string, error) {
	e.Progress.Step("Installing the agent")
	args.Base = params.Base{Name: base.Name, Channel: base.Channel}
	lingering, cancel := linger(ctx)
	defer cancel()
	enlisted, err := rpc.Call(lingering, e.Model, params.EnlistMachine, args)
	if err != nil {
		return "", err
	}
	cause := install(enlisted)
	if cause == nil {
		return enlisted.Machine, nil
	}
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	reply, err := rpc.Call(ctx, e.Model, params.DestroyMachines, params.DestroyMachinesArgs{
		MachineTags: []string{names.Machine.Tag(enlisted.Machine)}, Force: params.Force{Force: true, MaxWait: new(time.Duration)},
	})
	if err == nil && len(reply.Results) == 1 && reply.Results[0].Error != nil {
		err = reply.Results[0].Error
	}
	if err != nil {
		return "", fmt.Errorf("%s; machine %s is left (%s), so run `reeve remove-machine %[2]s --force`", cause.Error(), enlisted.Machine, err.Error())
	}
	return "", cause
}
