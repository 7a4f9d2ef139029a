package bootstrap

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/provider/local"
)

const (
	pointAtOnce  = 32
	pointTimeout = time.Minute
)

// PointCommand returns what an operator can run on a machine, to do what PointAgents could not.
func PointCommand(r params.Restore) string {
	return "echo " + shell.Quote(string(pointerOf(r).Pointer())) + " | sudo tee " + path.Join(systemd.Agent.Dir(), daemonconf.PointerFile)
}

func pointerOf(r params.Restore) daemonconf.Controllers {
	return daemonconf.Controllers{Addresses: r.Addresses, Incarnation: r.Incarnation}
}

// PointAgents tells each absent agent where its restored controller is, and returns
// how each fared. It can be repeated.
func PointAgents(ctx context.Context, store *clientstore.Store, c clientstore.Controller, r params.Restore) ([]error, error) {
	key, errKey := store.SSHKey()
	folders, errCloud := localCloud(store)
	if err := cmp.Or(errKey, errCloud); err != nil {
		return nil, err
	}
	outcomes := make([]error, len(r.Absent))
	var pointing errgroup.Group
	pointing.SetLimit(pointAtOnce)
	for i, agent := range r.Absent {
		pointing.Go(func() error {
			if c.CloudType == cloud.Local && agent.InCloud {
				outcomes[i] = pointLocal(folders, agent, pointerOf(r))
			} else {
				outcomes[i] = pointRemote(ctx, asOperator(key), agent.SSH, remote.Port, pointerOf(r))
			}
			return ctx.Err()
		})
	}
	return outcomes, pointing.Wait()
}

func pointLocal(folders *local.Cloud, agent params.AbsentAgent, to daemonconf.Controllers) error {
	if agent.HostID != "" {
		folders = folders.Containers(agent.HostID)
	}
	dir := filepath.Join(folders.Dir(agent.InstanceID), string(systemd.Agent))
	if err := to.WritePointer(dir); err != nil {
		return errors.Errorf("cannot write to %s: %v", dir, fault.Root(err))
	}
	return nil
}

func pointRemote(ctx context.Context, dialer remote.Dialer, target params.SSHTarget, port int, to daemonconf.Controllers) error {
	ctx, cancel := context.WithTimeout(ctx, pointTimeout)
	defer cancel()
	if target.Via != nil {
		host, err := reach(ctx, dialer, *target.Via, port)
		if err != nil {
			return errors.Annotate(err, "its host")
		}
		defer host.Close()
		dialer.Via = host
	}
	conn, err := reach(ctx, dialer, target, port)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Run(ctx, "cd "+shell.Quote(systemd.Agent.Dir())+"\nfile="+daemonconf.PointerFile+
		"\necho "+shell.Quote(string(to.Pointer()))+" >$file.new\nsync $file.new\nmv $file.new $file\nsync .", nil)
	return err
}

// reach logs in at the first of a machine's addresses that shows one of its host keys.
func reach(ctx context.Context, dialer remote.Dialer, target params.SSHTarget, port int) (conn *remote.Conn, err error) {
	for _, line := range target.HostKeys {
		keys, _ := sshkey.ParseAll(line) // The controller has checked them.
		for _, key := range keys {
			dialer.HostKeys = append(dialer.HostKeys, key.Public)
		}
	}
	if len(dialer.HostKeys) == 0 || len(target.Addresses) == 0 {
		return nil, errors.New("the backup has no SSH host key or no address for it")
	}
	var first error
	for _, address := range target.Addresses {
		if conn, err = dialer.Dial(ctx, remote.Target{User: sshkey.User, Host: address, Port: port}); err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}
