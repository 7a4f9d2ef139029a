package apiserver

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

const annsKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ann@home"

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if got := describe(err); !strings.Contains(got, text) || text == "" && got != "" {
		t.Errorf("got %q, want %q", got, text)
	}
}

func firstError(results params.ErrorResults, err error) error {
	if err == nil && results.Results[0].Error != nil {
		return results.Results[0].Error
	}
	return err
}

func TestPlacementDependsOnTheCloud(t *testing.T) {
	for directive, takenBy := range map[string]string{
		"zone=a": "maas openstack", "node-7": "maas", "system-id=x": "maas", "zone": "maas",
		"zone=": "", "rack=1": "", "7": "", "": "", "a\nb": "",
	} {
		for _, cloudType := range []string{cloud.MAAS, cloud.OpenStack, cloud.Local} {
			if err := checkDirective(cloudType, directive); (err == nil) != strings.Contains(takenBy, cloudType) {
				t.Errorf("%q on %s: %v", directive, cloudType, err)
			}
		}
	}
}

func TestAnUnknownSpaceIsRefusedWhereverItIsNamed(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.admin(f.Entry.UUID))
	const refusal = `no space "dmz" with a subnet in it; use one of alpha`
	deploy := params.DeployApplication{Application: "x", CharmURL: "local:db-0", EndpointBindings: map[string]string{"db": "dmz"}}
	wantError(t, firstError(rpc.Call(t.Context(), conn, params.Deploy, params.DeployArgs{Applications: []params.DeployApplication{deploy}})), refusal)
	_, err := rpc.Call(t.Context(), conn, params.Expose, params.ExposeArgs{Application: "db", ExposedEndpoints: map[string]params.Exposure{"": {ToSpaces: []string{"dmz"}}}})
	wantError(t, err, refusal)
	_, err = rpc.Call(t.Context(), conn, params.ModelSet, params.ModelSetArgs{Config: map[string]any{"default-space": "dmz"}})
	wantError(t, err, refusal)
	// This cloud ignores the constraint.
	_, err = rpc.Call(t.Context(), conn, params.SetModelConstraints, params.SetConstraintsArgs{Constraints: constraints.Value{"spaces": "dmz"}})
	wantError(t, err, "")
}

func TestKeysAreAddedOnceAndRemovedByAnyName(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.admin(f.Entry.UUID))
	change := func(m params.Method[params.ChangeKeysArgs, params.ErrorResults], key string) error {
		return firstError(rpc.Call(t.Context(), conn, m, params.ChangeKeysArgs{Keys: []string{key}}))
	}
	wantError(t, change(params.AddKeys, "-----BEGIN OPENSSH PRIVATE KEY-----"), "line 1 is not an SSH public key")
	for _, name := range []string{"ann@home", annsKey, "fingerprint"} {
		wantError(t, change(params.AddKeys, annsKey), "")
		wantError(t, change(params.AddKeys, annsKey+"2"), "already")
		if name == "fingerprint" {
			name = f.Snapshot().Info().Config.AuthorizedKeys()[0].Fingerprint()
		}
		wantError(t, change(params.DeleteKeys, name), "")
		wantError(t, change(params.DeleteKeys, name), "has no key")
	}
}

func TestAnAgentCanPutOnlyBareKeysInKnownHosts(t *testing.T) {
	f := newFixture(t)
	hello := params.HelloArgs{Boot: "boot-1", HostKeys: []string{annsKey, "nonsense", annsKey + "\n* " + annsKey}}
	_, err := rpc.Call(t.Context(), f.dial(f.machine("1")), params.Hello, hello)
	statetest.Check(t, err)
	target, err := rpc.Call(t.Context(), f.dial(f.admin(f.Entry.UUID)), params.FindSSHTarget, params.Target{Name: "web/0"})
	if want := fmt.Sprintf("[127.1.0.2] [%s]", strings.TrimSuffix(annsKey, " ann@home")); fmt.Sprint(target.Addresses, target.HostKeys) != want || err != nil {
		t.Errorf("got %v, %v", target, err)
	}
}

func TestOnlyAMachineThatHasYetToEnrolGetsTheBinary(t *testing.T) {
	f := newFixture(t)
	nonce := secret.New()
	args := params.EnlistArgs{Address: "host.example", Base: params.Base{Name: "debian", Channel: "12"}, Nonce: nonce}
	conn := f.dial(f.admin(f.Entry.UUID))
	for range 2 { // As if the first answer were lost.
		if enlisted, err := rpc.Call(t.Context(), conn, params.EnlistMachine, args); enlisted.Machine != "2" || !strings.Contains(enlisted.Seed, nonce) {
			t.Fatalf("got machine %q, %v", enlisted.Machine, err)
		}
	}
	config, _ := pki.ClientTLS(f.config.Controller.CA.Cert)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	served := func(user, password string) bool {
		request, _ := http.NewRequest(http.MethodGet, "https://"+f.address+"/model/"+f.Entry.UUID+"/agent-binary", nil)
		request.SetBasicAuth(user, password)
		response, err := client.Do(request)
		statetest.Check(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.HasPrefix(string(body), "package apiserver")
	}
	if !served("machine-2", nonce) || served("machine-2", "") || served("machine-0", nonce) || served("machine-9", "") || served("user-admin", statetest.AdminPassword) {
		t.Error("the binary must go to the machine with its nonce, and nobody else")
	}
	f.Change(func(tx state.ModelTx) error { return tx.Enrol("2", nonce, secret.New()) })
	if served("machine-2", nonce) {
		t.Error("a spent nonce still works")
	}
}

func TestAnAdoptedInstanceCannotBeRemovedOrAdoptedAgain(t *testing.T) {
	f := newFixture(t)
	f.publishControllerModel()
	tags := provider.Tags{Controller: f.Entry.Controller, Model: "gone", Token: "t"}
	unkept := f.fake.Plant(tags)
	tags.Token, tags.Marks = "u", harvest.Marks{Kept: true}
	kept := f.fake.Plant(tags)
	model, controller := f.dial(f.admin(f.Entry.UUID)), f.dial(f.admin(""))
	adopt := func(id string) error {
		_, err := rpc.Call(t.Context(), model, params.EnlistMachine, params.EnlistArgs{InstanceID: id, Base: params.Base{Name: "debian", Channel: "12"}, Nonce: secret.New()})
		return err
	}
	wantError(t, adopt("nothing"), "has no instance")
	wantError(t, adopt(unkept.ID), "not marked kept")
	wantError(t, adopt(kept.ID), "")
	wantError(t, adopt(kept.ID), "in use as machine 2")
	_, err := rpc.Call(t.Context(), controller, params.RemoveCloudResource, params.RemoveCloudResourceArgs{ID: kept.ID})
	wantError(t, err, "in use as machine 2")

	listed, err := rpc.Call(t.Context(), controller, params.ListCloudResources, params.CloudResourcesArgs{})
	statetest.Check(t, err)
	var states []string
	for _, r := range listed.Resources {
		if r.ID == kept.ID {
			states = append(states, r.State)
		}
	}
	if fmt.Sprint(states) != "[in-use]" {
		t.Errorf("it is listed as %v", states)
	}
}
