package clientstore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/cloud"
)

func storeWith(t *testing.T, clouds, credentials string) *Store {
	t.Helper()
	s := &Store{t.TempDir()}
	for name, text := range map[string]string{cloudsFile: clouds, credentialsFile: credentials} {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestChangesSideBySideKeepEachOtherAndWhatIsForeign(t *testing.T) {
	const clouds = `clouds:
  aws:
    type: ec2
    regions:
      west:
        colour: red
      east: {}
    config:
      tags: {a: 0755}
    host-cloud-region: x
`
	const credentials = `credentials:
  aws:
    default-region: east
    me:
      auth-type: access-key
      secret-key: "0755"
`
	s := storeWith(t, clouds+"extra: [1]\n", credentials+"extra: [1]\n")
	var writers errgroup.Group
	var moreClouds, moreCredentials string
	for i := range 4 {
		name := fmt.Sprint("c", i)
		moreClouds += "  " + name + ":\n    type: maas\n"
		moreCredentials += "  " + name + ":\n    me:\n      auth-type: oauth1\n"
		writers.Go(func() error {
			return s.ChangeClouds(func(f *cloud.CloudsFile) error {
				f.Put(cloud.Cloud{Name: name, Type: cloud.MAAS})
				return nil
			})
		})
		writers.Go(func() error {
			return s.ChangeCredentials(name, func(own *cloud.Credentials) error {
				own.Put(cloud.Credential{Name: "me", AuthType: cloud.OAuth1})
				return nil
			})
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{cloudsFile: clouds + moreClouds, credentialsFile: credentials + moreCredentials} {
		path := filepath.Join(s.dir, name)
		if got, err := os.ReadFile(path); err != nil || string(got) != want+"extra: [1]\n" {
			t.Errorf("%s is now:\n%s%v", name, got, err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
}

func TestWhichCredentialIsUsed(t *testing.T) {
	const key = "{auth-type: oauth1, maas-oauth: 'a:b:c'}"
	s := storeWith(t,
		"clouds: {none: &c {type: maas}, one: *c, two: *c, chosen: *c, bad: *c, host: {type: manual}}",
		"credentials: {one: {a: &k "+key+"}, two: {a: *k, b: *k}, chosen: {a: *k, b: *k, default-credential: b}, bad: {a: {auth-type: oauth1}}}")
	for _, tc := range []struct{ cloud, name, want string }{
		{"one", "", "a <nil>"},
		{"chosen", "", "b <nil>"},
		{"chosen", "a", "a <nil>"},
		{"local", "", " <nil>"},
		{"host", "", " <nil>"},
		{"host", "a", "takes no credential"},
		{"none", "", "reeve add-credential none"},
		{"two", "", "reeve default-credential two"},
		{"two", "c", "reeve credentials"},
		{"bad", "", "has no maas-oauth"},
		{"gone", "", "reeve add-cloud"},
	} {
		credential, err := s.Credential(tc.cloud, tc.name)
		if got := fmt.Sprint(credential, err); !strings.Contains(got, tc.want) {
			t.Errorf("%s %q: got %q, want %q", tc.cloud, tc.name, got, tc.want)
		}
	}
}

func TestBrokenFilesStopOnlyWhatNeedsThem(t *testing.T) {
	const broken = "clouds: [\n"
	s := storeWith(t, broken, broken)
	_, errCloud := s.Cloud(cloud.Local)
	_, errCredential := s.Credential(cloud.Local, "")
	_, errRegion := s.DefaultRegion(cloud.Local)
	for _, err := range []error{errCloud, errCredential, errRegion, s.Add(Controller{Name: "c"})} {
		if err != nil {
			t.Error(err)
		}
	}
	err := s.ChangeClouds(func(f *cloud.CloudsFile) error {
		f.Put(cloud.Cloud{Name: "new"})
		return nil
	})
	path := filepath.Join(s.dir, cloudsFile)
	if left, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), path+": line") || string(left) != broken {
		t.Errorf("got %v, and the file is now %q", err, left)
	}
}
