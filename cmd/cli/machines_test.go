package cli

import (
	"testing"

	"github.com/reeve-project/reeve/internal/params"
)

func TestPlacementsReachTheController(t *testing.T) {
	s := newServer(t)
	reply(s, params.AddUnits, params.AddUnitsResult{})
	succeeds(t, "add-unit db -n 4 --to 3,zone=a:1,system-id=x7k,Node-7.maas")
	same(t, `{"application":"db","num-units":4,"placement":[{"scope":"#","directive":"3"},{"scope":"model-uuid","directive":"zone=a:1"},`+
		`{"scope":"model-uuid","directive":"system-id=x7k"},{"scope":"model-uuid","directive":"Node-7.maas"}]}`, s.sent("AddUnits"))

	refusal := params.AddMachineResult{Error: &params.Error{Message: "no zones"}}
	reply(s, params.AddMachines, params.AddMachinesResults{Machines: []params.AddMachineResult{refusal, refusal}})
	ends(t, "", "add-machine zone=a -n 2 --constraints mem=1G --constraints cores=2", 1, "ignores these constraints: cores, mem")
	const machine = `{"placement":{"scope":"model-uuid","directive":"zone=a"},"constraints":{"cores":2,"mem":1024}}`
	same(t, `{"params":[`+machine+","+machine+`]}`, s.sent("AddMachines"))
	fails(t, "add-machine zone=a -n 2", 1, "no zones")
}

func TestBadPlacementsAreRefusedAtOnce(t *testing.T) {
	sandbox(t, nil)
	for _, container := range []string{"kvm", "kvm:3", "0/kvm/1", "lxd:0/lxd/1"} {
		fails(t, "add-machine "+container, 1, "not supported")
	}
	for line, want := range map[string]string{
		"add-unit db --to 007":               "not a placement",
		"add-unit db --to db/0":              "not a placement",
		"add-unit db --to 0,,1 -n 3":         "not a placement",
		"add-unit db --to zone=":             "not a placement",
		"add-unit db --to rack=3":            "not a placement",
		"deploy ./db --to ssh:me@host.test":  "only for add-machine",
		"add-machine 3":                      "use -n 3",
		"add-machine node-7 -n 2":            "names one host",
		"add-machine ssh:":                   "write ssh:[USER@]HOST",
		"add-machine ssh:host.test -n 2":     "no -n, --base or --constraints",
		"add-machine --private-key some/key": "need the placement ssh:",
	} {
		fails(t, line, 2, want)
	}
}
