package hookenv

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
)

// What these tools do with a controller is tested end to end.
func TestSecretToolsRefuseBadInputWithoutSayingNotFound(t *testing.T) {
	const id = " 9m4e2mr0ui3e8a215n4g "
	for _, tc := range []row{
		{`secret-add`, "needs content"},
		{`secret-add hunter2`, "item 1 of the content is not key=value"},
		{`secret-add --owner model abc=1`, "use application or unit"},
		{`secret-add --rotate often abc=1`, `invalid rotation "often"`},
		{`secret-add --expire -1h abc=1`, "a positive duration"},
		{`secret-add --expire 9999-12-31T23:59:59-01:00 abc=1`, "between the years"},
		{`secret-add --label "$(printf 'a\nb')" abc=1`, "one line of text"},
		{`secret-set password=hunter2`, "not a secret's URI"},
		{`secret-get`, "by its URI, or with --label"},
		{`secret-get hunter2`, "not a secret's URI"},
		{`secret-get --peek --refresh` + id, "either --peek or --refresh"},
		{`secret-info-get --label x` + id, "not both"},
		{`secret-remove --revision 0` + id, "count from 1"},
		{`secret-grant` + id, "no relation id specified"},
		{`secret-grant -r 9` + id, "this unit has no such relation"},
		{`secret-grant -r 3 --unit web/1` + id, "name a unit of pg"},
		{`secret-revoke --unit pg/2 --app pg` + id, "either --unit or --app"},
		{`secret-revoke` + id, "no relation id specified"},
	} {
		c, controller := newContext(hook.Hook{Kind: hook.Start}, "web/0")
		got := shell(t, c, tc.script)
		if !strings.Contains(got, tc.want) || !strings.HasSuffix(got, "exit 2") || strings.Contains(got, "not found") || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q and exit 2", tc.script, got, tc.want)
		}
		if len(controller.calls)+len(c.Effects().Secrets) > 0 {
			t.Errorf("%s: called %q, and buffered %v", tc.script, controller.calls, c.Effects().Secrets)
		}
	}
}

// A test of ops relies on this.
func TestANewSecretHasNoTimeOfRotationYet(t *testing.T) {
	c, controller := newContext(changed, "web/0")
	c.Controller = agreeable{controller}
	got := shell(t, c, "secret-info-get $(secret-add key=a --rotate daily)")
	if !strings.Contains(got, "rotation: daily") || strings.Contains(got, "rotates") {
		t.Errorf("got\n%s", got)
	}
}
