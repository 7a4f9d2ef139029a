package state_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestAnnotationsMergeLastAndGoWithTheirEntity(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1)
	app, _ := m.Snapshot().Application("db")
	lasting := []string{"charm-" + app.CharmURL, "model-" + m.Snapshot().Info().UUID}
	annotate := func(tag string, values map[string]string) error {
		return m.Scope.Change(t.Context(), func(tx tx) error { return tx.Annotate(tag, values) })
	}
	for _, tag := range append([]string{"application-db", "unit-db-0", "machine-0"}, lasting...) {
		check(t, annotate(tag, map[string]string{"a.b": "1", "$c": "2"}))
		check(t, annotate(tag, map[string]string{"$c": "", "d": "3"}))
	}
	isKind(t, annotate("application-web", nil), errors.NotFound)
	isKind(t, annotate("model-other", nil), errors.NotValid)
	isKind(t, annotate("machine-0", map[string]string{"big": strings.Repeat("x", 64<<10)}), errors.QuotaLimitExceeded)
	m.Reload()
	equal(t, "how many have them", len(m.Snapshot().AllAnnotations()), 5)

	m.Change(func(tx tx) error { return tx.DestroyApplication("db", forced) })
	values := map[string]string{"a.b": "1", "d": "3"}
	equal(t, "what is left", m.Snapshot().AllAnnotations(), []state.Annotations{{Tag: lasting[0], Values: values}, {Tag: lasting[1], Values: values}})
}
