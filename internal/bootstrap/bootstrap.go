// Package bootstrap does for a controller what it cannot do for itself: it
// creates its instance, and starts it again after the host has rebooted.
package bootstrap

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/killswitch"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
)

const (
	// Cloud is the name and the type of the local cloud.
	Cloud = "local"
	// Region is its one region.
	Region = "default"

	adminUser       = "admin"
	controllerModel = adminUser + "/controller"
	cleanUpTimeout  = time.Minute
)

// Host is the local cloud of one client directory.
type Host struct {
	store    *clientstore.Store
	cloud    *local.Cloud
	progress killswitch.Progress
}

// NewHost returns the local cloud of store. Its new instances run this binary.
func NewHost(store *clientstore.Store, progress killswitch.Progress) (*Host, error) {
	cloud, err := localCloud(store)
	return &Host{store, cloud, progress}, err
}

// Bootstrap creates a controller, records it in the client's files, and returns
// once it works. If it fails or ctx ends, it removes what it made, unless
// keepBroken is set.
func (h *Host) Bootstrap(ctx context.Context, name string, config Config, keepBroken bool) (clientstore.Controller, error) {
	var none clientstore.Controller
	if !names.IsModel(name) {
		return none, fault.New(errors.NotValid, "%.80q cannot name a controller; use up to %d lower-case letters, digits and hyphens", name, names.MaxLength)
	}
	if err := h.store.CheckUnused(name); err != nil {
		return none, err
	}
	h.progress.Step("Finding mongod")
	binary, err := mongod.Ensure(ctx, h.progress)
	if err != nil {
		return none, err
	}

	h.progress.Step("Creating the controller's instance")
	record, daemon, err := h.plan(name, config, binary)
	if err != nil {
		return none, err
	}
	// The record comes first, so that there is never an instance that
	// destroy-controller cannot find.
	if err := h.store.Add(record); err != nil {
		return none, err
	}
	if err := h.launch(ctx, &record, daemon, config); err != nil {
		return none, h.abandon(ctx, record, err, keepBroken)
	}
	return record, nil
}

// plan makes a new controller's identity and secrets, and shares them out
// between the client and the daemon. What depends on the instance is left out.
func (h *Host) plan(name string, config Config, mongodBinary string) (clientstore.Controller, daemonconf.Controller, error) {
	id, modelID, password := uuid.NewString(), uuid.NewString(), secret.New()
	ca, err := pki.NewCA(id)
	record := clientstore.Controller{
		Name: name, UUID: id, CACert: ca.Cert, Stage: clientstore.Starting,
		Cloud: Cloud, CloudType: Cloud, Region: Region, AgentVersion: version.Juju,
		User: adminUser, Password: password, Access: "superuser",
		Models: map[string]string{controllerModel: modelID},
	}
	daemon := daemonconf.Controller{
		UUID:    id,
		APIPort: config.apiPort,
		CA:      ca,
		SealKey: secret.New(),
		Mongod:  daemonconf.Mongod{Binary: mongodBinary, Key: secret.New(), Password: secret.New()},
		Cloud:   cloud.Site{Name: Cloud, Type: Cloud, Region: Region, Endpoint: h.store.Dir()},
		Seed: daemonconf.Seed{
			AdminPasswordHash: secret.Hash(password),
			ModelUUID:         modelID,
			ModelConfig:       config.Model,
			ModelDefaults:     config.ModelDefaults,
			InstanceToken:     secret.New(),
			Base:              HostBase().String(),
		},
	}
	return record, daemon, err
}

// launch creates and boots the instance, and completes record.
func (h *Host) launch(ctx context.Context, record *clientstore.Controller, daemon daemonconf.Controller, config Config) error {
	instance, err := h.cloud.Create(provider.Tags{
		Controller: daemon.UUID, Model: daemon.Seed.ModelUUID, ModelName: controllerModel, Machine: "0",
		Token: daemon.Seed.InstanceToken, IsController: true, Marks: harvest.Marks{Mode: config.harvestMode()},
	})
	if err != nil {
		return err
	}
	ports, err := freePorts(instance.Address, daemon.APIPort, 0)
	if err != nil {
		return err
	}
	daemon.Address, daemon.APIPort, daemon.Mongod.Port = instance.Address, ports[0], ports[1]
	daemon.Seed.InstanceID, daemon.Seed.Hardware = instance.ID, instance.Hardware
	if err := daemon.Write(filepath.Join(h.cloud.Dir(instance.ID), "controller")); err != nil {
		return errors.Annotate(err, "cannot write the controller's configuration")
	}
	record.Endpoints = []string{net.JoinHostPort(daemon.Address, strconv.Itoa(daemon.APIPort))}
	if err := h.store.Update(*record, func(c *clientstore.Controller) { c.Endpoints = record.Endpoints }); err != nil {
		return err
	}

	h.progress.Step("Starting the controller and its database")
	if _, err := h.cloud.Boot(ctx, instance.ID); err != nil {
		return err
	}
	if err := h.awaitReady(ctx, *record, instance, config.timeout); err != nil {
		return err
	}
	record.Stage = ""
	return h.store.Update(*record, inService)
}

// inService notes that a controller has been seen to work.
func inService(c *clientstore.Controller) {
	if c.Stage == clientstore.Starting {
		c.Stage = ""
	}
}

// abandon ends a bootstrap that failed, and returns cause with what became of
// the controller.
func (h *Host) abandon(ctx context.Context, c clientstore.Controller, cause error, keep bool) error {
	if ctx.Err() != nil {
		cause = errors.New("bootstrap was interrupted")
	}
	remedy := fmt.Sprintf("`reeve destroy-controller %s` removes it", c.Name)
	if keep {
		return fmt.Errorf("%w; the controller was kept in %s, and %s", cause, h.store.Dir(), remedy)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	job := killswitch.Job{Controller: c, Store: h.store, Cloud: h.cloud, Progress: h.progress}
	if report, err := job.Discard(ctx); err != nil {
		if len(report.Failed) > 0 {
			err = errors.Errorf("instance %s: %s", report.Failed[0].ID, report.Failed[0].Reason)
		}
		return fmt.Errorf("%w; part of the controller is left (%w), and %s", cause, err, remedy)
	}
	fmt.Fprintln(h.progress, "Removed what bootstrap had made.")
	return cause
}
