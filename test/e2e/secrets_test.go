package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// secretSite has the units db/0, db/1 and web/0, whose applications are related.
type secretSite struct {
	*site
	leader, follower string
}

// secretPrelude lets a script go on past an error, which is part of its output.
const secretPrelude = `exec >"$site/output" 2>&1; set +e; rm "$script"
`

// inHook runs a script in one of a unit's hooks, and checks its output, in which
// any secret's id reads as ID.
func (s secretSite) inHook(unit, script string, want ...string) string {
	s.T.Helper()
	app, _, _ := strings.Cut(unit, "/")
	s.on(unit, "config-changed", secretPrelude+script+"\ntrue")
	s.Run("config", app, "text="+rand.Text())
	s.Run("wait")
	output := s.Read(s.Path("output"))
	general := regexp.MustCompile(`(//[0-9a-f-]{36}/)?\b[0-9a-v]{20}\b`).ReplaceAllString(output, "ID")
	harness.Equal(s.T, unit+" running "+script, strings.TrimSpace(general), strings.Join(want, "\n"))
	return strings.TrimSpace(output)
}

// noted returns what a unit's secret hooks have noted.
func (s secretSite) noted(unit string) []string {
	return slices.DeleteFunc(s.trace(unit), func(line string) bool { return !strings.HasPrefix(line, "saw ") })
}

func TestSecrets(t *testing.T) {
	s := secretSite{site: newSite(t, shipped)}
	probe := s.writeCharm(map[string]string{
		"metadata.yaml": probeMetadata, "config.yaml": probeConfig + "  login: {type: secret}\n",
		"dispatch": strings.Replace(probeDispatch, "SITE", s.Dir, 1),
	})
	s.Run("add-machine")
	s.Run("deploy", probe, "db", "-n", "2", "--to", "0,0")
	s.Run("deploy", probe, "web", "--to", "0")
	s.Run("integrate", "db:out", "web")
	s.Run("wait")
	s.leader, s.follower = "db/0", "db/1"
	if s.Status().Leaders()["db"] == s.follower {
		s.leader, s.follower = s.follower, s.leader
	}
	s.on("web", "secret-changed", `note saw $JUJU_SECRET_LABEL $(secret-get $JUJU_SECRET_ID --refresh --format json)`)
	s.on("db", "secret-remove", `note saw $JUJU_SECRET_REVISION of $JUJU_SECRET_LABEL unused; secret-remove $JUJU_SECRET_ID --revision $JUJU_SECRET_REVISION`)

	s.aCharmSharesASecret()
	s.aHookSeesItsOwnChanges()
	s.aUserSharesASecret()
	s.contentIsNeverStoredInPlainText()
}

func (s secretSite) aCharmSharesASecret() {
	uri := s.inHook(s.leader, `secret-add --label own password=one`, "secret:ID")
	s.inHook("web/0", `secret-get `+uri, "ERROR permission denied: unit web/0 may not read secret ID; its owner has to grant it")
	s.inHook(s.leader, `secret-grant `+uri+` -r $(relation-ids out); secret-info-get --label own --format json`,
		`{"ID":{"revision":1,"label":"own","owner":"application","access":[{"target":"application-web","scope":"relation-web.in#db.out","role":"view"}]}}`)
	s.inHook("web/0", `secret-get `+uri+` --label mine; secret-get --label mine nope; secret-set `+uri+` password=x; secret-info-get `+uri+`; secret-get --label own`,
		"password: one",
		`ERROR the secret has no key "nope"`,
		"ERROR permission denied: secret ID belongs to neither unit web/0 nor its application",
		`ERROR secret "ID" not found`,
		`ERROR secret "own" not found`)
	s.inHook(s.follower, `secret-remove `+uri+`; secret-add abc=1; secret-ids --format json`,
		"ERROR cannot change the application's secrets: this unit is not the leader",
		"ERROR cannot change the application's secrets: this unit is not the leader", "[]")

	s.inHook(s.leader, `secret-set `+uri+` --owner application password=two`)
	harness.Equal(s.T, "the reader's hooks", s.noted("web/0"), []string{`saw mine {"password":"two"}`})
	harness.Equal(s.T, "the owner's hooks", s.noted(s.leader), []string{"saw 1 of own unused"})
	s.Refused("revision 1 of secret", "show-secret", uri, "--reveal", "--revision", "1")
	s.Refused("only its charm can change it", "update-secret", uri, "password=x")

	s.on("db", "secret-expired", `secret-remove $JUJU_SECRET_ID --revision $JUJU_SECRET_REVISION; note saw $JUJU_SECRET_LABEL expire`)
	s.inHook(s.leader, `secret-revoke `+uri+` -r $(relation-ids out); secret-add --owner unit --label brief --expire 1s abc=1`, "secret:ID")
	s.inHook("web/0", `secret-get --label mine`, "ERROR permission denied: unit web/0 may not read secret ID; its owner has to grant it")
	s.awaitTrace(s.leader, "saw brief expire")
	s.Run("wait")
	s.Refused("not found", "show-secret", "brief")
}

