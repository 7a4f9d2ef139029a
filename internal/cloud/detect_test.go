package cloud

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/pki"
)

// inFolder makes a working directory with files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

// detect returns the first error of any kind.
func detect(variables string) ([]Login, error) {
	logins, err := Detect(strings.Split(variables, " "), []string{".", "home", "etc"})
	for _, l := range logins {
		if l.Err != nil {
			return logins, l.Err
		}
	}
	return logins, err
}

const openrc = "OS_AUTH_URL=https://k.example/v3 OS_USERNAME=me OS_PASSWORD=hunter2 OS_PROJECT_NAME=p "

func TestVariablesBecomeACloudAndACredential(t *testing.T) {
	ca, err := pki.NewCA("lab")
	check(t, err)
	inFolder(t, map[string]string{"ca.pem": "Our CA\n" + ca.Cert + ca.Key, "clouds.yaml": "not: [read"})
	const rest = "OS_USER_DOMAIN_NAME=corp OS_PROJECT_DOMAIN_ID=default OS_REGION_NAME=One OS_CACERT=ca.pem OS_INTERFACE=public "
	for _, variables := range []string{openrc + rest, strings.ReplaceAll(openrc+rest, " ", "\r ")} {
		logins, err := detect(variables)
		check(t, err)
		same(t, []Login{{
			Source: "the OS_* variables",
			Cloud: Cloud{
				Name: "openstack", Type: OpenStack, AuthTypes: AuthTypes(OpenStack), Endpoint: "https://k.example/v3",
				Regions: Regions{{Name: "One"}}, CACertificates: []string{ca.Cert},
			},
			Credential: Credential{"me", UserPass, map[string]string{
				"username": "me", "password": "hunter2", "tenant-name": "p", "version": "3",
				"user-domain-name": "corp", "project-domain-name": "Default",
			}},
		}}, logins)
	}
	logins, err := detect(openrc + "OS_AUTH_TYPE=v3applicationcredential OS_APPLICATION_CREDENTIAL_ID=0123456789 OS_APPLICATION_CREDENTIAL_SECRET=s= OS_INTERFACE=internal")
	check(t, err)
	same(t, Credential{"app-01234567", ApplicationCredential, map[string]string{
		"application-credential-id": "0123456789", "application-credential-secret": "s=",
	}}, logins[0].Credential)
	same(t, 1, len(logins[0].Notes))
}

func TestWhatCannotBeUsedSaysWhatToSet(t *testing.T) {
	inFolder(t, map[string]string{
		"juju.yaml":  "clouds: {a: {type: maas}}",
		"empty.yaml": "",
		"os.yaml": `clouds:
  bare: {auth: {auth_url: "http://k", username: me, project_id: 1}}
  slip: {auth: {auth_url: "http://k", username: me, pasword: hunter2, project_id: 1}}
  vendor: {profile: acme, auth: {username: me, password: hunter2}}
`,
	})
	const file = "OS_CLIENT_CONFIG_FILE=os.yaml "
	for variables, want := range map[string]string{
		"":                                    "source your openrc file",
		"OS_AUTH_URL=http://k OS_USERNAME=me": "OS_PASSWORD is not set",
		openrc + "OS_PROJECT_NAME=":           "OS_PROJECT_NAME is not set",
		openrc + "OS_AUTH_URL=http://a:hunter2@k":           "OS_AUTH_URL is not valid",
		openrc + "OS_USER_DOMAIN_ID=1f":                     "set OS_USER_DOMAIN_NAME",
		openrc + "OS_PROJECT_DOMAIN_ID=1f":                  "set OS_PROJECT_DOMAIN_NAME",
		openrc + "OS_PROJECT_DOMAIN_ID=1f OS_PROJECT_ID=2e": "<nil>",
		openrc + "OS_AUTH_TYPE=v3oidcpassword":              "make an application credential",
		openrc + "OS_APPLICATION_CREDENTIAL_NAME=a":         "OS_APPLICATION_CREDENTIAL_ID is not set",
		openrc + "OS_IDENTITY_API_VERSION=2":                "version 3",
		openrc + "OS_CACERT=gone.pem":                       "gone.pem, which OS_CACERT names: no such file",
		openrc + "OS_CACERT=os.yaml":                        "no PEM certificate",
		"OS_CLIENT_CONFIG_FILE=gone.yaml":                   "cannot read gone.yaml",
		"OS_CLIENT_CONFIG_FILE=juju.yaml":                   "reeve add-cloud",
		"OS_CLIENT_CONFIG_FILE=empty.yaml":                  "defines no cloud",
		file + "OS_CLOUD=other":                             "set OS_CLOUD to bare, slip or vendor",
		file + "OS_CLOUD=slip":                              "did you mean password?",
		file + "OS_CLOUD=vendor":                            "set auth_url",
		file + "OS_PASSWORD=hunter2":                        "export OS_PASSWORD and OS_CLOUD",
		file + "OS_PASSWORD=hunter2 OS_CLOUD=bare":          "<nil>",
	} {
		_, err := detect(variables)
		says(t, variables, err, want)
	}
}

