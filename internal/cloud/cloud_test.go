package cloud

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// says checks an error's text, and that it keeps the tests' one secret.
func says(t *testing.T, input string, err error, want string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") {
		t.Errorf("%s: got %q, want one line with %q and no secret", input, text, want)
	}
}

// asSaved returns a file as various editors would save it.
func asSaved(text string) map[string][]byte {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + windows)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	return map[string][]byte{
		"plain": []byte(text), "Notepad": []byte("\ufeff" + windows), "PowerShell": wide,
		"with markers": []byte("# Ours\n---\n" + text + "...\n"),
		"indented":     []byte("  " + strings.ReplaceAll(text, "\n", "  \n  ")),
	}
}

func TestASiteAndItsSettingsComeFromItsRegionAndThenItsCloud(t *testing.T) {
	for name, data := range asSaved(`clouds:
  os:
    type: openstack
    endpoint: https://a.example/v3
    regions:
      Two: {endpoint: "https://b.example/v3"}
      One:
    config: {network: 0755, use-default-secgroup: no}
    region-config:
      One: {network: ~}
`) {
		t.Run(name, func(t *testing.T) {
			f, err := ParseClouds(data)
			check(t, err)
			c, _ := f.Cloud("os")
			site, err := c.Site("")
			check(t, err)
			same(t, Site{Name: "os", Type: OpenStack, Region: "Two", Endpoint: "https://b.example/v3"}, site)
			site, err = c.Site("one")
			check(t, err)
			same(t, Site{Name: "os", Type: OpenStack, Region: "One", Endpoint: "https://a.example/v3"}, site)
			same(t, map[string]string{"network": "0755", "use-default-secgroup": "no"}, c.Settings(""))
			same(t, map[string]string{"network": "", "use-default-secgroup": "no"}, c.Settings("One"))
			_, err = c.Site("Three")
			says(t, "Three", err, "use Two or One")
		})
	}
}

func checkFile(text string) ([]string, error) {
	f, err := ParseClouds([]byte(text))
	if err != nil {
		return nil, err
	}
	c, _ := f.Cloud(f.Names()[0])
	return c.Check()
}

func TestADefinitionIsChecked(t *testing.T) {
	const maas = "type: maas, endpoint: 'http://m:5240/MAAS'"
	for text, want := range map[string]string{
		"c: {" + maas + "}":                                   "<nil>",
		"c: {type: manual, endpoint: me@10.0.0.1}":            "<nil>",
		"c: {type: manual, endpoint: 'fd00::1'}":              "<nil>",
		"c: {type: maas, regions: {a: {endpoint: http://m}}}": "<nil>",
		"c: {type: manual, endpoint: -oFoo}":                  "give [USER@]HOST",
		"c: {type: manual, endpoint: 'me:hunter2@host'}":      "give [USER@]HOST",
		"c: {type: maas, endpoint: 'http://me:hunter2@m'}":    "with no password in it",
		"c: {type: openstack, endpoint: 'k:5000/v3'}":         "give Keystone's URL",
		"c: {type: maas, regions: {a: {}}}":                   `region "a" of cloud "c" has no endpoint`,
		"c: {type: ec2}":                                      `"ec2", which is not supported`,
		"c: {type: local}":                                    "only the built-in cloud",
		"c: {endpoint: http://m}":                             "has no type",
		"c: {type: maas, endpiont: http://m}":                 "did you mean endpoint?",
		"c: {" + maas + ", skip_tls_verify: true}":            "did you mean skip-tls-verify?",
		"c: {" + maas + ", regions: {a: {config: {}}}}":       "inside a region",
		"c: {" + maas + ", regions: [a]}":                     "give a map",
		"c: {" + maas + ", regions: {a: b}}":                  `region "a" must be`,
		"c: {" + maas + ", regions: {a/b: {}}}":               "has a slash",
		"c: {" + maas + ", region-config: {a: {}}}":           "not one of its regions",
		"c: {" + maas + ", config: {network: [a]}}":           "must be a single value",
		"c: {" + maas + ", ca-certificates: [/ca.pem]}":       "not its path",
		"c: {auth: {password: hunter2}, regions: [a]}":        "autoload-credentials",
		"local: {" + maas + "}":                               "built in",
		"a/b: {" + maas + "}":                                 "not a valid cloud name",
		"":                                                    "defines no cloud",
	} {
		_, err := checkFile("clouds: {" + text + "}")
		says(t, text, err, want)
	}
	// The top line may be left out.
	notes, err := checkFile("c: {" + maas + ", colour: red, auth-types: [oauth2]}")
	check(t, err)
	if len(notes) != 2 || !strings.Contains(notes[0], "colour") || !strings.Contains(notes[1], "oauth2") {
		t.Errorf("got the notes %q", notes)
	}
	if err := (Site{Type: "ec2"}).Check(); !errors.Is(err, errors.NotSupported) {
		t.Errorf("got %v", err)
	}
}

