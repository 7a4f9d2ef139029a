package state

import (
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
)

func decodeRefreshRecord(kind string, data []byte) (record, error) { return nil, nil }

// takeResources attaches pending uploads, given by name, to an application.
func (tx ModelTx) takeResources(app *Application, meta charm.Meta, ids map[string]string) error {
	return nil
}

// heldBack returns the application as it was, if a rolling refresh has yet to reach the unit.
func (m Model) heldBack(unit Unit) (Application, bool) { return Application{}, false }

// rolloutTopics covers all that heldBack reads, apart from the unit and its application.
func rolloutTopics(unit Unit) []Topic { return nil }

func (m Model) rolloutBusy(app Application) Busy { return Busy{} }

// dropRefreshOf forgets the resources and refreshes of an application that has gone.
func (tx ModelTx) dropRefreshOf(app Application) {}

// UpgradingFrom returns the URL of the charm that a unit runs, if that is not its application's.
func (m Model) UpgradingFrom(unit Unit) string {
	app, _ := m.Application(unit.Application())
	if url, _, _ := strings.Cut(m.Progress(unit.Name).Charm, " "); url != app.CharmURL {
		return url
	}
	return ""
}
