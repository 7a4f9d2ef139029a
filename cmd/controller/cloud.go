package controller

import (
	"runtime"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/userdata"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/provider/manual"
	"github.com/reeve-project/reeve/provider/registry"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/cloudaccess"
)

func (d *daemon) reachCloud(controller *state.ControllerScope, credential state.CredentialID) (worker.Worker, provider.Provider) {
	w, reached := cloudaccess.Start(cloudaccess.Config{Controller: controller, Credential: credential, Box: secret.Box(d.conf.SealKey), Open: d.openCloud})
	return w, provider.Observed(reached, countCloudCall)
}

func (d *daemon) openCloud(site cloud.Site, credential cloud.Credential) (provider.Provider, error) {
	switch site.Type {
	case cloud.Local:
		return local.New(d.conf.Cloud.Endpoint, builds.At(d.binary).Path), nil
	case cloud.Manual:
		return manual.Inside(d.dir), nil
	}
	return registry.Open(site, credential)
}

// apiRules opens the API's port, in the controller's own model.
func (d *daemon) apiRules(modelUUID string) []network.Rule {
	if modelUUID != d.conf.Seed.ModelUUID {
		return nil
	}
	return provider.APIRules(d.conf.APIPort)
}

func (d *daemon) agentSeed(modelUUID, machine, nonce string) daemonconf.Agent {
	return daemonconf.Agent{
		Addresses: d.view.Now().Roster.HostPorts(d.conf.APIPort), Incarnation: d.conf.Incarnation, CACert: d.conf.CA.Cert,
		ModelUUID: modelUUID, Machine: machine, Nonce: nonce,
	}
}

func (d *daemon) agent(modelUUID, machine, nonce string) (userdata.Agent, error) {
	sum, err := d.sumFor(modelUUID, machine)
	return userdata.Agent{Seed: d.agentSeed(modelUUID, machine, nonce), SHA256: sum, Arch: constraints.ArchOf(runtime.GOARCH)}, err
}

// equip completes the spec of a machine's instance.
func (d *daemon) equip(spec *provider.Spec, nonce string) (err error) {
	if d.conf.Cloud.Type == cloud.Local {
		if spec.Binary, err = d.localBinary(spec.Tags.Model, spec.Tags.Machine); err != nil {
			return err
		}
		spec.Seed, err = d.agentSeed(spec.Tags.Model, spec.Tags.Machine, nonce).Marshal()
		return err
	}
	agent, err := d.agent(spec.Tags.Model, spec.Tags.Machine, nonce)
	if err != nil {
		return err
	}
	agent.IsController = spec.Tags.IsController
	spec.Constraints = spec.Constraints.Over(constraints.Value{constraints.Arch: agent.Arch})
	spec.Rules = provider.SharedRules(spec.Settings, d.apiRules(spec.Tags.Model))
	spec.UserData, err = userdata.ForMachine(agent, spec.Base, spec.Settings)
	return err
}
