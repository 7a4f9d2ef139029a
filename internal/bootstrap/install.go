package bootstrap

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/provider"
)

const (
	remoteMongodPort = 37017
	uploadStep       = "Uploading Reeve and mongod"
	// logsTimeout keeps a host that has gone from holding up the clean-up.
	logsTimeout = 10 * time.Second
)

// host is another host that has been logged in to.
type host struct {
	*remote.Conn
	remote.Facts
}

// login tries once.
func login(ctx context.Context, dialer remote.Dialer, target remote.Target) (host, error) {
	conn, err := dialer.Dial(ctx, target)
	if err != nil {
		return host{}, err
	}
	facts, err := conn.Inspect(ctx)
	if err != nil {
		conn.Close()
		return host{}, err
	}
	return host{conn, facts}, nil
}

// checkFree refuses a host on which Reeve cannot be installed.
func (h host) checkFree() error {
	switch {
	case h.HasController:
		return invalid("%s has a Reeve controller already; use another host, or destroy that controller first", h.Host)
	case h.HasAgent:
		return invalid("%s has a Reeve agent already; remove that machine from its model or, if its controller has gone, run `sudo systemctl disable --now %s && sudo rm -r %s` there",
			h.Host, systemd.Agent.Unit(), systemd.Agent.Dir())
	case !h.Systemd:
		return invalid("%s does not run systemd, which Reeve needs; use a host that does", h.Host)
	}
	return nil
}

// suits refuses a host on which the payload cannot be installed.
func (p *payload) suits(h host) error {
	if h.Arch != p.arch {
		return wrongArch(h.Host+" is", h.Arch, p.arch)
	}
	return h.checkFree()
}

// install puts the controller on its instance, and returns once it works.
// prepare is a script that runs during the upload.
func (j *job) install(ctx context.Context, h host, instance provider.Instance, p *payload, prepare string) (err error) {
	j.daemon.Mongod.Binary = path.Join(systemd.Controller.Dir(), daemonconf.MongodDir, mongod.BundledProgram)
	j.daemon.Mongod.Port = remoteMongodPort
	if err := j.settleOn(instance, h.Base, h.Host, instance.PublicAddress, instance.Address); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, j.Config.allowance())
	defer cancel()
	j.progress.Step(uploadStep)
	err = together(limited,
		func(ctx context.Context) error { return j.prepareHost(ctx, h, prepare) },
		func(ctx context.Context) error { return p.upload(ctx, h.Conn, j.progress) })
	if err == nil {
		j.progress.Step("Starting the controller and its database")
		err = j.startDaemon(limited, h)
	}
	if err == nil {
		err = together(limited, j.awaitRemote, func(ctx context.Context) error { return flushPrograms(ctx, h.Conn) })
	}
	if err == nil {
		return nil
	}
	if limited.Err() != nil {
		err = tooSlow(errors.New("the controller was not yet installed"), j.Config.allowance())
	}
	j.showLogs(ctx, h)
	return err
}

func together(ctx context.Context, jobs ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, job := range jobs {
		group.Go(func() error { return job(ctx) })
	}
	return group.Wait()
}

// prepareHost runs a script, and notes the host keys that there are after it.
func (j *job) prepareHost(ctx context.Context, h host, script string) error {
	out, err := h.Run(ctx, script+"\necho\ncat /etc/ssh/ssh_host_*_key.pub || true", nil)
	for line := range strings.Lines(out) {
		if keys, _ := sshkey.ParseAll(line); len(keys) == 1 {
			j.daemon.Seed.HostKeys = append(j.daemon.Seed.HostKeys, sshkey.Bare(keys[0].Public))
		}
	}
	return errors.Annotatef(err, "cannot set up SSH on %s", h.Host)
}

// startDaemon checks that both programs run, before any secret goes to the host.
func (j *job) startDaemon(ctx context.Context, h host) error {
	files, err := j.daemon.Files()
	if err != nil {
		return err
	}
	err = together(ctx,
		func(ctx context.Context) error { return checkMongod(ctx, h, j.daemon.Mongod) },
		func(ctx context.Context) error {
			_, err := h.Run(ctx, shell.Quote(systemd.Controller.Binary())+" version", nil)
			return errors.Annotatef(err, "Reeve's binary does not run on %s", h.Host)
		})
	if err != nil {
		return err
	}
	if err := j.sendBackup(ctx, h.Conn); err != nil {
		return err
	}
	if err := sendSecrets(ctx, h.Conn, files); err != nil {
		return errors.Annotate(err, "cannot write the controller's configuration")
	}
	_, err = h.Run(ctx, systemd.Controller.InstallScript(), nil)
	return errors.Annotate(err, "cannot start the controller's service")
}

func checkMongod(ctx context.Context, h host, database daemonconf.Mongod) error {
	if database.URI != "" {
		return nil
	}
	out, err := h.Run(ctx, shell.Quote(database.Binary)+" --version 2>&1", nil)
	status := 0
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		status = exit.Status
	} else if err != nil {
		return err
	}
	return errors.Annotatef(mongod.Judge(out, status, h.Kernel), "cannot use this mongod on %s (%s)", h.Host, h.Base)
}

func (j *job) awaitRemote(ctx context.Context) error {
	// Trying the other addresses, which may swallow packets, would slow each retry.
	info := j.record.APIInfo(j.daemon.Seed.ModelUUID)
	info.Addresses = info.Addresses[:1]
	err := new(startup).await(ctx, info, j.Config.allowance())
	if errors.Is(err, errSilent) {
		return fmt.Errorf("%w at %s; check that no firewall keeps this host from that port", err, info.Addresses[0])
	}
	return err
}

// showLogs shows what the host knows of a failure, even after an interruption.
func (j *job) showLogs(ctx context.Context, h host) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logsTimeout)
	defer cancel()
	lines := strconv.Itoa(logTailLines)
	// A log that cannot be read is left out.
	if j.Site.Type != cloud.Manual {
		log, _ := h.Run(ctx, "tail -n "+lines+" /var/log/cloud-init-output.log", nil)
		showTail(j.progress, "The cloud-init log", log)
	}
	log, _ := h.Run(ctx, "journalctl --quiet --no-pager --output=cat --lines="+lines+" --since=@"+strconv.Itoa(h.Clock)+" --unit="+systemd.Controller.Unit(), nil)
	showTail(j.progress, "The controller's journal", log)
}

func tooSlow(what error, limit time.Duration) error {
	return fmt.Errorf("gave up after %v: %w; to wait longer, raise bootstrap-timeout with --config", limit, what)
}
