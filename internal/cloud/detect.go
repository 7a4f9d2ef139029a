package cloud

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// Detect returns the logins that OpenStack's own client would use: the entry of
// its clouds.yaml that OS_CLOUD names, or else the OS_* variables, or else every
// entry. It looks for files in dirs, and calls no cloud.
func Detect(environ, dirs []string) ([]Login, error) {
	env := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if key, ok := strings.CutPrefix(name, "OS_"); ok {
			env[strings.ToLower(key)] = value
		}
	}
	chosen := env["cloud"]
	if chosen == cmp.Or(env["cloud_name"], "envvars") || chosen == "" && env["auth_url"] != "" {
		o := options{name: cmp.Or(env["cloud_name"], OpenStack), values: env}
		return []Login{o.login()}, nil
	}
	path, entries, err := readOpenStackFile(env["client_config_file"], "clouds", dirs)
	if err != nil {
		return nil, err
	}
	securePath, secrets, err := readOpenStackFile(env["client_secure_file"], "secure", dirs)
	if err != nil {
		return nil, err
	}
	path = cmp.Or(path, securePath)
	all := map[string]*options{}
	for _, layer := range []map[string]openStackEntry{entries, secrets} {
		for name, entry := range layer {
			if all[name] == nil {
				all[name] = &options{name: name, path: path, values: map[string]string{}}
			}
			all[name].add(entry)
		}
	}
	names := slices.Sorted(maps.Keys(all))
	switch {
	case path == "":
		return nil, fault.New(errors.NotFound, "found neither OS_AUTH_URL nor OpenStack's clouds.yaml; source your openrc file first, or name the file in OS_CLIENT_CONFIG_FILE")
	case len(names) == 0:
		return nil, fault.New(errors.NotFound, `%s defines no cloud; indent each under a line "clouds:"`, path)
	case chosen != "" && all[chosen] == nil:
		return nil, fault.New(errors.NotFound, "%s has no cloud %.64q; set OS_CLOUD to %s", path, chosen, oneOf(names))
	case chosen != "":
		// Only now is it clear which cloud the variables are meant for.
		values := all[chosen].values
		values["region_name"] = cmp.Or(env["region_name"], values["region_name"])
		for _, key := range []string{"password", "application_credential_secret", "cacert"} {
			values[key] = cmp.Or(values[key], env[key])
		}
		names = []string{chosen}
	}
	var logins []Login
	for _, name := range names {
		logins = append(logins, all[name].login())
	}
	return logins, nil
}

// SearchPath lists the folders in which OpenStack's client looks for its files.
func SearchPath() []string {
	dirs := []string{"."}
	if config := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(config) {
		dirs = append(dirs, filepath.Join(config, "openstack"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".config", "openstack"))
	}
	return append(dirs, "/etc/openstack")
}

// openStackEntry is one cloud in OpenStack's own clouds.yaml or secure.yaml.
type openStackEntry struct {
	Auth    map[string]string    `yaml:"auth"`
	Regions []regionName         `yaml:"regions"`
	Rest    map[string]yaml.Node `yaml:",inline"`
}

// regionName is a name alone, or a map that has one.
type regionName struct {
	Name string `yaml:"name"`
}

func (r *regionName) UnmarshalText(text []byte) error {
	r.Name = string(text)
	return nil
}

// readOpenStackFile reads the file that was named, or else the first that it
// finds. It returns no path if there is none.
func readOpenStackFile(named, base string, dirs []string) (string, map[string]openStackEntry, error) {
	paths := []string{named}
	if named == "" {
		paths = nil
		for _, dir := range dirs {
			stem := filepath.Join(dir, base)
			paths = append(paths, stem+".yaml", stem+".yml", stem+".json")
		}
	}
	for _, path := range paths {
		data, err := readFile(path)
		if named == "" && errors.Is(err, os.ErrNotExist) {
			continue
		}
		// Juju's file has the same name, and may well be in the current folder.
		if isJujus := anyCloudHas(data, "type"); isJujus && named == "" {
			continue
		} else if isJujus {
			return "", nil, errors.Errorf("%s is in Juju's format; add it with `reeve add-cloud --file %s`", path, path)
		}
		var f struct {
			Clouds map[string]openStackEntry `yaml:"clouds"`
		}
		if err == nil {
			err = yamlfile.Decode(data, &f)
		}
		if err != nil {
			return "", nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		return path, f.Clouds, nil
	}
	return "", nil, nil
}
