package constraints

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) Value {
	t.Helper()
	v, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestTextIsMadeCanonical(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "",
		" mem=4G   cpu-cores=2 ":             "cores=2 mem=4096M",
		"mem=0.1 root-disk=1.5T":             "mem=1M root-disk=1572864M",
		"mem= cores=0":                       "cores= mem=",
		"tags=a,,^b zones=x":                 "tags=a,^b zones=x",
		`instance-type=big\ one`:             `instance-type=big\ one`,
		"allocate-public-ip=True arch=s390x": "allocate-public-ip=true arch=s390x",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestBadTextNamesTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"mem":                   "write KEY=VALUE",
		"memory=4G":             "use allocate-public-ip, arch",
		"mem=4GB":               "such as 512M or 4G",
		"mem=-1":                "such as 512M or 4G",
		"mem=NaN":               "such as 512M or 4G",
		"mem=G":                 "such as 512M or 4G",
		"cores=1.5":             "whole number",
		"cores=1 cpu-cores=2":   "given twice",
		"arch=x86":              "one of amd64",
		"zones=^a":              "only a tag or a space",
		"allocate-public-ip=si": "true or false",
		"tags=a\x1b":            "printable",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnApplicationOverridesItsModel(t *testing.T) {
	for _, tc := range [][3]string{
		{"mem=2G", "mem=1G cores=4", "cores=4 mem=2048M"},
		{"mem=", "mem=1G cores=4", "cores=4"},
		{"instance-type=big", "mem=1G cores=4 zones=a", "instance-type=big zones=a"},
		{"cores=2", "instance-type=big", "cores=2"},
	} {
		if got := parse(t, tc[0]).Over(parse(t, tc[1])).String(); got != tc[2] {
			t.Errorf("%q over %q: got %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestJSONIsJujus(t *testing.T) {
	const text, wire = "allocate-public-ip=true arch=amd64 cores= mem=1024M tags=a,^b zones=", `{"allocate-public-ip":true,"arch":"amd64","cores":0,"mem":1024,"tags":["a","^b"],"zones":[]}`
	if got, _ := json.Marshal(parse(t, text)); string(got) != wire {
		t.Errorf("got %s", got)
	}
	var v Value
	if err := json.Unmarshal([]byte(`{"spaces":null,`+wire[1:]), &v); err != nil || v.String() != text {
		t.Errorf("got %q, %v", v, err)
	}
	if err := json.Unmarshal([]byte(`{"mem":-1}`), &v); err == nil {
		t.Error("a negative size was read")
	}
}

func TestCloudsDiffer(t *testing.T) {
	v := parse(t, "instance-type=big mem=1G tags=a")
	if got := v.Ignored("maas"); !slices.Equal(got, []string{InstanceType}) {
		t.Errorf("MAAS ignores %v", got)
	}
	if v.Check("maas") != nil || v.Check("openstack") == nil {
		t.Error("an instance type must conflict with a size exactly where both count")
	}
}
