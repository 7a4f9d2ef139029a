package mongod

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestABundledMongodRunsFromAnotherFolder(t *testing.T) {
	installed, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	b, err := OpenBundle(installed)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	prefix := t.TempDir()
	for name, f := range b.Files {
		path := filepath.Join(prefix, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), writeProgram(path, f)); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command(filepath.Join(prefix, BundledProgram), "--version").CombinedOutput()
	if err = cmp.Or(err, Judge(string(out), 0, "6.1.0")); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestWhatAnArchiveMayHold(t *testing.T) {
	program, err := os.ReadFile("/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	file := func(name string) tar.Header { return tar.Header{Name: name, Size: int64(len(program))} }
	for _, tc := range []struct {
		name    string
		entries []tar.Header
		want    string
	}{
		{"MongoDB's tarball", []tar.Header{file("mongodb-7.0/bin/mongos"), file("mongodb-7.0/bin/mongod")}, ""},
		{"a prefix", []tar.Header{file("./lib/libz.so.1.3"), {Name: "./lib/libz.so.1", Typeflag: tar.TypeSymlink, Linkname: "libz.so.1.3"}, file("./bin/mongod")}, ""},
		{"no mongod", []tar.Header{file("bin/mongosh")}, "holds no bin/mongod"},
		{"a script", []tar.Header{{Name: "bin/mongod"}}, "is a script"},
		{"a link to this host's files", []tar.Header{{Name: "bin/mongod", Typeflag: tar.TypeSymlink, Linkname: "/bin/sh"}}, "escapes"},
	} {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		w := tar.NewWriter(zipped)
		for _, entry := range tc.entries {
			err = cmp.Or(err, w.WriteHeader(&entry))
			_, _ = w.Write(program[:entry.Size]) // Close reports a failure.
		}
		path := filepath.Join(t.TempDir(), "archive")
		if err := cmp.Or(err, w.Close(), zipped.Close(), os.WriteFile(path, packed.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		b, err := OpenArchive(t.Context(), path)
		if err != nil || tc.want != "" {
			if err == nil || tc.want == "" || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%s: got %v", tc.name, err)
			}
			continue
		}
		if got, _ := io.ReadAll(b.Files[BundledProgram]); len(b.Files) != 1 || !bytes.Equal(got, program) {
			t.Errorf("%s: got %v", tc.name, b.Files)
		}
		b.Close()
	}
}

func TestWhyAMongodWillNotDoOnAnotherHost(t *testing.T) {
	for _, tc := range []struct {
		output       string
		status       int
		kernel, want string
	}{
		{"", 132, "6.1.0", "AVX"},
		{"mongod: version `GLIBC_2.34' not found\nand more", 1, "6.1.0", "GLIBC_2.34' not found); give a build"},
		{"db version v8.0.23", 0, "6.19.2", "SERVER-121912"},
	} {
		if err := Judge(tc.output, tc.status, tc.kernel); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}
