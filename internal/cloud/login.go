package cloud

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// Login is a way into an OpenStack, as its own client's settings describe it.
// The names of its cloud and credential are proposals.
type Login struct {
	// Source says where it was found.
	Source string
	// Cloud has the login's own region, if any, first.
	Cloud      Cloud
	Credential Credential
	// Notes name the settings that will have no effect.
	Notes []string
	// Err, if set, says why it cannot be used.
	Err error
}

// options are one login's settings, by their names in OpenStack's clouds.yaml.
type options struct {
	name    string
	path    string // none for the variables
	values  map[string]string
	regions []string
}

func (o *options) add(entry openStackEntry) {
	put := func(key, value string) { o.values[strings.ReplaceAll(key, "-", "_")] = value }
	for key, n := range entry.Rest {
		if n.ShortTag() != "!!null" {
			put(key, n.Value)
		}
	}
	for key, value := range entry.Auth {
		put(key, value)
	}
	for _, r := range entry.Regions {
		o.regions = append(o.regions, r.Name)
	}
}

// get returns the first of the settings that has a value.
func (o *options) get(keys ...string) string {
	for _, key := range keys {
		value := o.values[key]
		if o.path == "" { // An openrc file with Windows line ends leaves one in each variable.
			value = strings.TrimSuffix(value, "\r")
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// spell returns a setting's name as the user knows it.
func (o *options) spell(key string) string {
	if o.path == "" {
		return "OS_" + strings.ToUpper(key)
	}
	return key
}

func (o *options) require(keys ...string) error {
	for _, key := range keys {
		switch {
		case o.get(key) != "":
		case o.path == "":
			return errors.Errorf("%s is not set; source your openrc file again, or export it", o.spell(key))
		case key == "password":
			return errors.New("it has no password; add one under auth, there or in secure.yaml, or export OS_PASSWORD and OS_CLOUD")
		default:
			return errors.Errorf("it has no %s; add one under auth", key)
		}
	}
	return nil
}

func (o *options) login() Login {
	l := Login{Source: "the OS_* variables"}
	if o.path != "" {
		l.Source = fmt.Sprintf("entry %.64q of %s", o.name, o.path)
	}
	var cloudErr, credentialErr error
	l.Cloud, cloudErr = o.cloud()
	l.Credential, credentialErr = o.credential()
	if err := cmp.Or(o.checkSpelling(), cloudErr, credentialErr); err != nil {
		return Login{Source: l.Source, Err: fault.New(errors.NotValid, "cannot use %s: %v", l.Source, err)}
	}
	if kind := o.get("interface", "endpoint_type"); kind != "" && !strings.HasPrefix(kind, "public") {
		l.Notes = append(l.Notes, fmt.Sprintf("the %.20q interface is not supported; the public endpoints will be used", kind))
	}
	if o.get("cert") != "" {
		l.Notes = append(l.Notes, o.spell("cert")+" is not supported; no client certificate will be sent")
	}
	return l
}

// checkSpelling refuses a key in a file that was surely meant to have an effect.
// There are too many of OpenStack's to refuse all that are unknown.
func (o *options) checkSpelling() error {
	if o.path == "" {
		return nil
	}
	known := strings.Fields(`auth auth-url auth-type username user-name password cacert region-name regions verify insecure
		project-name project-id tenant-name tenant-id domain-name domain-id user-domain-name user-domain-id
		project-domain-name project-domain-id application-credential-id application-credential-secret cert`)
	for _, key := range slices.Sorted(maps.Keys(o.values)) {
		if guess := strings.ReplaceAll(spelling.Nearest(key, known), "-", "_"); guess != "" && guess != key && o.get(guess) == "" {
			return errors.Errorf("its key %q is unknown; did you mean %s?", key, guess)
		}
	}
	return nil
}

func (o *options) cloud() (Cloud, error) {
	c := Cloud{
		Name: nameFrom(o.name, "._-", OpenStack), Type: OpenStack, AuthTypes: AuthTypes(OpenStack),
		Endpoint: strings.TrimSpace(o.get("auth_url")),
		SkipTLSVerify: slices.Contains([]string{"false", "no", "off"}, strings.ToLower(o.get("verify"))) ||
			slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(o.get("insecure"))),
	}
	if c.Endpoint == "" && o.get("profile") != "" {
		return c, errors.New("profiles are not supported; set auth_url under auth")
	}
	if err := o.require("auth_url"); err != nil {
		return c, err
	}
	if !isURL(c.Endpoint) {
		return c, errors.Errorf("%s is not valid; give a URL such as https://keystone.example:5000/v3", o.spell("auth_url"))
	}
	for _, name := range append([]string{o.get("region_name")}, o.regions...) {
		if name != "" && !slices.ContainsFunc(c.Regions, func(r Region) bool { return r.Name == name }) {
			c.Regions = append(c.Regions, Region{Name: name})
		}
	}
	var err error
	if path := o.get("cacert"); path != "" {
		if c.CACertificates, err = readCertificates(path); err != nil {
			return c, errors.Errorf("cannot read %s, which %s names: %v", path, o.spell("cacert"), err)
		}
	}
	return c, nil
}

func (o *options) credential() (Credential, error) {
	if version := o.get("identity_api_version"); strings.HasPrefix(version, "2") {
		return Credential{}, errors.New("version 2 of Keystone's API is not supported; use the cloud's settings for version 3")
	}
	switch authType := strings.ToLower(o.get("auth_type")); {
	case authType == "v3applicationcredential", authType == "" && o.get("application_credential_id", "application_credential_name") != "":
		id := o.get("application_credential_id")
		return Credential{Name: nameFrom(fmt.Sprintf("app-%.8s", id), "-", "app"), AuthType: ApplicationCredential, Attributes: map[string]string{
			"application-credential-id": id, "application-credential-secret": o.get("application_credential_secret"),
		}}, o.require("application_credential_id", "application_credential_secret")
	case authType == "", authType == "password", authType == "v3password":
		return o.userPass()
	default:
		return Credential{}, errors.Errorf("%s %.40q is not supported; use a password, or make an application credential", o.spell("auth_type"), authType)
	}
}

func (o *options) userPass() (Credential, error) {
	o.values["username"] = o.get("username", "user_name")
	attributes := map[string]string{
		"version": "3", "username": o.get("username"), "password": o.get("password"),
		"tenant-name": o.get("project_name", "tenant_name"), "tenant-id": o.get("project_id", "tenant_id"),
	}
	if err := o.require("username", "password"); err != nil {
		return Credential{}, err
	}
	if attributes["tenant-name"]+attributes["tenant-id"] == "" {
		return Credential{}, o.require("project_name")
	}
	for _, of := range []string{"user", "project"} {
		name, id := o.get(of+"_domain_name"), o.get(of+"_domain_id")
		if name+id == "" {
			name, id = o.get("domain_name", "default_domain_name"), o.get("domain_id", "default_domain_id", "default_domain")
		}
		// A credential has only the names of domains, and only Keystone can give
		// the name of any but its first.
		switch {
		case name != "", id == "", of == "project" && attributes["tenant-id"] != "":
		case id == "default":
			name = "Default"
		default:
			return Credential{}, errors.Errorf("the %s's domain is given only by its id; set %s too", of, o.spell(of+"_domain_name"))
		}
		attributes[of+"-domain-name"] = name
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return Credential{Name: nameFrom(attributes["username"], credentialPunctuation, "user"), AuthType: UserPass, Attributes: attributes}, nil
}

// readCertificates leaves out whatever else is in the file, such as a key.
func readCertificates(path string) ([]string, error) {
	data, err := readFile(expandHome(path))
	if err != nil {
		return nil, err
	}
	var certificates []string
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, string(pem.EncodeToMemory(block)))
		}
	}
	if len(certificates) == 0 {
		return nil, errors.New("it holds no PEM certificate")
	}
	return certificates, nil
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

// readFile stops just past the size that yamlfile refuses. Its error leaves the
// path to the caller.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Root(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, yamlfile.MaxSize+1))
	return data, fault.Root(err)
}
