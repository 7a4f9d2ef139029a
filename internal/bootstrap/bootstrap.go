// Package bootstrap puts Reeve where it is not yet running. It creates or restores a
// controller on any cloud, starts a local one again after a reboot, and gives
// an agent to a host that exists already.
package bootstrap

import (
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/killswitch"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/provider"
)

const (
	adminUser       = "admin"
	controllerModel = adminUser + "/controller"
)

// Progress hears how a job is going.
type Progress interface {
	killswitch.Progress
	// Set says what the present step is doing.
	Set(activity string)
}

// Request describes a new controller.
type Request struct {
	Name string
	Place
	Config Config
	// Constraints are for the controller's machine, and ModelConstraints for all.
	Constraints, ModelConstraints constraints.Value
	// Base, if it is zero, is that of default-base or of the existing host.
	Base      charm.Base
	Placement string
	// AgentBinary and MongodArchive take the place of this host's own programs.
	AgentBinary, MongodArchive string
	// MongoURI leads to a replica set that takes the place of the controller's own.
	MongoURI   string
	KeepBroken bool
	// Backup, if there is one, is what the controller is restored from.
	Backup *backup.File
}

// Run creates a controller, records it in the client's files, and returns once
// it works. If it fails or ctx ends, it removes what it made, unless KeepBroken
// is set.
func Run(ctx context.Context, store *clientstore.Store, progress Progress, req Request) (clientstore.Controller, error) {
	j, err := newJob(store, progress, req)
	if err == nil && req.Backup != nil {
		err = j.inherit(ctx)
	}
	if err != nil {
		return clientstore.Controller{}, err
	}
	switch {
	case req.Site.Type == cloud.Local:
		err = j.onLocal(ctx)
	case req.Site.Type == cloud.Manual:
		err = j.onManual(ctx)
	case req.Site.IsHostLXD():
		err = j.onHostLXD(ctx)
	default:
		err = j.onCloud(ctx)
	}
	return j.record, err
}

// job is one bootstrap.
type job struct {
	Request
	store    *clientstore.Store
	progress Progress
	key      clientstore.SSHKey
	cloud    provider.Provider

	record clientstore.Controller
	daemon daemonconf.Controller
	made   footprint
	// former is the record that a restore replaces, if any.
	former clientstore.Controller
}

// newJob makes a new controller's identity and secrets, and shares them out
// between the client and the daemon. What depends on the instance is left out.
func newJob(store *clientstore.Store, progress Progress, req Request) (j *job, err error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	if err := store.CheckUnused(req.Name); err != nil && req.Backup == nil {
		return nil, err
	}
	j = &job{Request: req, store: store, progress: progress}
	if j.key, err = store.SSHKey(); err != nil {
		return nil, err
	}
	if j.Site.Type != cloud.Local {
		if j.Config, err = j.Config.admitting(j.key.Public); err != nil {
			return nil, err
		}
	}
	id, modelID, password := uuid.NewString(), uuid.NewString(), secret.New()
	ca, err := pki.NewCA(id)
	j.record = clientstore.Controller{
		Name: j.Name, UUID: id, CACert: ca.Cert, Stage: clientstore.Starting, AgentVersion: version.Juju,
		Cloud: j.Site.Name, CloudType: j.Site.Type, Region: j.Site.Region, Credential: j.Credential.Name,
		User: adminUser, Password: password, Access: "superuser",
		Models: map[string]string{controllerModel: modelID},
	}
	j.daemon = daemonconf.Controller{
		UUID:    id,
		Machine: daemonconf.Founder,
		APIPort: j.Config.apiPort,
		CA:      ca,
		SealKey: secret.New(),
		Mongod:  daemonconf.Mongod{URI: j.MongoURI, Key: secret.New(), Password: secret.New()},
		Cloud:   j.Site,
		Seed: daemonconf.Seed{
			AdminPasswordHash: secret.Hash(password),
			ModelUUID:         modelID,
			ModelConfig:       j.Config.Model,
			ModelDefaults:     j.Config.ModelDefaults,
			Constraints:       j.Constraints.Over(j.ModelConstraints),
			ModelConstraints:  j.ModelConstraints,
			Credential:        j.Credential,
		},
	}
	return j, err
}

