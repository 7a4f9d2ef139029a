package bootstrap

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"sync"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/deploywait"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/userdata"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/registry"
	"github.com/reeve-project/reeve/worker"
)

// lingerFor is how long a call that makes something may go on after Ctrl-C.
const lingerFor = 20 * time.Second

// replaceHostKey retires the key that came in the user data, which anyone on
// the instance, and the cloud's other users, may be able to read.
const replaceHostKey = `
key=/etc/ssh/ssh_host_ed25519_key
rm -f $key.new $key.new.pub
ssh-keygen -q -t ed25519 -N '' -f $key.new
sync $key.new $key.new.pub
mv $key.new.pub $key.pub
mv $key.new $key
sync /etc/ssh
for unit in ssh sshd; do
	! systemctl --quiet is-active $unit.service || { systemctl reload-or-restart $unit.service; break; }
done`

// onCloud bootstraps onto a new instance.
func (j *job) onCloud(ctx context.Context) (err error) {
	if j.cloud, err = registry.Open(j.Site, j.Credential); err != nil {
		return err
	}
	p, err := j.openPayload(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	return j.attempt(ctx, func(ctx context.Context) error { return j.launch(ctx, p, remote.Port) })
}

// launch starts an instance, and installs the controller on it.
func (j *job) launch(ctx context.Context, p *payload, sshPort int) error {
	instance, hostKey, err := j.acquire(ctx, p.arch)
	if err != nil {
		return err
	}
	j.progress.Step("Waiting for SSH")
	h, err := j.awaitSSH(ctx, &instance, remote.Dialer{Key: j.key.Signer, HostKeys: []ssh.PublicKey{hostKey}}, sshPort)
	if err != nil {
		j.showConsole(ctx, instance)
		return err
	}
	defer h.Close()
	j.made.access = fmt.Sprintf(" on %s, which `ssh -i %s %s` reaches", nameOf(instance), j.key.Path, h.Target)
	if err := p.suits(h); err != nil {
		return err
	}
	return j.install(ctx, h, instance, p, replaceHostKey)
}

// spec describes the controller's instance, but for what is new with each try.
func (j *job) spec(arch string) provider.Spec {
	settings := j.Config.settings()
	base := cmp.Or(j.Base, settings.DefaultBase())
	asked := j.Constraints.Over(j.ModelConstraints)
	// On LXD it would be a limit, not a minimum.
	if _, cleared := j.Constraints[constraints.Mem]; !cleared && asked[constraints.Cores] == "" && j.Site.Type != cloud.LXD {
		asked = asked.Over(constraints.Value{constraints.Mem: "2048M"})
	}
	return provider.Spec{
		Base: base, Constraints: constraints.Value{constraints.Arch: arch}.Over(asked), Placement: j.Placement, Settings: settings,
		Rules: provider.SharedRules(settings, provider.APIRules(j.daemon.APIPort)),
	}
}

// acquire returns an instance that runs, and its host key, within
// bootstrap-timeout. It replaces nodes that fail to deploy.
func (j *job) acquire(ctx context.Context, arch string) (provider.Instance, ssh.PublicKey, error) {
	var none provider.Instance
	spec := j.spec(arch)
	j.daemon.Seed.Constraints = spec.Constraints
	limited, cancel := context.WithTimeout(ctx, j.Config.timeout)
	defer cancel()

	j.progress.Step("Starting an instance")
	// These only read. So a wrong password or address is found out while it is
	// still certain that there is nothing to clean up.
	_, err := j.cloud.Instances(limited, j.record.UUID)
	if err == nil {
		spec.Zones, err = spec.AllowedZones(limited, j.cloud)
	}
	if err != nil {
		return none, nil, j.overdue(limited, err, "the cloud did not answer")
	}
	for {
		spec.Tags = j.newTags()
		started, hostKey, err := j.start(limited, spec)
		if refused, ok := errors.AsType[*provider.DeployError](err); ok {
			started = provider.Instance{ID: refused.ID, Tags: spec.Tags}
		} else if err != nil {
			return none, nil, j.overdue(limited, err, "the cloud had not started an instance")
		} else if started, err = j.awaitDeployed(limited, started); err == nil {
			return started, hostKey, nil
		} else if !errors.Is(err, deploywait.ErrFailed) {
			return none, nil, tooSlow(err, j.Config.timeout)
		}
		if deploywait.IsLastTry(spec) {
			return none, nil, err
		}
		spec.Avoid = append(spec.Avoid, started.ID)
		fmt.Fprintf(j.progress, "WARNING %v; trying another\n", err)
		if errRelease := j.release(limited, started); errRelease != nil {
			return none, nil, fmt.Errorf("%w; %w", err, j.overdue(limited, errRelease, "it had not been released"))
		}
	}
}

func (j *job) awaitDeployed(ctx context.Context, started provider.Instance) (provider.Instance, error) {
	step := "Deploying " + deploywait.Name(started.ID, started.Name)
	if started.Phase != provider.Running {
		j.progress.Step(step)
	}
	return deploywait.Await(ctx, j.cloud, started, func(message string) { j.progress.Set(step + ": " + message) })
}

// start makes one try, with a host key of its own.
func (j *job) start(ctx context.Context, spec provider.Spec) (none provider.Instance, hostKey ssh.PublicKey, err error) {
	public, private, _ := ed25519.GenerateKey(nil) // It cannot fail.
	hostKey, _ = ssh.NewPublicKey(public)
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return none, nil, err
	}
	if spec.UserData, err = userdata.ForController(pem.EncodeToMemory(block), sshkey.Bare(hostKey), spec.Base, spec.Settings); err != nil {
		return none, nil, err
	}
	if err := ctx.Err(); err != nil {
		return none, nil, err
	}
	instance, err := j.ask(ctx, spec)
	return instance, hostKey, errors.Annotate(err, "cannot start the controller's instance")
}

