package vault

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/secret"
)

func TestKeysFollowJujusPattern(t *testing.T) {
	pattern := regexp.MustCompile(`^[a-z](-?[a-z0-9]){2,}$`)
	var try func(key string)
	try = func(key string) {
		if got := IsKey(key); got != pattern.MatchString(key) {
			t.Errorf("IsKey(%q) = %v", key, got)
		}
		for _, next := range "a1-A" {
			if len(key) < 6 {
				try(key + string(next))
			}
		}
	}
	try("")
}

func TestReadingContent(t *testing.T) {
	files := map[string]string{
		"pem": "line\n", "yaml": "pin: 0010\nraw#base64: aGk=\n", "json": `{"face": "\ud83d\ude00"}`,
		"null": "pin:\n", "list": "pin: [hunter2]\n", "bare": "hunter2\n", "odd": "Pin: hunter2\n", "big": strings.Repeat("x", maxContent),
	}
	readFile := func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, os.ErrNotExist
	}
	for _, tc := range []struct{ file, args, want string }{
		{"", "abc=x=y def= ghi#base64=aGk= jkl#file=pem", "map[abc:x=y def: ghi:hi jkl:line\n]"},
		{"yaml", "abc=1", "map[abc:1 pin:0010 raw:hi]"},
		{"json", "", "map[face:😀]"},
		{"", "", "map[]"},
		{"", "abc=1 hunter2", "item 2 of the content is not key=value"},
		{"", "Hunter2==", "the key of item 1 of the content is not valid"},
		{"", "abc#base64=hunter2", `the value of "abc" is not base64`},
		{"", "abc#hex=hunter2", `key "abc#hex" is not valid`},
		{"yaml", "pin=hunter2", `key "pin" is given twice`},
		{"", "abc#file=missing", "file does not exist"},
		{"", "abc#file=big", "past the limit of 1 MiB"},
		{"null", "", `key "pin" has no value`},
		{"list", "", "line 1"},
		{"bare", "", "line 1"},
		{"odd", "", `key "Pin" is not valid`},
	} {
		content, err := Read(tc.file, strings.Fields(tc.args), readFile)
		got := fmt.Sprint(content.Text())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) || strings.Contains(got, "unter2") || strings.Contains(got, "not found") {
			t.Errorf("file %q and %q: got %q, want %q", tc.file, tc.args, got, tc.want)
		}
	}
}

func TestEveryFormOfURI(t *testing.T) {
	id := NewID()
	for _, text := range []string{id, "secret:" + id, "secret://here/" + id} {
		if got, err := ParseURI(text, "here"); got != id || err != nil {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	for text, kind := range map[string]error{
		"secret://there/" + id: errors.NotFound, "secret:hunter2": errors.NotValid, "": errors.NotValid, "secret://here/../" + id: errors.NotValid,
	} {
		if _, err := ParseURI(text, "here"); !errors.Is(err, kind) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %v", text, err, kind)
		}
	}
}

func TestSealedContentServesOnlyItsOwnSecret(t *testing.T) {
	k, content := Keeper{secret.Box(secret.New()), "model"}, Content{"password": []byte("\xffhunter2")}
	seal := func(k Keeper, id string) Sealed {
		sealed, err := k.Seal(id, content)
		if err != nil {
			t.Fatal(err)
		}
		return sealed
	}
	sealed := seal(k, "a")
	if got, err := k.Open("a", sealed); err != nil || !bytes.Equal(got["password"], content["password"]) {
		t.Errorf("opened as %q, %v", got, err)
	}
	if seal(k, "a").Checksum != sealed.Checksum {
		t.Error("the same content has another checksum")
	}
	for other, id := range map[Keeper]string{k: "b", {k.Box, "other"}: "a", {secret.Box(secret.New()), "model"}: "a"} {
		if _, err := other.Open(id, sealed); err == nil || seal(other, id).Checksum == sealed.Checksum {
			t.Errorf("secret %s of %s can open it, or has its checksum", id, other.ModelUUID)
		}
	}
}

func TestRotationKeepsItsSchedule(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(minutes time.Duration) time.Time { return start.Add(minutes * time.Minute) }
	s := Secret{}.Revised(1, start).With(Update{Rotation: "hourly"}, start)
	expect := func(what string, want Alarm) {
		t.Helper()
		if s.Rotate != want {
			t.Fatalf("%s: got %v, want %v", what, s.Rotate, want)
		}
	}
	s = s.Revised(1, at(30)).With(Update{Rotation: "hourly"}, at(30)).AsOf(at(59))
	expect("new content does not put it off", Alarm{At: at(60)})
	s = s.AsOf(at(60))
	expect("it falls due", Alarm{at(60), true})
	s = s.AskedToRotate(at(61))
	expect("an owner that did nothing is reminded", Alarm{At: at(66)})
	s = s.Revised(1, at(62))
	expect("new content ends the reminders", Alarm{At: at(122)})
	s = s.AsOf(at(200)).With(Update{Rotation: Never}, at(200))
	expect("never calls off what is due", Alarm{})
}
