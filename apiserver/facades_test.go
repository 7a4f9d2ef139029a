package apiserver

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state/statetest"
)

// schema is the part of JSON Schema that describes Juju's facades.
type schema struct {
	Ref                                        string `json:"$ref"`
	Type                                       string
	Required                                   []string
	Items                                      *schema
	Properties, PatternProperties, Definitions map[string]*schema
}

type facade struct {
	Name    string
	Version int
	Schema  schema
}

func (f facade) resolve(s *schema) *schema {
	if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); name == "Number" {
		// The schema shows a version's Go fields, but it is sent as text.
		return &schema{Type: "string"}
	} else if ok {
		return f.Schema.Definitions[name]
	}
	return s
}

// checkType reports the JSON fields of typ that s lacks, or has as another type.
func (f facade) checkType(t *testing.T, path string, typ reflect.Type, s *schema, within ...reflect.Type) {
	for typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	if slices.Contains(within, typ) {
		return // A unit's status holds those of its subordinates.
	}
	within = append(within, typ)
	want := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Slice: "array"}[typ.Kind()]
	switch s = f.resolve(s); {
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

// checkReply reports null errors, and required fields that are missing.
func (f facade) checkReply(t *testing.T, path string, value any, s *schema) {
	if s == nil {
		return
	}
	switch s = f.resolve(s); value := value.(type) {
	case []any:
		for _, item := range value {
			f.checkReply(t, path, item, s.Items)
		}
	case map[string]any:
		for _, name := range s.Required {
			// The schema also lists embedded Go structs, whose fields are sent inline.
			if _, ok := value[name]; !ok && !slices.Contains([]string{"Address", "CharmResource", "Entity", "ErrorResult", "FilesystemAttachmentInfo", "VolumeAttachmentInfo"}, name) {
				t.Errorf("%s lacks %q", path, name)
			}
		}
		for name, item := range value {
			if name == "error" {
				t.Errorf("%s has the error %v", path, item)
			}
			f.checkReply(t, path+"."+name, item, s.Properties[name])
			f.checkReply(t, path+"."+name, item, s.PatternProperties[".*"])
		}
	}
}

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
	data, err := os.ReadFile("../../shared/contracts/facades.json")
	if err != nil {
		t.Skipf("Juju's schema is not beside the checkout: %v", err)
	}
	var facades []facade
	statetest.Check(t, json.Unmarshal(data, &facades))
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
	samples = slices.Concat(samples, taskSamples(f), secretSamples(f), storageSamples(f), refreshSamples(f), showSamples(f))
	find := func(key methodKey) (facade, *schema) {
		for _, fc := range facades {
			if method := fc.Schema.Properties[key.name]; fc.Name == key.facade && fc.Version == key.version && method != nil {
				return fc, method
			}
		}
		t.Fatalf("Juju has no %v", key)
		return facade{}, nil
	}
	for _, m := range methodTable() {
		if m.facade != "Agent" && !strings.HasPrefix(m.facade, "Reeve") {
			find(m.methodKey)
			if !strings.HasPrefix(m.name, "Destroy") && !slices.ContainsFunc(samples, func(s sample) bool { return s.methodKey == m.methodKey }) {
				t.Errorf("%v has no sample", m.methodKey)
			}
		}
	}
	conns := map[string]rpc.Caller{"Admin": f.stranger("/model/" + f.Entry.UUID + "/api"), "ModelManager": f.dial(f.admin("")), "Cloud": f.dial(f.admin(""))}
	for _, s := range samples {
		fc, method := find(s.methodKey)
		for part, typ := range map[string]reflect.Type{"Params": s.in, "Result": s.out} {
			if typ != reflect.TypeFor[params.None]() {
				fc.checkType(t, s.name+"."+part, typ, method.Properties[part])
			}
		}
		conn, ok := conns[s.facade]
		if !ok {
			conn = conns["Admin"]
		}
		var reply map[string]any
		if data, err := conn.Call(t.Context(), s.request(s.args)); err != nil || json.Unmarshal(data, &reply) != nil || reply == nil {
			t.Errorf("%s: got %s, %v", s.name, data, err)
		}
		fc.checkReply(t, s.name, reply, method.Properties["Result"])
	}
}
