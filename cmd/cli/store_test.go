package cli

import (
	"archive/zip"
	"bytes"
	"cmp"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/charmstore/storetest"
)

// No test here can reach the real store.
func init() { os.Setenv(charmhub.URLEnv, "http://127.0.0.1:1") }

func TestAskingAStoreNeedsNoController(t *testing.T) {
	sandbox(t, map[string]string{
		"db/metadata.yaml": "name: db\nsummary: \"Keeps \\e[31mdata\"\nseries: [jammy, noble]\nprovides: {sql: mysql}\nresources: {data: {}}",
		"db/config.yaml":   "options: {port: {type: int, default: 1}}",
	})
	s, err := storetest.Start(t.TempDir())
	check(t, err)
	defer s.Close()
	check(t, s.AddCharm("db", "", 3))
	check(t, s.AddResource("db", "data", "bytes", "", 2))
	store := " --charmhub-url " + s.URL

	info := succeeds(t, "info db --config"+store)
	for _, want := range []string{"sql (mysql)", "port:", "latest/stable", "ubuntu@22.04,ubuntu@24.04"} {
		if !strings.Contains(info, want) || strings.Contains(info, "\x1b") {
			t.Errorf("want %q, and no escape, in:\n%s", want, info)
		}
	}
	same(t, "Resource Revision Type File Bytes data 2 file data 5", strings.Join(strings.Fields(succeeds(t, "charm-resources db"+store)), " "))
	same(t, "db_r3.charm\ndb.data_r2.resource\n", succeeds(t, "download ch:db --resources"+store))
	data, _ := os.ReadFile("db.data_r2.resource")
	same(t, "bytes", string(data))

	fails(t, "download db --base ubuntu@20.04"+store, 1, "it has latest/stable for ubuntu@22.04")
	fails(t, "info web"+store, 1, `no charm or bundle "web"`)
	fails(t, "info db", 1, "cannot reach the charm store at http://127.0.0.1:1")
	fails(t, "charm-store serve nowhere", 1, "cannot serve nowhere")
	for line, want := range map[string]string{
		"info db --channel 14/stabel":       "is not a channel",
		"download db-3 --revision 4":        "names a revision already",
		"deploy ./db --channel edge":        "is a path",
		"deploy ./db --resource data=3":     "is a path",
		"refresh db --path db --revision 1": "is a path",
		"refresh db --path db --switch web": "use either",
		"charm-store":                       "charm-store serve DIR",
	} {
		fails(t, line, 2, want)
	}
}

func TestAnArchiveCannotUnderstateAFilesSize(t *testing.T) {
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	w, err := z.CreateRaw(&zip.FileHeader{Name: bundleFileName, CompressedSize64: 1, UncompressedSize64: math.MaxUint64})
	check(t, err)
	_, err = w.Write([]byte("#"))
	check(t, cmp.Or(err, z.Close()))
	sandbox(t, map[string]string{"site.bundle": archive.String()})
	fails(t, "deploy ./site.bundle", 1, "larger than the limit of 4 MiB")
}
