// Package crashdump writes the archive that goes with a bug report. All that enters it
// is scrubbed, since it is meant to be made public.
//
// What a charm wrote is left out whole: no search could tell its passwords from its
// prose. What Reeve wrote may quote a cloud or a URL, and is searched.
package crashdump

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"path"
	"time"
)

// Archive is a gzipped tar file with one folder in it. After a failure it takes nothing
// more, and Close reports why.
type Archive struct {
	Scrubber
	folder string
	zipped *gzip.Writer
	files  *tar.Writer
	err    error
}

// New begins one.
func New(w io.Writer, folder string, s Scrubber) *Archive {
	zipped := gzip.NewWriter(w)
	return &Archive{Scrubber: s, folder: folder, zipped: zipped, files: tar.NewWriter(zipped)}
}

// AddText adds a file of plain text.
func (a *Archive) AddText(name, text string) { a.add(name, []byte(a.Scrub(text))) }

// AddJSON adds a value. Each string is scrubbed before it is escaped, which could hide a secret.
func (a *Archive) AddJSON(name string, value any) {
	var plain any
	data, err := json.Marshal(value)
	d := json.NewDecoder(bytes.NewReader(data))
	if d.UseNumber(); err == nil {
		err = d.Decode(&plain)
	}
	if err == nil {
		data, err = json.MarshalIndent(a.scrubAll(plain), "", "  ")
	}
	a.err = cmp.Or(a.err, err)
	a.add(name, append(data, '\n'))
}

func (a *Archive) scrubAll(value any) any {
	switch value := value.(type) {
	case string:
		return a.Scrub(value)
	case []any:
		for i, item := range value {
			value[i] = a.scrubAll(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = a.scrubAll(item)
		}
	}
	return value
}

func (a *Archive) add(name string, content []byte) {
	// Names come from the controller, and must not lead out of the folder.
	header := &tar.Header{Name: a.folder + path.Clean("/"+name), Mode: 0o644, Size: int64(len(content)), ModTime: time.Now()}
	if a.err == nil {
		a.err = a.files.WriteHeader(header)
	}
	if a.err == nil {
		_, a.err = a.files.Write(content)
	}
}

// Close ends the archive.
func (a *Archive) Close() error { return cmp.Or(a.err, a.files.Close(), a.zipped.Close()) }
