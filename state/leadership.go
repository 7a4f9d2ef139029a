package state

import (
	"maps"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/replica"
)

// Leadership says who leads an application. A Holder that was removed by force
// stays in the record until its promises have run out.
type Leadership struct {
	Application string `json:"application"`
	replica.Leadership
}

func (l Leadership) key() string { return string(Leaderships) + l.Application }

// Leadership returns an application's leadership.
func (m Model) Leadership(app string) Leadership {
	l, _ := get[Leadership](m.s, Leadership{Application: app}.key())
	return l
}

// Leaderships lists that of every application.
func (m Model) Leaderships() []Leadership { return list[Leadership](m.s, string(Leaderships)) }

// Elect makes a unit the leader in place of the one that had the given term,
// 0 for a vacancy. It declines if the term has moved on, or the unit is going.
func (tx ModelTx) Elect(name string, replacing int64) bool {
	unit, err := tx.Unit(name)
	l := tx.Leadership(unit.Application())
	if err != nil || unit.Life != Alive || l.Term != replacing {
		return false
	}
	// Revisions never repeat, even if the application is deployed anew.
	l.Holder, l.Term = name, tx.s.rev
	tx.t.put(l)
	return true
}

// resign vacates the leadership of a unit that will run no more hooks.
func (tx ModelTx) resign(unit Unit) {
	if l := tx.Leadership(unit.Application()); l.Holder == unit.Name {
		l.Holder, l.Term = "", 0
		tx.t.put(l)
	}
}

// CheckLeader fails unless the unit has led without a break since term.
func (m Model) CheckLeader(unit string, term int64) error {
	if term == 0 || m.Leadership(names.ApplicationOf(unit)).TermOf(unit) != term {
		return fault.New(fault.NotLeader, "unit %s is not the leader", unit)
	}
	return nil
}

// SetLeaderSettings changes the settings that a leader shares with its units.
func (tx ModelTx) SetLeaderSettings(unit string, term int64, changes hook.Settings) error {
	if err := tx.CheckLeader(unit, term); err != nil {
		return err
	}
	l := tx.Leadership(names.ApplicationOf(unit))
	settings := l.Settings.With(changes)
	if !maps.Equal(settings, l.Settings) {
		l.Settings, l.SettingsVersion = settings, tx.s.rev
		tx.t.put(l)
	}
	return settings.CheckSize()
}
