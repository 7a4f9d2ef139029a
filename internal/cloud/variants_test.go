package cloud

import (
	"strings"
	"testing"
)

func TestOrdinaryVariantsOfACloudAreTheSameCloud(t *testing.T) {
	const plain = "clouds:\n  far:\n    type: lxd\n    endpoint: lxd.example:8443\n    skip-tls-verify: true\n    config: {base: 1.10}\n"
	want := Site{Name: "far", Type: LXD, Region: DefaultRegion, Endpoint: "lxd.example:8443", SkipTLSVerify: true}
	for _, edit := range [][2]string{
		{"true", "True"}, {"true", "yes"}, {"true", `"true"`}, {"type: lxd", "type: LXD"}, {"type: lxd", "'type': \"lxd\" # Incus too"},
		{"1.10", `"1.10"`}, {"\n    endpoint", "\n\n# Ours\n    endpoint"}, {"clouds:\n", ""},
	} {
		for name, data := range asSaved(strings.Replace(plain, edit[0], edit[1], 1)) {
			f, err := ParseClouds(data)
			check(t, err)
			c, _ := f.Cloud("far")
			got, err := c.Site("")
			check(t, err)
			same(t, []any{name, edit, want, "1.10"}, []any{name, edit, got, c.Settings("")["base"]})
		}
	}
}

func TestOrdinaryVariantsOfACredentialAreTheSameCredential(t *testing.T) {
	const plain = "credentials:\n  os:\n    me:\n      auth-type: userpass\n      username: me\n      password: No\n      version: 3\n"
	want := Credential{Name: "me", AuthType: UserPass, Attributes: map[string]string{"username": "me", "password": "No", "version": "3"}}
	for _, edit := range [][2]string{{"userpass", "UserPass"}, {"3", `"3"`}, {"No", "'No'"}, {"No", "No  # Change it"}} {
		for name, data := range asSaved(strings.Replace(plain, edit[0], edit[1], 1)) {
			all, err := ParseCredentials(data)
			check(t, err)
			own := all["os"]
			same(t, []any{name, edit, want}, []any{name, edit, own.All()[0]})
		}
	}
}

func TestAnAmbiguousFileIsRefusedAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"clouds:\n  c:\n\ttype: lxd\n":                  "line 3: a tab",
		"clouds:\n  c:\n    type:\u00a0lxd\n    a: b\n": "line 3: there is a no-break space",
		"clouds:\n  c: {type: lxd}\n  c: {}\n":          "line 3: key \"c\" is already set",
	} {
		_, err := checkFile(text)
		says(t, text, err, want)
	}
}
