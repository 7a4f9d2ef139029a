package crashdump

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func TestWhatLooksLikeASecretIsHidden(t *testing.T) {
	s := NewScrubber([]string{"known-one", "known-one-longer", "db"}, false)
	for text, want := range map[string]string{
		"machine 3: db/0 has token abc":                             "machine 3: db/0 has token abc",
		"it said known-one-longer":                                  "it said (hidden)",
		`Get "https://bob:p@ss@proxy:3128/a?sig=1&b=2": refused`:    `Get "https://(hidden)@proxy:3128/a?(hidden)": refused`,
		`{"password": "a \"b\" c", "name": "x"}`:                    `{"password": (hidden), "name": "x"}`,
		"oauth_token=abc, api-key=def next":                         "oauth_token=(hidden), api-key=(hidden) next",
		"Authorization: Basic dXNlcjpwYXNz":                         "Authorization: Basic (hidden)",
		"a -----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC-----\n": "a (hidden)\n",
		`a, and is now blocked ("see \"https://h/?a=1\" or pin 7")`: "a, and is now blocked " + withheld,
		"-----BEGIN PRIVATE KEY-----\ncut short":                    "(hidden)",
		`db/0 was active, and is now blocked ("pin \"7\""); resume`: "db/0 was active, and is now blocked " + withheld + "; resume",
	} {
		if got := s.Scrub(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnArchiveScrubsBeforeItEscapesAndKeepsToItsFolder(t *testing.T) {
	var file bytes.Buffer
	a := New(&file, "dump", NewScrubber([]string{`a"b<c>d`}, false))
	a.AddJSON("../../x.json", map[string]any{"list": []string{`is a"b<c>d`}, "n": int64(1) << 60})
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	unzipped, _ := gzip.NewReader(&file)
	files := tar.NewReader(unzipped)
	header, err := files.Next()
	content, _ := io.ReadAll(files)
	if err != nil || header.Name != "dump/x.json" || !strings.Contains(string(content), `"is (hidden)"`) || !strings.Contains(string(content), "1152921504606846976") {
		t.Errorf("got %v, %v, %s", header, err, content)
	}
}
