package charmhub

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestParseRef(t *testing.T) {
	for text, want := range map[string]string{
		"db": "db", "ch:my-db": "my-db", "db-3": "db 3", "k8s-2x": "k8s-2x",
		"ch:" + OwnArch() + "/jammy/db-0": "db 0 ubuntu@22.04",
		"":                                "", "ch:": "", "cs:db": "", "DB": "", "-db": "", "ch:vax/db": "", "db?x": "", "ch:../db": "",
	} {
		ref, err := ParseRef(text)
		got := ref.Name
		if ref.Revision != nil {
			got += fmt.Sprint(" ", *ref.Revision)
		}
		if ref.Base.Name != "" {
			got += " " + ref.Base.String()
		}
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseChannel(t *testing.T) {
	for text, want := range map[string]Channel{
		"": {Risk: "stable"}, "edge": {Risk: "edge"}, "2.0": {"2.0", "stable", ""}, "14/beta": {"14", "beta", ""},
		"edge/fix": {"", "edge", "fix"}, "14/edge/fix": {"14", "edge", "fix"},
		"14/": {}, "14/stabel": {}, "edge/a/b": {}, "../edge": {}, "a b": {},
	} {
		if got, err := ParseChannel(text); got != want || (err != nil) != (want == Channel{}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestTheProxyFollowsTheSchemeAndTheExceptions(t *testing.T) {
	proxy := Proxy{HTTP: "http://plain:1", HTTPS: "http://secure:2", Except: "10.0.0.0/8,.site.invalid"}
	for target, want := range map[string]string{
		"http://store.invalid": "http://plain:1", "https://store.invalid": "http://secure:2",
		"http://10.1.2.3:8570": "<nil>", "https://store.site.invalid": "<nil>",
	} {
		if got, err := proxy.choose(httptest.NewRequest(http.MethodGet, target, nil)); fmt.Sprint(got) != want || err != nil {
			t.Errorf("%s: got %v, %v", target, got, err)
		}
	}
}
