package controller

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/sshkeys"
	"github.com/reeve-project/reeve/worker/uplink"
)

// standBy is, while another controller is active, this machine's agent: it shows that
// the standby is there, and gives its engine report and its log.
func (d *daemon) standBy(report func(context.Context) worker.Report) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		// It has to be quick: until it is back, this controller counts as lost.
		slot := worker.Slot{Name: "standby", Logger: d.log.Logger("reeve.standby"), Backoff: worker.Backoff{Min: 50 * time.Millisecond, Max: 500 * time.Millisecond}}
		for {
			p, err := d.view.Await(ctx, func(p cluster.Picture) bool {
				_, standby := p.Superior()
				return standby
			})
			if err != nil {
				return err
			}
			w := d.attend(p, report)
			stop := context.AfterFunc(p.Reign, w.Kill)
			if err := worker.Run(ctx, w); stop() && err != nil {
				slot.Pause(ctx, slot.Failed(err), nil)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	})
}

func (d *daemon) attend(p cluster.Picture, report func(context.Context) worker.Report) worker.Worker {
	active, _ := p.Superior()
	config := uplink.Config{Report: report, Heartbeat: state.LeaseLength / 5, API: api.Info{
		Addresses: []string{active.HostPort(d.conf.APIPort)}, Direct: true, CACert: d.conf.CA.Cert,
		ModelUUID: d.conf.Seed.ModelUUID, Tag: names.Machine.Tag(p.Self), Password: d.key,
	}}
	config.Hostname, _ = os.Hostname() // It is only shown.
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		link := uplink.New()
		if systemd.Controller.IsThisProcess(d.dir) {
			config.HostKeys = sshkeys.HostKeys
			children.Add(sshkeys.Start(link.Replica))
		}
		connection, err := link.Connect(ctx, config)
		if err != nil {
			return err
		}
		children.Add(link.SendLog(d.log))
		children.Add(d.followAsStandby(link))
		return worker.Run(ctx, connection)
	})
}

// keepRoster saves who the controllers are, so that this one can find the database
// after a restart though its own mongod does not come back.
func (d *daemon) keepRoster() worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		saved, err := d.savedRoster()
		for err == nil {
			var p cluster.Picture
			if p, err = d.view.Await(ctx, func(p cluster.Picture) bool { return !slices.Equal(p.Roster, saved) }); err == nil {
				saved, err = p.Roster, daemonconf.WriteRoster(d.dir, p.Roster)
			}
		}
		return err
	})
}

func (d *daemon) savedRoster() (cluster.Roster, error) {
	roster, err := daemonconf.ReadRoster(d.dir)
	if len(roster) == 0 {
		roster = cluster.Roster{d.conf.Member()}
	}
	return roster, err
}
