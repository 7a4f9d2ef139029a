package cli

import (
	"net/netip"
	"testing"

	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
)

func TestExposeAndUnexpose(t *testing.T) {
	s := newServer(t)
	reply(s, params.Expose, params.None{})
	reply(s, params.Unexpose, params.None{})
	for flags, want := range map[string]string{
		"":                           `{"":{}}`,
		"--to-cidrs 10.0.0.0/8,::/0": `{"":{"expose-to-cidrs":["10.0.0.0/8","::/0"]}}`,
		"--endpoints a,,b --to-spaces in --to-spaces out": `{"a":{"expose-to-spaces":["in","out"]},"b":{"expose-to-spaces":["in","out"]}}`,
	} {
		succeeds(t, "expose db "+flags)
		same(t, `{"application":"db","exposed-endpoints":`+want+`}`, s.sent("Expose"))
	}
	succeeds(t, "unexpose db --endpoints a,b")
	same(t, `{"application":"db","exposed-endpoints":["a","b"]}`, s.sent("Unexpose"))

	for line, want := range map[string]string{
		"expose db --to-cidrs=":         "--to-cidrs is empty",
		"expose db --to-spaces ,":       "--to-spaces is empty",
		"expose db --endpoints=":        "--endpoints is empty",
		"unexpose db --endpoints=":      "--endpoints is empty",
		"expose db --to-cidrs 10.0.0.1": "write a CIDR",
		"expose db/0":                   "not a valid application name",
	} {
		fails(t, line, 2, want)
	}
	same(t, "", s.sent("Expose")+s.sent("Unexpose"))
}

func TestSpacesAndSubnets(t *testing.T) {
	s := newServer(t)
	reply(s, params.ListSubnets, params.Subnets{})
	same(t, `{"spaces":[{"id":"0","name":"alpha","subnets":{}}]}`+"\n", succeeds(t, "spaces --format json"))
	same(t, "subnets: {}\n", succeeds(t, "subnets"))

	reply(s, params.ListSubnets, params.Subnets{Subnets: []network.Subnet{
		{CIDR: netip.MustParsePrefix("2001:db8::/64"), Space: "admin"},
		{CIDR: netip.MustParsePrefix("10.2.0.0/16"), Space: "alpha"},
		{CIDR: netip.MustParsePrefix("10.1.0.0/16"), Space: "admin"},
	}})
	for line, want := range map[string]string{
		"spaces":                       "Space  Subnets\nalpha  10.2.0.0/16\nadmin  10.1.0.0/16, 2001:db8::/64",
		"spaces --short":               "Space\nalpha\nadmin",
		"spaces --short --format json": `{"spaces":["alpha","admin"]}`,
		"list-spaces --format json": `{"spaces":[{"id":"0","name":"alpha","subnets":{"10.2.0.0/16":{"type":"ipv4","status":"in-use","zones":[]}}},` +
			`{"id":"1","name":"admin","subnets":{"10.1.0.0/16":{"type":"ipv4","status":"in-use","zones":[]},"2001:db8::/64":{"type":"ipv6","status":"in-use","zones":[]}}}]}`,
		"subnets --space alpha --format json": `{"subnets":{"10.2.0.0/16":{"type":"ipv4","status":"in-use","space":"alpha","zones":[]}}}`,
	} {
		same(t, want+"\n", succeeds(t, line))
	}
	fails(t, "subnets --space nowhere", 1, "`reeve spaces` lists them (not found)")
	ends(t, "", "reload-spaces", 0, "2 spaces")
}

func TestBindings(t *testing.T) {
	bindings, err := parseBindings([]string{" inner  sql=outer", "admin=x"})
	check(t, err)
	same(t, map[string]string{"": "inner", "sql": "outer", "admin": "x"}, bindings)

	sandbox(t, map[string]string{"db/metadata.yaml": "name: db\nprovides: {sql: pg}\nextra-bindings: {admin: }"})
	for flags, want := range map[string]string{
		"=a": "cannot use --bind", "sql=": "cannot use --bind", "sql=a,admin=b": "spaces between the parts",
		"a --bind b": "two default spaces", "sql=a --bind sql=b": `"sql" twice`,
	} {
		fails(t, "deploy ./db --bind "+flags, 2, want)
	}
	fails(t, "deploy ./db --bind web=a", 1, `unknown endpoint "web"; db has admin, juju-info, sql (not valid)`)
	fails(t, "deploy ./db --bind a --bind admin=b", 1, "no controller")
}
