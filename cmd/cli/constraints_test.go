package cli

import (
	"testing"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/params"
)

func TestConstraintsAreShownInEachFormat(t *testing.T) {
	s := newServer(t)
	reply(s, params.GetModelConstraints, params.ModelConstraints{})
	same(t, "{}\n", succeeds(t, "model-constraints --format json"))
	reply(s, params.GetConstraints, resultsOf(params.ConstraintsResult{Constraints: constraints.Value{"mem": "1024M", "cores": "4"}}))
	same(t, "cores=4 mem=1024M\n", succeeds(t, "constraints db"))
	same(t, `{"cores":4,"mem":1024}`+"\n", succeeds(t, "constraints db --format json"))
	same(t, "cores: 4\nmem: 1024\n", succeeds(t, "constraints db --format yaml"))
	reply(s, params.GetConstraints, resultsOf(params.ConstraintsResult{Error: &params.Error{Message: "gone", Code: "not found"}}))
	fails(t, "constraints db", 1, "gone (not found)")
}

func TestConstraintsAreHeldAgainstTheCloud(t *testing.T) {
	s := newServer(t)
	reply(s, params.SetConstraints, params.None{})
	reply(s, params.SetModelConstraints, params.None{})
	c, err := s.store.Controller("demo")
	check(t, err)
	check(t, s.store.Update(c, func(c *clientstore.Controller) { c.CloudType = "openstack" }))

	_, _, stderr := reeve("", "set-constraints db mem=1G tags=ssd cpu-power=5")
	same(t, "WARNING a cloud of type openstack ignores these constraints: cpu-power, tags\n", stderr)
	same(t, `{"application":"db","constraints":{"cpu-power":5,"mem":1024,"tags":["ssd"]}}`, s.sent("SetConstraints"))
	succeeds(t, "set-model-constraints")
	same(t, `{"application":"","constraints":{}}`, s.sent("SetModelConstraints"))

	fails(t, "set-model-constraints instance-type=small mem=1G", 1, "give either it or them (not valid)")
	for line, want := range map[string]string{
		"set-constraints mem=1G":                               "not a valid application name",
		"set-constraints db mem=lots":                          "use a size such as",
		"set-model-constraints ram=1G":                         `unknown constraint "ram"`,
		"deploy ./db --constraints mem=1G --constraints mem=2": "given twice",
		"add-machine --constraints big":                        "write KEY=VALUE",
	} {
		fails(t, line, 2, want)
	}
	same(t, "", s.sent("SetConstraints")+s.sent("SetModelConstraints"))
}
