package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/worker"
)

// maxRefusedDelay keeps retries below the rate at which sshd bans a client.
const maxRefusedDelay = 10 * time.Second

// knock is the outcome of one try at logging in.
type knock struct {
	address string
	host    host
	err     error
}

// awaitSSH tries all of a new instance's addresses side by side until one lets
// it in, with a bootstrap-timeout of its own. It keeps the addresses up to date.
func (j *job) awaitSSH(ctx context.Context, instance *provider.Instance, dialer remote.Dialer, port int) (host, error) {
	var knockers sync.WaitGroup
	defer knockers.Wait()
	ctx, cancel := context.WithTimeout(ctx, j.Config.timeout)
	defer cancel()
	look := time.NewTicker(j.Config.addressesDelay)
	defer look.Stop()
	knocks, failures := make(chan knock), map[string]string{}
	for {
		for _, address := range distinct(instance.PublicAddress, instance.Address) {
			if failures[address] == "" {
				failures[address] = address + " does not answer"
				knockers.Go(func() {
					keepKnocking(ctx, dialer, remote.Target{User: sshkey.User, Host: address, Port: port}, j.Config.retryDelay, knocks)
				})
			}
		}
		select {
		case k := <-knocks:
			if k.err == nil {
				return k.host, nil
			}
			failures[k.address] = k.err.Error()
		case <-look.C:
			// If the cloud is out of reach, the instance may not be.
			if live, err := j.cloud.Instance(ctx, instance.ID); errors.Is(err, errors.NotFound) || err == nil && live.Tags.Token != instance.Tags.Token {
				return host{}, errors.Errorf("%s was removed while it was booting", nameOf(*instance))
			} else if err == nil && live.Address != "" {
				instance.Address, instance.PublicAddress = live.Address, cmp.Or(live.PublicAddress, instance.PublicAddress)
			}
			j.progress.Set("Waiting for SSH: " + summary(failures))
		case <-ctx.Done():
			return host{}, tooSlow(fmt.Errorf("%s does not let this host in (%s); check ssh-allow, the route to it, and that its image runs cloud-init",
				nameOf(*instance), summary(failures)), j.Config.timeout)
		}
	}
}

func summary(failures map[string]string) string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Values(failures)), "; "), "it has no address")
}

// keepKnocking reports each try, until one succeeds or ctx ends. No failure is
// final: until cloud-init has run, sshd may have the image's keys and no user.
func keepKnocking(ctx context.Context, dialer remote.Dialer, target remote.Target, delay time.Duration, knocks chan<- knock) {
	refused := worker.Backoff{Min: delay, Max: max(delay, maxRefusedDelay)}
	for refusals := 0; ; {
		h, err := login(ctx, dialer, target)
		if err != nil && ctx.Err() != nil {
			return
		}
		select {
		case knocks <- knock{target.Host, h, err}:
		case <-ctx.Done():
			if err == nil {
				h.Close()
			}
			return
		}
		pause := delay
		if !errors.Is(err, remote.ErrNoAnswer) {
			refusals++
			pause = refused.Delay(refusals)
		}
		if err == nil || worker.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// showConsole shows how far an instance that cannot be reached got with booting.
func (j *job) showConsole(ctx context.Context, instance provider.Instance) {
	if console, ok := provider.As[provider.Console](j.cloud); ok {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logsTimeout)
		defer cancel()
		log, _ := console.ConsoleTail(ctx, instance.ID, logTailLines) // Not every cloud keeps it.
		showTail(j.progress, "The instance's console", log)
	}
}