func (s secretSite) aHookSeesItsOwnChanges() {
	s.inHook(s.leader, `
		secret-get --label own password
		id=$(secret-ids); secret-set $id password=three; secret-set $id --label renamed --description why
		secret-get $id password; secret-get $id password --peek; secret-get --label renamed password --refresh; secret-get $id password
		secret-get --label own
		printf '\377' >raw; new=$(secret-add --label own raw#file=raw); secret-get --label own raw#base64
		secret-add --label own abc=1
		secret-remove $new; secret-get $new; secret-ids`,
		"two", "two", "three", "three", "three",
		`ERROR secret "own" not found`, "/w==",
		`ERROR secret label "own" already exists, on secret ID; choose another`,
		`ERROR secret "ID" not found`, "ID")
	s.inHook(s.leader, `secret-get --label renamed; secret-info-get $(secret-ids)`,
		"password: three", "ID:", "  revision: 3", "  label: renamed", "  owner: application", "  description: why")

	s.on(s.leader, "config-changed", `rm "$script"; secret-add --label lost abc=1; false`)
	s.Run("config", "db", "text=fail")
	s.Refused("hook failed", "wait")
	s.Run("resolved", s.leader)
	s.Run("wait")
	s.Refused("not found", "show-secret", "lost")
}

func (s secretSite) aUserSharesASecret() {
	uri := strings.TrimSpace(s.Run("add-secret", "login", "token=first", "--info", "why"))
	s.Refused("already exists", "add-secret", "login", "token=x")
	s.Refused("expects a secret's URI", "config", "web", "login=login")
	s.Run("config", "web", "login="+uri)
	s.Run("wait")
	read := `secret-get $(config-get login) --label login`
	s.inHook("web/0", read, "ERROR permission denied: unit web/0 may not read secret ID; run `reeve grant-secret ID web`")
	s.Run("grant-secret", "login", "web,db")
	s.inHook("web/0", read, "token: first")
	harness.Equal(s.T, "the hooks that an update brings", s.during("web/0", "update-secret", uri, "token=second", "--name", "api", "--auto-prune"),
		[]string{"secret-changed", `saw login {"token":"second"}`})

	type shown struct {
		Owner, Name, Description string
		Content                  map[string]map[string]string
		Revisions                []struct{ Revision int }
		Access                   []struct{ Target string }
	}
	harness.Contains(s.T, s.Try("revoke-secret", "api", "db,wbe").Stderr, "WARNING wbe had no grant")
	var got, listed map[string]shown
	s.Decode(&got, "show-secret", "api", "--reveal", "--revisions")
	s.Decode(&listed, "secrets", "--owner", "model")
	id, want := strings.TrimPrefix(uri, "secret:"), shown{Owner: "<model>", Name: "api", Description: "why"}
	harness.Equal(s.T, "the list", listed, map[string]shown{id: want})
	want.Content = map[string]map[string]string{"Data": {"token": "second"}}
	want.Revisions, want.Access = []struct{ Revision int }{{2}}, []struct{ Target string }{{"application-web"}}
	harness.Equal(s.T, "the details", got, map[string]shown{id: want})

	s.Run("remove-secret", id)
	s.inHook("web/0", read, `ERROR secret "ID" not found`)
}

// contentIsNeverStoredInPlainText looks through all files of the controller and the
// agent, while the hook that wrote a secret is the last in its unit's journal.
func (s secretSite) contentIsNeverStoredInPlainText() {
	password := rand.Text()
	s.Run("add-secret", "hidden", "password="+password)
	uri := s.inHook("web/0", `secret-add password=`+password, "secret:ID")
	var withID []string
	s.Check(filepath.WalkDir(s.Path("client", "local"), func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() || entry.Name() == "reeve" {
			return nil
		}
		data, _ := os.ReadFile(path) // mongod's files come and go.
		if bytes.Contains(data, []byte(password)) || bytes.Contains(data, []byte(base64.StdEncoding.EncodeToString([]byte(password)))) {
			s.T.Errorf("%s holds the password", path)
		}
		if bytes.Contains(data, []byte(filepath.Base(uri))) {
			withID = append(withID, entry.Name())
		}
		return nil
	}))
	harness.Contains(s.T, strings.Join(withID, " "), "journal", "WiredTiger")
}
