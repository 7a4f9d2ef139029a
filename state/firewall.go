package state

// Firewall is how the cloud's firewall stands with the model.
type Firewall struct {
	// Due means that it has yet to show a change.
	Due bool `json:"due,omitempty"`
	// Trouble is why it could not be set.
	Trouble string `json:"trouble,omitempty"`
}

func (Firewall) key() string { return string(TheFirewall) }

// Firewall returns how it stands.
func (m Model) Firewall() Firewall {
	f, _ := get[Firewall](m.s, Firewall{}.key())
	return f
}

// wantFirewall, like WantSurvey, stores the record even if it is unchanged.
func (tx ModelTx) wantFirewall() {
	f := tx.Firewall()
	f.Due = true
	tx.t.put(f)
}

// FirewallSet records what came of setting the firewall from an earlier snapshot.
func (tx ModelTx) FirewallSet(from Model, trouble string) {
	old, key := tx.Firewall(), Firewall{}.key()
	f := Firewall{Due: old.Due && (trouble != "" || tx.s.revOf(key) != from.s.revOf(key)), Trouble: clip(trouble, maxMessageSize)}
	if f != old {
		tx.t.put(f)
	}
}

func (m Model) firewallBusy() Busy {
	b, f := Busy{Entity: "the firewall"}, m.Firewall()
	switch survey := m.Ledger().Survey(); {
	case m.Info().Life != Alive:
	case f.Due && survey.Rejected:
		b.Reason, b.Remedy = survey.Trouble, m.cloudRemedy("")
	case f.Trouble != "":
		b.Reason, b.Remedy = f.Trouble, m.cloudRemedy("")
	case f.Due:
		b.Reason = "being updated"
	}
	return b
}
