package mongod

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustFail(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got error %v, want one line with %q", err, words)
	}
}

// Script writes a shell script and returns its path.
func Script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, writeProgram(path, strings.NewReader("#!/bin/sh\n"+body+"\n")))
	return path
}

func reporting(version string) string { return "echo db version v" + version }

func TestFindPrefersTheNamedOneThenPathThenTheInstalledOne(t *testing.T) {
	f := finder{cache: t.TempDir(), path: []string{t.TempDir(), t.TempDir()}}
	want := func(want string) {
		t.Helper()
		if got, err := f.find(t.Context(), io.Discard); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	must(t, os.MkdirAll(filepath.Dir(f.installedBinary()), 0o700))
	Script(t, filepath.Dir(f.installedBinary()), "mongod", reporting("7.0.1"))
	must(t, os.WriteFile(f.marker(), nil, 0o600))
	want(f.installedBinary())
	want(Script(t, f.path[1], "mongod", reporting("8.0.1")))
	want(Script(t, f.path[0], "mongod", reporting("7.0.2")))

	dir := t.TempDir()
	t.Chdir(dir)
	f.named = "./mine"
	want(Script(t, dir, "mine", reporting("7.0.3")))
}

func TestAnUnsuitableOneOnPathIsPassedOverWithANote(t *testing.T) {
	f := finder{path: []string{t.TempDir(), t.TempDir()}}
	old := Script(t, f.path[0], "mongod", reporting("4.4.29"))
	_, err := f.find(t.Context(), io.Discard)
	mustFail(t, err, "MongoDB 4.4.29")
	mustFail(t, err, remedy)
	if !errors.Is(err, errors.NotFound) {
		t.Errorf("%v is not NotFound", err)
	}

	good := Script(t, f.path[1], "mongod", reporting("7.0.2"))
	var notes strings.Builder
	if got, err := f.find(t.Context(), &notes); got != good || !strings.Contains(notes.String(), old+": it is MongoDB 4.4.29") {
		t.Errorf("got %q, %v, with notes %q", got, err, notes.String())
	}
}

func TestTheCurrentFolderIsNeverSearched(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	must(t, os.Mkdir("bin", 0o700))
	Script(t, "bin", "mongod", reporting("7.0.2"))
	if got, err := (finder{path: []string{"bin"}}).find(t.Context(), io.Discard); !errors.Is(err, errors.NotFound) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestANamedOneThatIsUnusableIsAnErrorNotAReasonToLookOn(t *testing.T) {
	dir := t.TempDir()
	Script(t, dir, "mongod", reporting("7.0.2"))
	must(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	t.Setenv("PATH", dir)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for words, named := range map[string]string{
		"no such file":           filepath.Join(dir, "missing"),
		"permission denied":      filepath.Join(dir, "plain"),
		"is a directory":         dir,
		"needs 7.0 or 8.x":       Script(t, dir, "old", reporting("6.0.2")),
		"not report a MongoDB":   Script(t, dir, "other", "echo hello"),
		"libssl.so.3 is missing": Script(t, dir, "broken", "echo libssl.so.3 is missing >&2; exit 127"),
		"AVX":                    Script(t, dir, "illegal", "ulimit -c 0; kill -ILL $$"),
	} {
		t.Setenv(binaryEnv, named)
		_, err := Ensure(t.Context(), io.Discard)
		mustFail(t, err, "cannot use REEVE_MONGOD="+named)
		mustFail(t, err, words)
	}
}

func TestSuitableVersions(t *testing.T) {
	for _, tc := range []struct{ mongo, kernel, refusal string }{
		{"7.0.34", "6.19.0", ""},
		{"7.0.0-rc1", "5.15.0-91-generic", ""},
		{"6.0.20", "6.8.0", "needs 7.0 or 8.x"},
		{"7.3.1", "6.8.0", "needs 7.0 or 8.x"},
		{"9.0.0", "6.8.0", "needs 7.0 or 8.x"},
		{"8.0.4", "6.18.99", ""},
		{"8.0.4", "6.19-rc1", "SERVER-121912"},
		{"8.2.0", "7.0.0-30-generic", "SERVER-121912"},
		{"8.0.4", "7.0.13", "SERVER-121912"},
		{"8.0.4", "7.0.14", ""},
		{"8.0.4", "7.1.0+", ""},
	} {
		err := suitable(parseVersion(tc.mongo), parseVersion(tc.kernel))
		if (err == nil) != (tc.refusal == "") || err != nil && !strings.Contains(err.Error(), tc.refusal) {
			t.Errorf("MongoDB %s on Linux %s: got %v, want %q", tc.mongo, tc.kernel, err, tc.refusal)
		}
	}
	if v := kernelVersion(); v[0] < 3 {
		t.Errorf("this kernel is taken for %v", v)
	}
}

func TestAVersionIsRememberedUntilTheProgramChanges(t *testing.T) {
	f := finder{cache: filepath.Join(t.TempDir(), "reeve")}
	path := Script(t, t.TempDir(), "mongod", `printf x >>"$0.runs"; `+reporting("7.0.2")+"; exit")
	askTwice := func(when string, wantRuns int) {
		t.Helper()
		must(t, os.WriteFile(path+".runs", nil, 0o600))
		for range 2 {
			if v, err := f.versionOf(t.Context(), path); v != (version{7, 0, 2}) {
				t.Fatalf("%s: got %v, %v", when, v, err)
			}
		}
		if runs, _ := os.ReadFile(path + ".runs"); len(runs) != wantRuns {
			t.Errorf("%s: it ran %d times, want %d", when, len(runs), wantRuns)
		}
	}
	askTwice("as a wrapper", 2)
	must(t, os.Truncate(path, minRealSize))
	askTwice("at first", 1)
	askTwice("unchanged", 0)
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	askTwice("with another time", 1)
	must(t, os.Truncate(path, minRealSize+1))
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	askTwice("with another size", 1)
	must(t, os.WriteFile(filepath.Join(f.cache, memoFile), []byte("{"), 0o600))
	askTwice("with a damaged memo", 1)
}
