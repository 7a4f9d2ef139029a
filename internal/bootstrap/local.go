package bootstrap

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
)

// onLocal bootstraps onto the local cloud.
func (j *job) onLocal(ctx context.Context) error {
	base := HostBase()
	if err := j.checkBase("this host", base); err != nil {
		return err
	}
	cloud, err := localCloud(j.store)
	if err != nil {
		return err
	}
	j.cloud = cloud
	if j.MongoURI == "" {
		j.progress.Step("Finding mongod")
		if j.daemon.Mongod.Binary, err = mongod.Ensure(ctx, j.progress); err != nil {
			return err
		}
	}
	j.progress.Step("Creating the controller's instance")
	return j.attempt(ctx, func(ctx context.Context) error {
		j.made.asked = true
		instance, err := cloud.Create(j.newTags())
		if err != nil {
			return err
		}
		j.made.instance, j.made.access = instance, " in "+cloud.Dir(instance.ID)
		ports, err := freePorts(instance.Address, j.daemon.APIPort, 0)
		if err != nil {
			return err
		}
		j.daemon.APIPort, j.daemon.Mongod.Port = ports[0], ports[1]
		if err := j.settleOn(instance, base, instance.Address); err != nil {
			return err
		}
		dir := filepath.Join(cloud.Dir(instance.ID), "controller")
		if err := j.daemon.Write(dir); err != nil {
			return errors.Annotate(err, "cannot write the controller's configuration")
		}
		if err := j.placeBackup(dir); err != nil {
			return err
		}
		j.progress.Step("Starting the controller and its database")
		if _, err := cloud.Boot(ctx, instance.ID); err != nil {
			return err
		}
		return awaitLocal(ctx, cloud, j.progress, j.record, instance, j.Config.timeout)
	})
}

// awaitLocal waits for a local controller, and shows its log if that is all
// there is to explain a failure.
func awaitLocal(ctx context.Context, cloud *local.Cloud, progress Progress, c clientstore.Controller, instance provider.Instance, timeout time.Duration) error {
	s := startup{running: func() bool { return cloud.Running(instance.ID) }}
	err := s.await(ctx, c.APIInfo(instance.Tags.Model), timeout)
	if err != nil && ctx.Err() == nil && s.trouble() == "" {
		log, _ := os.ReadFile(cloud.LogPath(instance.ID)) // There may be none.
		showTail(progress, "The controller's log", string(log))
	}
	return err
}

// HostBase returns this host's operating system, such as debian@12.
func HostBase() charm.Base {
	release, err := os.ReadFile("/etc/os-release")
	if err != nil {
		release, _ = os.ReadFile("/usr/lib/os-release") // Without either, the base is generic.
	}
	return remote.ParseOSRelease(string(release))
}

// freePorts returns a different free port on address for each of wanted, in
// which 0 stands for any.
func freePorts(address string, wanted ...int) ([]int, error) {
	var ports []int
	for _, port := range wanted {
		l, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port)))
		if err != nil && port != 0 {
			return nil, errors.Errorf("cannot use api-port %d: %v; choose another, or leave it out", port, errors.Unwrap(err))
		} else if err != nil {
			return nil, errors.Annotate(err, "cannot find a free port")
		}
		defer l.Close() // Held until all are chosen, so that they differ.
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