// ask calls the cloud's Start, and notes what that may have made. It watches for
// the instance meanwhile: once that has been seen it cannot land late, so the
// call may be cut short, and its failure leaves no doubt.
func (j *job) ask(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	j.made.asked = true
	lingering, cancel := linger(ctx)
	var watcher sync.WaitGroup
	var seen bool
	watcher.Go(func() {
		if j.made.instance, seen = j.lookFor(lingering, spec.Tags.Token); seen {
			select {
			case <-ctx.Done():
				cancel()
			case <-lingering.Done():
			}
		}
	})
	instance, err := j.cloud.Start(lingering, spec)
	cancel()
	watcher.Wait()
	switch _, answered := errors.AsType[*provider.DeployError](err); {
	case err == nil:
		j.made.instance, j.made.access = instance, " on "+nameOf(instance)
	case !seen && !answered && !errors.Is(err, provider.ErrCapacity) && !errors.Is(err, provider.ErrCredential) && !errors.Is(err, provider.ErrPermanent):
		j.made.unanswered = spec.Tags.Token
	}
	return instance, err
}

// linger returns a context that ends a little after ctx, so that a call which
// is under way may still say what it has made.
func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = worker.Sleep(lingering, lingerFor) // Either way, the time is up.
		cancel()
	})
	return lingering, func() { stop(); cancel() }
}

// release gives back a node that failed, unless it is another's by now.
func (j *job) release(ctx context.Context, node provider.Instance) error {
	live, err := j.cloud.Instance(ctx, node.ID)
	if err == nil && live.Tags.Token == node.Tags.Token && !live.Tags.Kept {
		err = j.cloud.Destroy(ctx, node.ID)
	}
	if err != nil && !errors.Is(err, errors.NotFound) {
		return errors.Annotate(err, "cannot release it")
	}
	j.made.instance = provider.Instance{}
	return nil
}

// overdue returns err or, if that came of bootstrap-timeout, what was not done.
func (j *job) overdue(limited context.Context, err error, undone string) error {
	if limited.Err() == nil {
		return err
	}
	return tooSlow(errors.New(undone), j.Config.timeout)
}