func TestAttributesStayAsTyped(t *testing.T) {
	for _, password := range []string{"0755", "no", "1.10", "1e3", "2024-01-01", "pä ß#1"} {
		for name, data := range asSaved("credentials:\n  os:\n    default-region: 1\n    me:\n      auth-type: userpass\n      password: " + password + "\n") {
			all, err := ParseCredentials(data)
			check(t, err)
			own := all["os"]
			if got := own.All(); len(got) != 1 || got[0].Attributes["password"] != password || own.DefaultRegion != "1" {
				t.Errorf("%s, %s: got %v", name, password, own)
			}
		}
	}
}

func TestACredentialIsChecked(t *testing.T) {
	const user = "auth-type: userpass, username: me, "
	for _, tc := range []struct{ cloudType, text, want string }{
		{OpenStack, user + "password: hunter2, version: 3", "<nil>"},
		{MAAS, "auth-type: oauth1, maas-oauth: 'a:b:hunter2'", "<nil>"},
		{Manual, "auth-type: empty", "<nil>"},
		{Manual, user + "password: hunter2", "takes none"},
		{MAAS, user + "password: hunter2", "use oauth1"},
		{MAAS, "auth-type: oauth1, maas-oauth: 'a:hunter2'", "three parts"},
		{MAAS, "auth-type: oauth1, maas-oauth: 'a:b:hunter2 x'", "three parts"},
		{OpenStack, "password: hunter2", "has no auth-type"},
		{OpenStack, "auth-type: access-key, secret-key: hunter2", "use userpass or application-credential"},
		{OpenStack, "auth-type: application-credential, application-credential-secret: hunter2", "has no application-credential-id"},
		{OpenStack, user + "password: ~", "has no password"},
		{OpenStack, user + "pasword: hunter2", "did you mean password?"},
		{OpenStack, user + "password: hunter2, tenant_name: p", "did you mean tenant-name?"},
		{OpenStack, user + "password: hunter2, project-name: p", "takes username, password, tenant-name"},
		{OpenStack, user + "password: a,hunter2", "with no value"},
		{OpenStack, user + "password:hunter2", "with no value"},
		{OpenStack, user + "password: *hunter2", "in quotes"},
		{OpenStack, user + "password: !hunter2 x", "in quotes"},
		{OpenStack, user + "password: [hunter2]", "in quotes"},
		{OpenStack, user + "password: hunter2, version: 2", "set version to 3"},
	} {
		all, err := ParseCredentials([]byte("credentials: {c: {me: {" + tc.text + "}}}"))
		if own := all["c"]; err == nil {
			err = own.All()[0].Check(tc.cloudType)
		}
		says(t, tc.text, err, tc.want)
	}
}

func TestOnlyKnownAttributesArePublic(t *testing.T) {
	attributes := map[string]string{
		"username": "me", "password": "x", "pasword": "x", "maas-oauth": "x",
		"application-credential-id": "1", "application-credential-secret": "x",
	}
	for authType, want := range map[string]map[string]string{
		UserPass: {"username": "me"}, ApplicationCredential: {"application-credential-id": "1"}, OAuth1: {}, "jsonfile": {},
	} {
		same(t, want, Credential{AuthType: authType, Attributes: attributes}.Public())
	}
}
