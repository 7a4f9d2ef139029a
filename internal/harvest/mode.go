package harvest

// Mode is a model's provisioner-harvest-mode. Any value but these four,
// the empty one included, destroys nothing.
type Mode string

// The modes, named for the instances that they destroy.
const (
	ModeDestroyed Mode = "destroyed"
	ModeUnknown   Mode = "unknown"
	ModeAll       Mode = "all"
	ModeNone      Mode = "none"
)

// Valid reports whether m is one of the four modes.
func (m Mode) Valid() bool { return m == ModeNone || m.destroysRemoved() || m.destroysUnknown() }

func (m Mode) destroysRemoved() bool { return m == ModeDestroyed || m == ModeAll }
func (m Mode) destroysUnknown() bool { return m == ModeUnknown || m == ModeAll }

// Cautious returns the mode that destroys only what both a and b would.
func Cautious(a, b Mode) Mode {
	switch {
	case a == b || b == ModeAll:
		return a
	case a == ModeAll:
		return b
	}
	return ModeNone
}
