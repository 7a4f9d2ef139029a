package status

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/params"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s: %s", path, diff)
	}
}

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func is(status, info string) params.DetailedStatus {
	return params.DetailedStatus{Status: status, Info: info, Since: noon}
}

// busyModel has something in each state that the formats treat specially.
func busyModel() Report {
	base := params.Base{Name: "ubuntu", Channel: "24.04"}
	refreshing := is("active", "ready")
	refreshing.Data.Refresh = "refreshing: 1 of 2 units done\n"
	return Report{Controller: "demo", UTC: true, FullStatus: params.FullStatus{
		Model: params.ModelStatus{
			Name: "shop", Type: "iaas", CloudTag: "cloud-local", Region: "default", Version: "3.6.4", ModelStatus: is("available", ""),
		},
		ControllerTimestamp: noon,
		Machines: map[string]params.MachineStatus{
			"2": {
				AgentStatus: is("started", ""), InstanceStatus: is("running", ""), InstanceID: "i-2", Base: base,
				DNSName: "127.0.0.2", IPAddresses: []string{"127.0.0.2"}, Hardware: "arch=amd64 cores=2 mem=2048M availability-zone=rack 1 tags=ssd",
				DisplayName: "node-7", Constraints: "mem=2048M",
				NetworkInterfaces: map[string]params.NetworkInterface{
					"eth0": {IPAddresses: []string{"127.0.0.2"}, MACAddress: "52:54:00:00:00:07", Space: "internal", IsUp: true},
				},
			},
			"3": {
				AgentStatus: is("pending", ""), InstanceStatus: is("allocating", "Deploying: Installing OS"), InstanceID: "x7k3pq", Base: base,
				Hardware: "arch=amd64 availability-zone=b",
			},
			"10": {AgentStatus: is("pending", ""), InstanceStatus: is("provisioning error", "no space left"), InstanceID: "pending", Base: base},
		},
		Applications: map[string]params.ApplicationStatus{
			"db": {
				Charm: "local:noble/pg-14x-3", Base: base, Status: refreshing, WorkloadVersion: "14.2",
				Exposed: true, ExposedEndpoints: map[string]params.Exposure{"sql": {ToCIDRs: []string{"10.0.0.0/8"}}},
				EndpointBindings: map[string]string{"": "alpha", "sql": "internal"},
				Relations:        map[string][]string{"cluster": {"db"}, "sql": {"web"}},
				Units: map[string]params.UnitStatus{
					"db/2": {
						WorkloadStatus: is("active", "ready\x1b[2J"), AgentStatus: is("executing", "running config-changed hook"),
						Machine: "2", PublicAddress: "127.0.0.2", Leader: true, OpenedPorts: []string{"5432/tcp"}, Charm: "local:noble/pg-14x-2",
						Subordinates: map[string]params.UnitStatus{
							"logs/0": {WorkloadStatus: is("blocked", "no server"), AgentStatus: is("idle", ""), PublicAddress: "127.0.0.2", Leader: true},
						},
					},
					"db/10": {WorkloadStatus: is("waiting", "waiting for machine"), AgentStatus: is("allocating", ""), Machine: "10"},
				},
			},
			"logs": {Charm: "local:logs-0", Base: base, Status: is("blocked", "no server"), SubordinateTo: []string{"db"}, Relations: map[string][]string{"host": {"db"}}},
			"web":  {Charm: "local:web-0", Base: base, Life: "dying", Status: is("unknown", ""), Relations: map[string][]string{"database": {"db"}}},
		},
		Storage: []params.StorageDetails{{
			StorageTag: "storage-wal-log-3", OwnerTag: "unit-db-2", Kind: params.FilesystemKind, Life: "alive",
			Status:      params.StorageStatus{Status: "attached", Since: noon},
			Attachments: map[string]params.StorageAttachment{"unit-db-2": {UnitTag: "unit-db-2", MachineTag: "machine-2", Location: "/srv/wal", Life: "alive"}},
		}},
		Relations: []params.RelationStatus{
			{Interface: "juju-info", Scope: "container", Status: is("joined", ""), Endpoints: []params.EndpointStatus{
				{Application: "logs", Name: "host", Role: "requirer", Subordinate: true}, {Application: "db", Name: "juju-info", Role: "provider"},
			}},
			{Interface: "pgsql", Scope: "global", Status: is("joining", ""), Endpoints: []params.EndpointStatus{
				{Application: "web", Name: "database", Role: "requirer"}, {Application: "db", Name: "sql", Role: "provider"},
			}},
			{Interface: "replicas", Scope: "global", Status: is("joined", ""), Endpoints: []params.EndpointStatus{
				{Application: "db", Name: "cluster", Role: "peer"},
			}},
		},
	}}
}

func TestTables(t *testing.T) {
	golden(t, "busy.txt", busyModel().Tables(Extras{Relations: true, Storage: true}, false))
	if got := busyModel().Tables(Extras{}, false); strings.Contains(got, "pgsql") || strings.Contains(got, "/srv/wal") {
		t.Errorf("relations or storage are shown unasked:\n%s", got)
	}
}

func TestTheModelsTroubleIsShown(t *testing.T) {
	for want, status := range map[string]params.DetailedStatus{
		"Z  suspended: the credential is rejected\n": is("suspended", "the credential is rejected"),
		"Z  cannot set the firewall\n":               is("available", "cannot set the firewall"),
		"Z  destroying\n":                            is("destroying", ""),
	} {
		r := busyModel()
		r.Model.ModelStatus = status
		if got := r.Tables(Extras{}, false); !strings.Contains(got, want) {
			t.Errorf("there is no %q in\n%s", want, got)
		}
		if got := r.Document().(document).Model.Status; got.Current != status.Status || got.Message != status.Info {
			t.Errorf("the document has %+v for %+v", got, status)
		}
	}
}

func TestJSONAndYAMLAreTheSameDocument(t *testing.T) {
	asJSON, err := json.MarshalIndent(busyModel().Document(), "", "  ")
	check(t, err)
	golden(t, "busy.json", string(asJSON)+"\n")
	asYAML, err := yaml.Marshal(busyModel().Document())
	check(t, err)
	var fromJSON, fromYAML any
	check(t, yaml.Unmarshal(asJSON, &fromJSON))
	check(t, yaml.Unmarshal(asYAML, &fromYAML))
	if diff := cmp.Diff(fromJSON, fromYAML); diff != "" {
		t.Error(diff)
	}
}

func TestAnEmptyModelHasEmptyMapsRatherThanNulls(t *testing.T) {
	got, err := json.Marshal(Report{}.Document())
	check(t, err)
	if !strings.Contains(string(got), `"machines":{},"applications":{}`) {
		t.Errorf("got %s", got)
	}
}

func TestTimesAreLocalInJujusFormat(t *testing.T) {
	got, err := time.Parse("02 Jan 2006 15:04:05Z07:00", Report{}.detail(is("idle", "")).Since)
	if err != nil || !got.Equal(noon) {
		t.Errorf("got %v, %v", got, err)
	}
}
