// Package agent is the machine agent daemon, and its graph of workers.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hostlink"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
	"github.com/reeve-project/reeve/worker/sshkeys"
	"github.com/reeve-project/reeve/worker/uniter"
	"github.com/reeve-project/reeve/worker/uplink"
)

// The agent's workers. None needs another: they meet in the link, which
// outlives its connections, so losing the controller stops no hook.
const (
	connectionKey dependency.Key[dependency.None] = "connection"
	unitersKey    dependency.Key[dependency.None] = "uniters"
	logSenderKey  dependency.Key[dependency.None] = "log-sender"
	addressesKey  dependency.Key[dependency.None] = "addresses"
	sshKeysKey    dependency.Key[dependency.None] = "ssh-keys"
	upgraderKey   dependency.Key[dependency.None] = "upgrader"
	containersKey dependency.Key[dependency.None] = "containers"
)

// Run runs the agent whose files are in dir until ctx ends.
func Run(ctx context.Context, dir string, stderr io.Writer) error {
	conf, err := daemonconf.ReadAgent(dir)
	if err != nil {
		return err
	}
	unlock, err := daemonconf.Lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	key, errKey := daemonconf.OwnKey(dir)
	installed, errBinary := builds.Installed()
	hostname, errHostname := os.Hostname()
	boot, errBoot := bootID()
	if err := cmp.Or(errKey, errBinary, errHostname, errBoot); err != nil {
		return err
	}

	// A local instance knows its own processes by this.
	hookEnv := []string{local.BootIDEnv + "=" + boot}
	var hostKeys func() []string
	// Otherwise the host is the operator's own, and its SSH is none of our business.
	isService := systemd.Agent.IsThisProcess(dir)
	if isService {
		hookEnv, hostKeys = []string{"HOME=/root"}, sshkeys.HostKeys
	}

	ctx, dismiss := context.WithCancelCause(ctx)
	defer dismiss(nil)
	// The controller may say so at a login, or on a connection that is open.
	heed := func(err error) error {
		if errors.Is(err, fault.Dismissed) {
			dismiss(fault.New(fault.Dismissed, "machine %s has been removed", conf.Machine))
		}
		return err
	}
	tag := names.Machine.Tag(conf.Machine)
	link, log := uplink.New(), logqueue.New(tag, stderr)
	book := openAddressBook(dir, link, conf)
	containers := containersOf(dir, isService, book.addresses, log.Logger("reeve.containers"))
	upgrader := newUpgrader(installed, link, log, isService, dismiss)
	e := dependency.New(dependency.Config{Logger: log.Logger("reeve.engine"), Backoff: uplink.Redial()})
	engine, err := dependency.Complete(e,
		dependency.Leaf(e, connectionKey, nil, func(ctx context.Context, _ dependency.Inputs) (worker.Worker, error) {
			w, err := link.Connect(ctx, uplink.Config{Hostname: hostname, Boot: boot, HostKeys: hostKeys, Report: e.Report, API: api.Info{
				Addresses: book.addresses(), Direct: true, CACert: conf.CACert, ModelUUID: conf.ModelUUID, Tag: tag, Password: key, Nonce: conf.Nonce,
				Accept: book.accept,
			}, Containers: uniter.ServeInventory(dir, containers, hostlink.Serve(containers))})
			if err != nil {
				return nil, heed(err)
			}
			return worker.Go(func(ctx context.Context, _ *worker.Group) error { return heed(worker.Run(ctx, w)) }), nil
		}),
		dependency.Leaf(e, unitersKey, nil, func(ctx context.Context, _ dependency.Inputs) (worker.Worker, error) {
			if err := upgrader.awaitInstalled(ctx); err != nil {
				return nil, err
			}
			return uniter.Start(uniter.Config{
				Link: link, Log: log, Dir: dir, Binary: installed.Path,
				ModelUUID: conf.ModelUUID, Machine: conf.Machine, Env: hookEnv,
				Installed: isService, Reboot: rebooter(isService, dismiss),
			}), nil
		}),
		dependency.Leaf(e, logSenderKey, nil, func(context.Context, dependency.Inputs) (worker.Worker, error) {
			return link.SendLog(log), nil
		}),
		dependency.Leaf(e, addressesKey, nil, func(context.Context, dependency.Inputs) (worker.Worker, error) { return book.keep(dismiss), nil }),
		dependency.Leaf(e, upgraderKey, nil, func(context.Context, dependency.Inputs) (worker.Worker, error) { return worker.Go(upgrader.run), nil }),
		addSSHKeys(e, link, isService),
		addContainerBoot(e, containers),
	)
	if err != nil {
		return err
	}
	err = worker.Run(ctx, engine)
	if cause := context.Cause(ctx); errors.Is(cause, fault.Dismissed) {
		fmt.Fprintf(stderr, "%v; uninstalling the agent\n", cause)
		if err = uniter.FreeStorage(context.WithoutCancel(ctx), dir); err == nil {
			err = uninstall(dir, isService)
		}
		return errors.Annotate(err, "cannot uninstall the agent")
	} else if errors.Is(cause, local.ErrReboot) {
		return cause
	}
	return err
}

func addSSHKeys(e *dependency.Engine, link *uplink.Link, isService bool) error {
	if !isService {
		return nil
	}
	return dependency.Leaf(e, sshKeysKey, nil, func(context.Context, dependency.Inputs) (worker.Worker, error) {
		return sshkeys.Start(link.Replica), nil
	})
}

// uninstall removes the agent's files. It renames them first, so that a crash
// leaves an agent that either starts whole or is not started at all. A service's
// unit sees the new name, and removes them and itself.
func uninstall(dir string, isService bool) error {
	dir = filepath.Clean(dir)
	removed := dir + systemd.RemovedSuffix
	if err := cmp.Or(os.RemoveAll(removed), os.Rename(dir, removed)); err != nil {
		return err
	}
	if isService {
		return durable.SyncDir(filepath.Dir(dir))
	}
	return os.RemoveAll(removed)
}

// bootID returns something that changes when the machine reboots.
func bootID() (string, error) {
	if id := os.Getenv(local.BootIDEnv); id != "" {
		return id, nil
	}
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

// addContainerBoot does for nested instances what LXD does by itself as its host boots.
func addContainerBoot(e *dependency.Engine, containers provider.Provider) error {
	nested, ok := containers.(*local.Cloud)
	if !ok {
		return nil
	}
	return dependency.Leaf(e, containersKey, nil, func(context.Context, dependency.Inputs) (worker.Worker, error) {
		return worker.Go(func(ctx context.Context, _ *worker.Group) error {
			if err := nested.BootAll(ctx); err != nil {
				return err
			}
			<-ctx.Done()
			return nil
		}), nil
	})
}
