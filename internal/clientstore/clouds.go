package clientstore

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// These are read apart from the other files and from each other, so that a
// fault in one stops only the commands that need it.
const (
	cloudsFile      = "clouds.yaml"
	credentialsFile = "credentials.yaml"
)

func (s *Store) builtIn() []cloud.Cloud {
	return []cloud.Cloud{
		{Name: cloud.Local, Type: cloud.Local, Description: "Folders and processes on this host", Endpoint: s.dir},
		{Name: cloud.Localhost, Type: cloud.LXD, Description: "LXD containers on this host", Regions: cloud.Regions{{Name: cloud.Localhost}}},
	}
}

// Clouds returns the built-in ones, and then the others by name.
func (s *Store) Clouds() ([]cloud.Cloud, error) {
	var f cloud.CloudsFile
	if err := s.readFile(cloudsFile, &f); err != nil {
		return nil, err
	}
	all := s.builtIn()
	for _, name := range f.Names() {
		if c, _ := f.Cloud(name); !cloud.IsBuiltIn(name) {
			all = append(all, c)
		}
	}
	return all, nil
}

// Cloud returns the definition of that name, which may be built in.
func (s *Store) Cloud(name string) (cloud.Cloud, error) {
	all := s.builtIn()
	var err error
	if !cloud.IsBuiltIn(name) {
		all, err = s.Clouds()
	}
	var known []string
	for _, c := range all {
		if known = append(known, c.Name); c.Name == name {
			return c, nil
		}
	}
	if nearest := spelling.Nearest(name, known); nearest != "" && err == nil {
		err = fault.New(errors.NotFound, "cloud %.64q not found; %s `reeve add-cloud` adds one", name, spelling.Offer(nearest))
	}
	return cloud.Cloud{}, cmp.Or(err, CloudNotFound(name))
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
	if !c.TakesCredential() {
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
	switch name = cmp.Or(name, own.Chosen()); {
	case name != "":
	case len(own.Entries) == 0:
		return cloud.Credential{}, fault.New(errors.NotFound, "cloud %q has no credential; add one with `reeve add-credential %s --file FILE`", cloudName, cloudName)
	default:
		return cloud.Credential{}, errors.Errorf("cloud %q has several credentials (%s); choose one with --credential, or with `reeve default-credential %s NAME`", cloudName, strings.Join(own.Names(), ", "), cloudName)
	}
	credential, ok := own.Get(name)
	if !ok {
		return cloud.Credential{}, CredentialNotFound(cloudName, name)
	}
	if credential, err = credential.WithFiles(); err != nil {
		return cloud.Credential{}, err
	}
	return credential, credential.Check(c.Type)
}

// DefaultRegion returns the region that the user has chosen for a cloud, if any.
func (s *Store) DefaultRegion(cloudName string) (string, error) {
	if cloud.IsBuiltIn(cloudName) {
		return "", nil
	}
	all, err := s.Credentials()
	return all[cloudName].DefaultRegion, err
}

// ChangeClouds applies edit to the latest definitions.
func (s *Store) ChangeClouds(edit func(*cloud.CloudsFile) error) error {
	return changeFile(s, cloudsFile, edit)
}

// ChangeCredentials applies edit to the latest credentials of a cloud.
func (s *Store) ChangeCredentials(cloudName string, edit func(*cloud.Credentials) error) error {
	return changeFile(s, credentialsFile, func(f *cloud.CredentialsFile) error {
		own := f.Clouds[cloudName]
		err := edit(&own)
		f.Put(cloudName, own)
		return err
	})
}

// changeFile applies edit under the lock, and writes the file if it changed it.
func changeFile[T any](s *Store, name string, edit func(*T) error) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	var content T
	if err := s.readFile(name, &content); err != nil {
		return err
	}
	before, err := yamlfile.Encode(content)
	if err != nil {
		return errors.Annotatef(err, "cannot encode %s", name)
	}
	if err := edit(&content); err != nil {
		return err
	}
	after, err := yamlfile.Encode(content)
	if err != nil || bytes.Equal(before, after) {
		return errors.Annotatef(err, "cannot encode %s", name)
	}
	return writeFile(filepath.Join(s.dir, name), after)
}

// CloudNotFound is the error for a cloud that the client lacks.
func CloudNotFound(name string) error {
	return fault.New(errors.NotFound, "cloud %.64q not found; `reeve clouds` lists them, and `reeve add-cloud` adds one", name)
}

// CredentialNotFound is the error for a credential that the client lacks.
func CredentialNotFound(cloudName, name string) error {
	return fault.New(errors.NotFound, "credential %.64q of cloud %.64q not found; `reeve credentials` lists them, and `reeve add-credential` adds one", name, cloudName)
}
