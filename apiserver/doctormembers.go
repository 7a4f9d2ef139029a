package apiserver

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reeve-project/reeve/internal/disk"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

const (
	// maxLag is twice the time in which another primary is elected.
	maxLag = 10 * time.Second
	// caNotice is the time that it may take to move to a new controller.
	caNotice = 365 * 24 * time.Hour
)

func replaceController(machine string) string {
	return fmt.Sprintf("bring it back, or replace it with `reeve remove-machine %s -m controller --force` and `reeve enable-ha`", machine)
}

func checkDisks(visits []visit) params.Check {
	c := newCheck("disks")
	least, unknown := visits[0], error(nil)
	for _, v := range visits {
		switch {
		case v.err != nil:
			unknown = fmt.Errorf("machine %s does not say: %w", v.Machine, v.err)
		case v.Disk.Lacks(disk.Comfort):
			c.find("machine "+v.Machine, v.Disk.String(), "make room until "+disk.Format(disk.Comfort)+" is free, deleting nothing in the controller's folder but store-cache")
		case v.Disk.Free < least.Disk.Free:
			least = v
		}
	}
	if unknown != nil {
		return c.blind(unknown)
	} else if len(c.Findings) > 0 {
		return c.saw("%d of %d short of room", len(c.Findings), len(visits))
	}
	return c.saw("at least %s free", disk.Format(least.Disk.Free))
}

func checkCertificates(caCert string, visits []visit, now time.Time) params.Check {
	c := newCheck("certificates")
	block, _ := pem.Decode([]byte(caCert))
	ca, err := x509.ParseCertificate(cmp.Or(block, new(pem.Block)).Bytes)
	if err != nil {
		return c.blind(err)
	}
	if ca.NotAfter.Sub(now) < caNotice {
		c.find("the CA", "its certificate ends on "+ca.NotAfter.Format(time.DateOnly), "it cannot be renewed; move the workloads to a new controller")
	}
	n := 1
	for _, v := range visits {
		for _, server := range slices.Sorted(maps.Keys(v.certificates)) {
			// It should have been replaced when half spent.
			cert := v.certificates[server]
			if n++; cert.NotAfter.Sub(now) < cert.NotAfter.Sub(cert.NotBefore)/4 || now.Before(cert.NotBefore) {
				c.find(server+" on machine "+v.Machine,
					fmt.Sprintf("its certificate is good only from %s to %s", cert.NotBefore.Format(time.DateOnly), cert.NotAfter.Format(time.DateOnly)),
					"check the machine's clock, and restart its controller, which issues new ones")
			}
		}
	}
	return c.saw("%d seen; the CA's lasts until %s", n, ca.NotAfter.Format(time.DateOnly))
}

func (c *call) checkReplicaSet(visits []visit) params.Check {
	set := newCheck("replica-set")
	model, running := c.Sources.Models.Get(c.Controller.Seed.ModelUUID)
	db, open := c.Sources.Database.Get(c.Controller.UUID)
	if !running || !open || model.Check() != nil {
		for _, v := range visits {
			if v.err != nil {
				set.find("machine "+v.Machine, "its controller does not answer: "+v.err.Error(), "bring it back; if most are lost for good, restore a backup")
			}
		}
		return set.blind(noDatabase)
	}
	var lags map[string]time.Duration
	if c.Controller.Mongod.URI == "" {
		ctx, cancel := context.WithTimeout(c.ctx, holdFor)
		defer cancel()
		var err error
		if lags, err = db.Lags(ctx); err != nil {
			return set.blind(err)
		}
	}
	snapshot := model.Snapshot()
	var members []state.Member
	lagOf := map[string]time.Duration{}
	for _, machine := range snapshot.Controllers() {
		members = append(members, snapshot.Member(machine.ID))
	}
	for _, member := range c.Cluster.Now().Roster {
		hostPort := member.HostPort(c.Controller.Mongod.Port)
		lagOf[member.Machine] = lags[hostPort]
		delete(lags, hostPort)
	}
	for _, hostPort := range slices.Sorted(maps.Keys(lags)) {
		set.find(hostPort, "it is in the replica set, and is no controller", "whoever added it must remove it from the replica set")
	}
	return judgeMembers(set, members, lagOf)
}

func judgeMembers(set *check, members []state.Member, lags map[string]time.Duration) params.Check {
	votes := 0
	for _, m := range members {
		switch subject, ailment := "machine "+m.Machine, m.Ailment(); {
		case ailment != "" && m.Votes:
			set.find(subject, ailment, replaceController(m.Machine))
		case ailment != "":
			set.find(subject, ailment, "wait for it with `reeve wait -m controller`, which says why if it is stuck")
		case lags[m.Machine] > maxLag:
			set.find(subject, fmt.Sprintf("its copy of the database is %v behind", lags[m.Machine]), "check its disk and its network")
		}
		if m.Votes {
			votes++
		}
	}
	if len(members)%2 == 0 {
		set.find("the controllers", fmt.Sprintf("there are %d, which survive no more losses than %d would", len(members), len(members)-1),
			fmt.Sprintf("run `reeve enable-ha -n %d`", len(members)+1))
	}
	return set.saw("%d of %d with a vote", votes, len(members))
}
