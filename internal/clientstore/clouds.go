package clientstore

import (
	"cmp"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
)

// These are read apart from the other files and from each other, so that a
// fault in one stops only the commands that need it.
const (
	cloudsFile      = "clouds.yaml"
	credentialsFile = "credentials.yaml"
)

// Cloud returns the definition of that name, which may be the built-in local.
func (s *Store) Cloud(name string) (cloud.Cloud, error) {
	if name == cloud.Local {
		return cloud.Cloud{Name: cloud.Local, Type: cloud.Local, Description: "Folders and processes on this host", Endpoint: s.dir}, nil
	}
	var f cloud.CloudsFile
	if err := s.readFile(cloudsFile, &f); err != nil {
		return cloud.Cloud{}, err
	}
	c, ok := f.Cloud(name)
	if !ok {
		return cloud.Cloud{}, fault.New(errors.NotFound, "cloud %.64q not found; `reeve clouds` lists them, and `reeve add-cloud` adds one", name)
	}
	return c, nil
}

// Credentials returns those of every cloud, by the cloud's name.
func (s *Store) Credentials() (map[string]cloud.Credentials, error) {
	var f cloud.CredentialsFile
	err := s.readFile(credentialsFile, &f)
	return f.Clouds, err
}

// Credential returns one that suits the cloud. Given no name, that is the
// default or the only one, or the zero Credential if the cloud needs none.
func (s *Store) Credential(cloudName, name string) (cloud.Credential, error) {
	c, err := s.Cloud(cloudName)
	if err != nil {
		return cloud.Credential{}, err
	}
	if c.Type == cloud.Local || c.Type == cloud.Manual {
		if name != "" {
			err = fault.New(errors.NotValid, "cloud %q takes no credential; leave out %.64q", cloudName, name)
		}
		return cloud.Credential{}, err
	}
	all, err := s.Credentials()
	if err != nil {
		return cloud.Credential{}, err
	}
	own := all[cloudName]
	if name = cmp.Or(name, own.Default); name == "" {
		switch names := own.Names(); len(names) {
		case 0:
			return cloud.Credential{}, fault.New(errors.NotFound, "cloud %q has no credential; add one with `reeve add-credential %s --file FILE`", cloudName, cloudName)
		case 1:
			name = names[0]
		default:
			return cloud.Credential{}, errors.Errorf("cloud %q has several credentials (%s); choose one with --credential, or with `reeve default-credential %s NAME`", cloudName, strings.Join(names, ", "), cloudName)
		}
	}
	credential, ok := own.Get(name)
	if !ok {
		return cloud.Credential{}, credentialNotFound(cloudName, name)
	}
	return credential, credential.Check(c.Type)
}

// DefaultRegion returns the region that the user has chosen for a cloud, if any.
func (s *Store) DefaultRegion(cloudName string) (string, error) {
	if cloudName == cloud.Local {
		return "", nil
	}
	all, err := s.Credentials()
	return all[cloudName].DefaultRegion, err
}

func credentialNotFound(cloudName, name string) error {
	return fault.New(errors.NotFound, "credential %.64q of cloud %q not found; `reeve credentials` lists them, and `reeve add-credential` adds one", name, cloudName)
}