// check refuses what makes no sense on the request's cloud.
func (r Request) check() error {
	switch existing := r.Site.Type == cloud.Local || r.Site.Type == cloud.Manual; {
	case !names.IsModel(r.Name):
		return invalid("%.80q cannot name a controller; use up to %d lower-case letters, digits and hyphens", r.Name, names.MaxLength)
	case existing && r.Placement != "":
		return invalid("a %s cloud has only one place for its controller; leave out --to", r.Site.Type)
	case r.MongoURI != "" && r.MongodArchive != "":
		return invalid("with --mongo-uri the controller runs no mongod; leave out --mongod-archive")
	case r.Site.Type == cloud.Local && r.AgentBinary+r.MongodArchive != "":
		return invalid("the local cloud runs this host's own programs; leave out --agent-binary and --mongod-archive")
	}
	if err := r.ModelConstraints.Check(r.Site.Type); err != nil {
		return err
	}
	return r.Constraints.Check(r.Site.Type)
}

// checkBase refuses an existing host that is not as asked.
func (r Request) checkBase(host string, base charm.Base) error {
	if r.Base != (charm.Base{}) && r.Base != base {
		return invalid("%s runs %s, not %s; leave out --bootstrap-base", host, base, r.Base)
	}
	return nil
}

func invalid(format string, args ...any) error { return fault.New(errors.NotValid, format, args...) }

// attempt records the controller, and has launch bring it into service. The
// record comes first, so that there is never an instance that kill-controller
// cannot find.
func (j *job) attempt(ctx context.Context, launch func(context.Context) error) error {
	if j.Backup != nil {
		return j.attemptRestore(ctx, launch)
	}
	if err := j.store.Add(j.record); err != nil {
		return err
	}
	if err := launch(ctx); err != nil {
		return j.abandon(ctx, err)
	}
	inService(&j.record)
	return j.store.Update(j.record, inService)
}

// inService notes that a controller has been seen to work.
func inService(c *clientstore.Controller) {
	if c.Stage == clientstore.Starting {
		c.Stage = ""
	}
}

// newTags returns those for one try at starting the controller's instance.
func (j *job) newTags() provider.Tags {
	return provider.Tags{
		Controller: j.record.UUID, Model: j.daemon.Seed.ModelUUID, ModelName: controllerModel, Machine: j.daemon.Machine,
		Token: secret.New(), IsController: true, Marks: harvest.Marks{Mode: j.Config.settings().HarvestMode()},
	}
}

// settleOn tells the daemon of its instance, and the client of the addresses at
// which to try it.
func (j *job) settleOn(instance provider.Instance, base charm.Base, addresses ...string) error {
	j.daemon.Address, j.daemon.PublicAddress = instance.Address, instance.PublicAddress
	seed := &j.daemon.Seed
	seed.InstanceID, seed.InstanceToken, seed.InstanceName = instance.ID, instance.Tags.Token, instance.Name
	seed.Hardware, seed.Zone, seed.Links, seed.Base = instance.Hardware, instance.Zone, instance.Links, base.String()
	for _, address := range distinct(addresses...) {
		j.record.Endpoints = append(j.record.Endpoints, net.JoinHostPort(address, strconv.Itoa(j.daemon.APIPort)))
	}
	return j.store.Update(j.record, func(c *clientstore.Controller) { c.Endpoints = j.record.Endpoints })
}

// distinct returns the words that are not empty, each once and in order.
func distinct(words ...string) (kept []string) {
	for _, word := range words {
		if word != "" && !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}
