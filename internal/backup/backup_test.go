package backup

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/version"
)

func sample(t *testing.T, m Manifest, failure error) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, m)
	if err != nil || w.Add(Record, []byte("a record")) != nil || w.Add(Blob, nil) != nil || w.End(failure) != nil {
		t.Fatal("cannot write a backup", err)
	}
	return out.Bytes()
}

func TestEveryCutAndAlterationIsRefused(t *testing.T) {
	sound := sample(t, Manifest{UUID: "u"}, nil)
	if m, err := Verify(bytes.NewReader(sound)); err != nil || m.UUID != "u" {
		t.Fatalf("a sound backup: got %+v, %v", m, err)
	}
	for i := range sound {
		altered := slices.Clone(sound)
		altered[i] ^= 1
		for how, data := range map[string][]byte{"cut": sound[:i], "altered": altered, "added to": append(slices.Clone(sound), sound[i])} {
			if _, err := Verify(bytes.NewReader(data)); err == nil {
				t.Errorf("a backup %s at byte %d was accepted", how, i)
			}
		}
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	sound := sample(t, Manifest{DataFormat: version.Format}, nil)
	for want, data := range map[string][]byte{
		"not a backup":        nil,
		"it is cut short":     sound[:len(sound)-1],
		"checksum":            bytes.Replace(sound, []byte("a record"), []byte("a rec0rd"), 1),
		"it has format 2":     bytes.Replace(sound, []byte("backup 1"), []byte("backup 2"), 1),
		"use Reeve 9.0":       sample(t, Manifest{DataFormat: version.Format + 1, Release: "9.0"}, nil),
		`finish it: "a cause`: sample(t, Manifest{}, errors.New("a cause")),
	} {
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSaveLeavesAWholeFileOrNothing(t *testing.T) {
	dir, sound := t.TempDir(), sample(t, Manifest{}, nil)
	path := filepath.Join(dir, "f")
	_, err := Save(path, "", bytes.NewReader(sound[:len(sound)-9]))
	if left, _ := os.ReadDir(dir); !errors.Is(err, ErrDamaged) || len(left) > 0 {
		t.Errorf("half a backup: got %v, and left %v", err, left)
	}
	if _, err := Save(path, "", bytes.NewReader(sound)); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if _, err := Save(path, "", bytes.NewReader(sound)); !errors.Is(err, errors.AlreadyExists) {
		t.Errorf("over another: got %v", err)
	}
}

func TestAnEncryptedBackupNeedsItsPassphraseAndAllItsBytes(t *testing.T) {
	path, sound := filepath.Join(t.TempDir(), "f"), sample(t, Manifest{DataFormat: version.Format, SealKey: "the seal key"}, nil)
	if _, err := Save(path, "right", bytes.NewReader(sound)); err != nil {
		t.Fatal(err)
	}
	sealed, _ := os.ReadFile(path)
	if bytes.Contains(sealed, []byte("the seal key")) {
		t.Error("it shows its secrets")
	}
	open := func(passphrase string) (*File, error) {
		return Open(path, func() (string, error) { return passphrase, nil })
	}
	f, err := open("right")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if plain, _ := io.ReadAll(f.Content()); !bytes.Equal(plain, sound) {
		t.Errorf("got %q", plain)
	}

	// The rest is on a file whose key takes no time to work out.
	var cheap bytes.Buffer
	recipient, _ := age.NewScryptRecipient("right")
	recipient.SetWorkFactor(4)
	w, _ := age.Encrypt(&cheap, recipient)
	_, err = w.Write(sound)
	if err := cmp.Or(err, w.Close(), os.WriteFile(path, cheap.Bytes()[:cheap.Len()-1], 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := open("wrong"); err == nil || !strings.Contains(err.Error(), "passphrase is wrong") {
		t.Errorf("a wrong passphrase: got %v", err)
	}
	if _, err := open("right"); !errors.Is(err, ErrDamaged) {
		t.Errorf("cut short: got %v", err)
	}
}
