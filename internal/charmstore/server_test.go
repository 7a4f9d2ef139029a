package charmstore_test

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/charmstore"
	"github.com/reeve-project/reeve/internal/charmstore/storetest"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

func charmFor(t *testing.T, name, release, arch string) string {
	dir := t.TempDir()
	check(t,
		os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte("name: "+name+"\nresources: {data: {}}"), 0o600),
		os.WriteFile(filepath.Join(dir, "manifest.yaml"), fmt.Appendf(nil, "bases: [{name: ubuntu, channel: '%s', architectures: [%s]}]", release, arch), 0o600))
	return dir
}

func ubuntu(release string) charm.Base { return charm.Base{Name: "ubuntu", Channel: release} }

func TestWhatAQueryFinds(t *testing.T) {
	s, err := storetest.Start(t.TempDir())
	check(t, err)
	defer s.Close()
	jammy := charmFor(t, "db", "22.04", "all")
	check(t,
		s.AddCharm(jammy, "", 1), s.AddCharm(jammy, "", 2), s.AddCharm(charmFor(t, "db", "24.04", "all"), "", 3),
		s.AddCharm(charmFor(t, "db", "22.04", "vax"), "", 4), s.AddCharm(jammy, "edge", 5), s.AddCharm(jammy, "14/beta", 6),
		s.AddResource("db", "data", "old", "", 1), s.AddResource("db", "data", "new", "edge", 2),
		s.AddCharm(charmFor(t, "pg", "22.04", "all"), "9/stable", 1), s.AddCharm(charmFor(t, "pg", "22.04", "all"), "14/stable", 2),
		s.AddBundle("site", "applications: {}", "", 7))
	client, err := charmhub.New(s.URL, charmhub.Proxy{})
	check(t, err)
	info, err := client.Info(t.Context(), "db", "")
	check(t, err)

	type query = charmhub.Query
	edge := charmhub.Channel{Risk: "edge"}
	for _, tc := range []struct {
		name string
		q    query
		want string
	}{
		{"the store chooses a base", query{Name: "db"}, "charm 3 latest/stable ubuntu@24.04 data=1"},
		{"a preferred base wins", query{Name: "db", Prefer: ubuntu("22.04")}, "charm 2 latest/stable ubuntu@22.04 data=1"},
		{"a preference gives way", query{Name: "db", Prefer: ubuntu("20.04")}, "charm 3 latest/stable ubuntu@24.04"},
		{"a base does not", query{Name: "db", Base: ubuntu("20.04")}, "no release in channel stable for ubuntu@20.04"},
		{"a channel has its own resources", query{Name: "db", Channel: edge}, "charm 5 latest/edge ubuntu@22.04 data=2"},
		{"an empty risk follows a more stable one", query{Name: "db", Channel: charmhub.Channel{Track: "14", Risk: "edge"}}, "charm 6 14/edge"},
		{"but no less stable one", query{Name: "db", Channel: charmhub.Channel{Track: "14", Risk: "stable"}}, "14/beta for ubuntu@22.04"},
		{"the highest track stands in for latest", query{Name: "pg"}, "charm 2 14/stable"},
		{"a revision gets its channel's resources", query{Name: "db", Revision: new(1), Channel: edge}, "charm 1 latest/edge  data=2"},
		{"a revision for another architecture", query{Name: "db", Revision: new(4)}, "is not built for"},
		{"a missing revision", query{Name: "db", Revision: new(0)}, "no revision 0 of db"},
		{"a refresh goes by id", query{Name: "renamed", CurrentID: info.ID, Channel: edge, Base: ubuntu("22.04")}, "charm 5"},
		{"another store's id gives way to the name", query{Name: "db", CurrentID: "other", Base: ubuntu("22.04")}, "charm 2"},
		{"a bundle", query{Name: "site", Prefer: ubuntu("22.04")}, "bundle 7 latest/stable"},
		{"a missing name", query{Name: "nothing"}, `has no charm or bundle "nothing"`},
	} {
		r, err := client.Find(t.Context(), tc.q)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %d %s %s", r.Type, r.Revision.Revision, r.Channel, r.Base)
			for _, resource := range r.Resources {
				got += fmt.Sprintf(" %s=%d", resource.Name, resource.Revision)
			}
			check(t, client.Fetch(t.Context(), r.Download, charm.MaxArchiveSize, io.Discard))
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAFileThatCannotBeServedIsNamedOnce(t *testing.T) {
	s := &storetest.Store{Dir: t.TempDir()}
	var warnings []string
	server, err := charmstore.Listen(s.Dir, "127.0.0.1:0", func(path string, err error) { warnings = append(warnings, filepath.Base(path)+": "+err.Error()) })
	check(t, err)
	defer server.Close()
	check(t,
		s.AddCharm(charmFor(t, "db", "22.04", "all"), "", 1), s.AddCharm(charmFor(t, "db", "24.04", "all"), "edge", 1),
		os.WriteFile(filepath.Join(s.Dir, "half.charm"), []byte("PK"), 0o600), s.AddResource("db", "data", "", "no/such", 1))
	counts := []int{server.Count(), server.Count()}
	check(t, s.AddCharm(charmFor(t, "db", "24.04", "all"), "edge", 2))
	if counts = append(counts, server.Count()); fmt.Sprint(counts) != "[1 1 2]" || len(warnings) != 3 {
		t.Fatalf("served %v, with warnings %q", counts, warnings)
	}
	for i, want := range []string{"is revision 1 too", "half.charm: the charm is not a zip", `"no/such" is not a channel`} {
		if !strings.Contains(warnings[i], want) {
			t.Errorf("got %q, want %q", warnings[i], want)
		}
	}
}
