package charm

import (
	"strings"
	"testing"
)

func withResources(text string) item { return file("metadata.yaml", "name: app\nresources: "+text) }

func TestResources(t *testing.T) {
	meta := metaOf(t, withResources("{bare: , snap: {filename: a b.snap, description: d}, image: {type: oci-image, upstream-source: x}}"))
	equal(t, meta.Resources, map[string]Resource{
		"bare":  {Type: "file", Filename: "bare"},
		"snap":  {Type: "file", Filename: "a b.snap", Description: "d"},
		"image": {Type: "oci-image"},
	})
	must(t, meta.CheckResource("snap"))
	for name, want := range map[string]string{"image": "is an oci-image, which is not supported", "other": "it has bare, image, snap"} {
		if err := meta.CheckResource(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBadResources(t *testing.T) {
	for text, want := range map[string]string{
		"{..: {}}":              "not a valid name",
		"{a/b: {}}":             "not a valid name",
		"{a=b: {}}":             "not a valid name",
		"{a: {type: disk}}":     `unknown type "disk"`,
		"{a: {filename: ../x}}": "with no folder",
		"{a: {filename: ..}}":   "with no folder",
	} {
		_, err := read(zipOf(t, withResources(text)))
		refused(t, err, want)
	}
}
