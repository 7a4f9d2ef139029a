package cloud

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// CloudsFile is the content of clouds.yaml.
type CloudsFile struct {
	Clouds map[string]Cloud     `yaml:"clouds"`
	Rest   map[string]yaml.Node `yaml:",inline"`
}

// ParseClouds reads a file that a user gives, which need not have "clouds:".
func ParseClouds(data []byte) (CloudsFile, error) {
	var f CloudsFile
	if anyCloudHas(data, "auth") && !anyCloudHas(data, "type") {
		return f, errors.New("it is in OpenStack's own format; name it in OS_CLIENT_CONFIG_FILE, and run `reeve autoload-credentials`")
	}
	err := yamlfile.Decode(data, &f)
	if err == nil && f.Clouds == nil {
		f.Rest = nil
		if yamlfile.Decode(data, &f.Clouds) != nil {
			f.Clouds = nil
		}
		maps.DeleteFunc(f.Clouds, func(_ string, c Cloud) bool { return c.Type == "" })
	}
	if err == nil && len(f.Clouds) == 0 {
		err = errors.New(`it defines no cloud; indent each under a line "clouds:"`)
	}
	return f, err
}

// anyCloudHas tells Juju's clouds.yaml from OpenStack's by a key.
func anyCloudHas(data []byte, key string) bool {
	var f struct {
		Clouds map[string]map[string]yaml.Node `yaml:"clouds"`
	}
	_ = yamlfile.Decode(data, &f) // The reading proper reports any fault.
	for _, entry := range f.Clouds {
		if _, ok := entry[key]; ok {
			return true
		}
	}
	return false
}

// Names returns the clouds' names in order.
func (f *CloudsFile) Names() []string { return slices.Sorted(maps.Keys(f.Clouds)) }

// Cloud returns the one of that name.
func (f *CloudsFile) Cloud(name string) (Cloud, bool) {
	c, ok := f.Clouds[name]
	c.Name, c.Type = name, strings.ToLower(c.Type)
	return c, ok
}

// Put adds or replaces a cloud.
func (f *CloudsFile) Put(c Cloud) { set(&f.Clouds, c.Name, c) }

// Same reports whether two clouds would be written alike.
func (c Cloud) Same(other Cloud) bool {
	a, errA := yamlfile.Encode(c)
	b, errB := yamlfile.Encode(other)
	return errA == nil && errB == nil && slices.Equal(a, b)
}

// Check refuses a definition that is not fit to be added. Its notes name what
// will have no effect.
func (c Cloud) Check() (notes []string, err error) {
	switch {
	case IsBuiltIn(c.Name):
		return nil, fault.New(errors.NotValid, "cloud %q is built in; choose another name", c.Name)
	case !isName(c.Name, "._-"):
		return nil, fault.New(errors.NotValid, "%.64q is not a valid cloud name; use up to %d letters, digits, dots, hyphens and underscores", c.Name, maxName)
	case c.Type == Local:
		return nil, fault.New(errors.NotSupported, "cloud %q is of type local, which only the built-in cloud can be; run `reeve bootstrap local`", c.Name)
	}
	regions := c.AllRegions()
	for _, r := range regions {
		if r.Name == "" || strings.Contains(r.Name, "/") {
			return nil, fault.New(errors.NotValid, "cloud %q has a region whose name is empty or has a slash; rename it", c.Name)
		}
		if _, err := c.Site(r.Name); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.RegionConfig)) {
		if !slices.ContainsFunc(regions, func(r Region) bool { return r.Name == name }) {
			return nil, fault.New(errors.NotValid, "cloud %q has region-config for %.60q, which is not one of its regions; correct the name", c.Name, name)
		}
	}
	for _, key := range c.unknownKeys() {
		notes = append(notes, fmt.Sprintf("cloud %q has the unknown key %.60q, which is kept but has no effect", c.Name, key))
	}
	for _, authType := range c.AuthTypes {
		if types := AuthTypes(c.Type); len(types) > 0 && !slices.Contains(types, authType) {
			notes = append(notes, fmt.Sprintf("cloud %q lists auth-type %.40q, which is not supported; its credentials must be %s", c.Name, authType, oneOf(types)))
		}
	}
	return notes, nil
}

func (c Cloud) unknownKeys() []string {
	keys := slices.Sorted(maps.Keys(c.Rest))
	for _, r := range c.Regions {
		keys = append(keys, slices.Sorted(maps.Keys(r.Rest))...)
	}
	return keys
}

// checkSpelling refuses a key that was surely meant to have an effect.
func (c Cloud) checkSpelling() error {
	known := []string{
		"type", "description", "auth-types", "endpoint", "identity-endpoint", "storage-endpoint",
		"regions", "config", "region-config", "ca-certificates", "skip-tls-verify",
	}
	for _, key := range c.unknownKeys() {
		switch guess := spelling.Nearest(key, known); guess {
		case "":
		case key:
			return fault.New(errors.NotValid, "cloud %q has the key %s inside a region; indent it as the cloud's own", c.Name, key)
		default:
			return fault.New(errors.NotValid, "cloud %q has the unknown key %q; did you mean %s?", c.Name, key, guess)
		}
	}
	return nil
}
