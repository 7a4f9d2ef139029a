package apiserver

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/test/facades"
)

type facade struct{ facades.Facade }

// checkType reports the JSON fields of typ that s lacks, or has as another type.
func (f facade) checkType(t *testing.T, path string, typ reflect.Type, s *facades.Schema, within ...reflect.Type) {
	for typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	if slices.Contains(within, typ) {
		return // A unit's status holds those of its subordinates.
	}
	within = append(within, typ)
	want := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Slice: "array"}[typ.Kind()]
	switch s = f.Resolve(s); {
	case want != "" && want != s.Type:
		t.Errorf("%s is a %s, not a %s", path, s.Type, want)
	case typ.Kind() == reflect.Slice:
		f.checkType(t, path, typ.Elem(), s.Items, within...)
	case typ.Kind() == reflect.Map && s.PatternProperties[".*"] != nil:
		f.checkType(t, path, typ.Elem(), s.PatternProperties[".*"], within...)
	case typ.Kind() == reflect.Struct && s.Properties != nil:
		for _, field := range reflect.VisibleFields(typ) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); s.Properties[name] != nil {
				f.checkType(t, path+"."+name, field.Type, s.Properties[name], within...)
			} else if !field.Anonymous {
				t.Errorf("%s has no field %q", path, name)
			}
		}
	}
}

// typesOnly stands for the arguments of a call that is tried elsewhere.
const typesOnly = "-"

// sample is a call, and arguments with which to try it.
type sample struct {
	methodKey
	in, out reflect.Type
	args    string
}

func sampleOf[P, R any](m params.Method[P, R], args string) sample {
	return sample{methodKey{m.Facade, m.Version, m.Name}, reflect.TypeFor[P](), reflect.TypeFor[R](), args}
}

func TestCallsAgreeWithJujusSchema(t *testing.T) {
	path, err := facades.Find()
	if err != nil {
		t.Skipf("Juju's schema is not beside the checkout: %v", err)
	}
	jujus, err := facades.Load(path)
	statetest.Check(t, err)
	f := newFixture(t)
	samples := []sample{
		sampleOf(params.Login, fmt.Sprintf(`{"auth-tag":"user-admin","credentials":%q,"macaroons":null,"client-version":"4.0.12"}`, statetest.AdminPassword)),
		sampleOf(params.Ping, `null`),
		sampleOf(params.Deploy, `{"applications":[{"application":"x","charm-url":"local:db-0","num-units":1,"Force":null,"constraints":{"mem":null},"placement":null}]}`),
		sampleOf(params.AddUnits, `{"application":"db","num-units":1}`),
		sampleOf(params.AddMachines, `{"params":[{"base":null,"jobs":["JobHostUnits"]}]}`),
		sampleOf(params.AddRelation, `{"endpoints":["db","web"]}`),
		sampleOf(params.SetConfigs, `{"Args":[{"application":"db","config":{"port":"1"}}]}`),
		sampleOf(params.GetApplication, `{"application":"db"}`),
		sampleOf(params.UnsetConfigs, `{"Args":[{"application":"db","options":["port"]}]}`),
		sampleOf(params.ResolveUnitErrors, `{"all":true}`),
		sampleOf(params.RetryProvisioning, `{"all":true}`),
		sampleOf(params.GetStatus, `{"patterns":null}`),
		sampleOf(params.ModelSet, `{"config":{"automatically-retry-hooks":false}}`),
		sampleOf(params.ModelGet, ``),
		sampleOf(params.ModelUnset, `{"keys":["automatically-retry-hooks"]}`),
		sampleOf(params.SetConstraints, `{"application":"db","constraints":{"mem":1024,"tags":null}}`),
		sampleOf(params.GetConstraints, `{"entities":[{"tag":"application-db"}]}`),
		sampleOf(params.SetModelConstraints, `{"application":"","constraints":{"cores":2}}`),
		sampleOf(params.GetModelConstraints, ``),
		sampleOf(params.Expose, `{"application":"db","exposed-endpoints":{"db":{"expose-to-cidrs":["10.0.0.0/8"]}}}`),
		sampleOf(params.Unexpose, `{"application":"db","exposed-endpoints":null}`),
		sampleOf(params.AddKeys, fmt.Sprintf(`{"user":"admin","ssh-keys":[%q]}`, annsKey)),
		sampleOf(params.ListKeys, `{"entities":{"entities":[{"tag":"admin"}]},"mode":false}`),
		sampleOf(params.DeleteKeys, `{"user":"admin","ssh-keys":["ann@home"]}`),
		sampleOf(params.ListClouds, ``),
		sampleOf(params.UpdateCloud, `{"clouds":[]}`),
		sampleOf(params.UpdateCredentials, `{"credentials":[],"force":false}`),
		sampleOf(params.CredentialContents, `{"include-secrets":false}`),
		sampleOf(params.RevokeCredentials, `{"credentials":[]}`),
		sampleOf(params.ListModelSummaries, `{"user-tag":"user-admin"}`),
		sampleOf(params.CreateModel, `{"name":"new","owner-tag":"user-admin"}`),
	}
	samples = slices.Concat(samples, taskSamples(f), secretSamples(f), storageSamples(f), refreshSamples(f), showSamples(f), librarySamples(f), storeSamples(f))
	for _, m := range methodTable() {
		juju, listed := jujus[m.facade]
		switch {
		case m.facade == "Agent" || strings.HasPrefix(m.facade, "Reeve") || m.version < juju.Version:
		case listed && (m.version > juju.Version || juju.Schema.Properties[m.name] == nil):
			t.Errorf("Juju has no %v", m.methodKey)
		case listed && !strings.HasPrefix(m.name, "Destroy") && !slices.ContainsFunc(samples, func(s sample) bool { return s.methodKey == m.methodKey }):
			t.Errorf("%v has no sample", m.methodKey)
		}
	}
	model, controller := f.stranger("/model/"+f.Entry.UUID+"/api"), f.dial(f.admin(""))
	for _, s := range samples {
		juju := facade{jujus[s.facade]}
		for part, typ := range map[string]reflect.Type{"Params": s.in, "Result": s.out} {
			if typ != reflect.TypeFor[params.None]() {
				juju.checkType(t, s.name+"."+part, typ, juju.Schema.Properties[s.name].Properties[part])
			}
		}
		if s.args == typesOnly {
			continue
		}
		var conn rpc.Caller = model
		if slices.Contains([]string{"ModelManager", "Cloud", "Controller", "UserManager"}, s.facade) {
			conn = controller
		}
		reply, err := conn.Call(t.Context(), s.request(s.args))
		if err != nil || bytes.Contains(reply, []byte(`"error":`)) {
			t.Errorf("%s: got %s, %v", s.name, reply, err)
			continue
		}
		for _, fault := range juju.Check(s.name, reply) {
			t.Error(fault)
		}
	}
}

func TestTheManualHasEachCallOfAgents(t *testing.T) {
	page, err := os.ReadFile("../docs/agent-api.md")
	for _, m := range methodTable() {
		if m.who == machineAgent && !strings.Contains(string(page), "`"+m.name+"`") {
			t.Errorf("docs/agent-api.md lacks %s (%v)", m.name, err)
		}
	}
}