func TestTheFirstOfOpenStacksFilesIsJoinedWithItsSecrets(t *testing.T) {
	for name, data := range asSaved(`cache: {expiration_time: 5}
clouds:
  my lab:
    auth:
      auth_url: https://k.example/v3
      username: Zoë
      project_id: 0123
    domain_name: corp
    region_name: Two
    regions: [One, {name: Two, values: {networks: []}}]
    verify: False
    networks: [{name: a}]
`) {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{
				"clouds.yaml":     "clouds: {jujus: {type: maas}}",
				"home/clouds.yml": string(data),
				"etc/clouds.yaml": "clouds: {later: {}}",
				"etc/secure.yaml": "clouds: {my lab: {auth: {password: no}}}",
			})
			logins, err := detect("")
			check(t, err)
			same(t, []Login{{
				Source: `entry "my lab" of home/clouds.yml`,
				Cloud: Cloud{
					Name: "my-lab", Type: OpenStack, AuthTypes: AuthTypes(OpenStack), Endpoint: "https://k.example/v3",
					Regions: Regions{{Name: "Two"}, {Name: "One"}}, SkipTLSVerify: true,
				},
				Credential: Credential{"Zo", UserPass, map[string]string{
					"username": "Zoë", "password": "no", "tenant-id": "0123", "version": "3",
					"user-domain-name": "corp", "project-domain-name": "corp",
				}},
			}}, logins)
		})
	}
}

func TestALoginJoinsTheCloudWithItsEndpoint(t *testing.T) {
	var f CloudsFile
	f.Put(Cloud{Name: "openstack", Type: OpenStack, Endpoint: "https://other.example"})
	f.Put(Cloud{Name: "ours", Type: OpenStack, Endpoint: "https://k.example/"})
	login := Login{Cloud: Cloud{Name: "openstack", Type: OpenStack, Endpoint: "https://k.example/v3", Regions: Regions{{Name: "One"}}, CACertificates: []string{"PEM"}}}
	for _, wantAdded := range []int{2, 0} {
		c, isNew, added := login.MergeCloud(&f)
		same(t, Cloud{Name: "ours", Type: OpenStack, Endpoint: "https://k.example/", Regions: Regions{{Name: DefaultRegion}, {Name: "One"}}, CACertificates: []string{"PEM"}}, c)
		same(t, []any{false, wantAdded}, []any{isNew, len(added)})
	}
	login.Cloud.Endpoint = "https://third.example"
	c, isNew, _ := login.MergeCloud(&f)
	same(t, []any{"openstack-2", true, 3}, []any{c.Name, isNew, len(f.Clouds)})
}

func TestALoginTakesNoOtherUsersName(t *testing.T) {
	user := func(name, project, password string) Credential {
		return Credential{name, UserPass, map[string]string{"username": "me", "tenant-name": project, "password": password}}
	}
	var own Credentials
	own.Put(user("me", "a", "1"))
	own.Put(user("work", "b", "1"))
	for _, tc := range []struct {
		found Credential
		want  string
	}{
		{user("me", "b", "1"), "work"},
		{user("me", "b", "2"), "work"},
		{user("me", "c", "1"), "me-c"},
		{user("default-region", "", "1"), "default-region-2"},
	} {
		same(t, tc.want, Login{Credential: tc.found}.NameAmong(own))
	}
}
