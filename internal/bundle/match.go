package bundle

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/names"
)

// MachineMap says which of a model's machines stand for a bundle's.
type MachineMap struct {
	// Existing takes each for the model's of the same number, if there is one.
	Existing bool
	// Pairs gives the model's number by the bundle's, and comes before Existing.
	Pairs map[string]string
}

// ParseMachineMap reads a text such as "existing,1=4".
func ParseMachineMap(text string) (MachineMap, error) {
	m := MachineMap{Pairs: map[string]string{}}
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		switch from, to, _ := strings.Cut(item, "="); {
		case item == "existing":
			m.Existing = true
		case !names.IsNumber(from) || !names.IsNumber(to):
			return m, errors.Errorf(`%.64q does not map a machine; write "existing", or BUNDLE=MODEL as in 1=4`, item)
		case m.Pairs[from] != "":
			return m, errors.Errorf("machine %s is mapped twice; map it once", from)
		default:
			m.Pairs[from] = to
		}
	}
	return m, nil
}

// slot is a unit that a bundle asks for, and the model's that fills it, if one does.
type slot struct {
	At[Placement]
	unit *Unit
}

// matching says what a model already has of a bundle's machines and units.
type matching struct {
	// machines gives the model's number by the bundle's, and taken holds those of the model.
	machines map[string]string
	taken    map[string]bool
	slots    map[string][]slot
}

// match works out from where units are which machines an earlier deployment made.
func match(b *Bundle, model Model, given MachineMap, faults *Faults) matching {
	m := matching{map[string]string{}, map[string]bool{}, map[string][]slot{}}
	for from, to := range sorted(given.Pairs) {
		if _, ok := model.Machines[to]; !ok {
			faults.Add(Pos{}, "--map-machines names machine %s, but the model has no such machine for units; `reeve status` lists them", to)
		} else if b.Machines[from] == nil {
			faults.Add(Pos{}, "--map-machines names machine %s, but the bundle places no unit on such a machine; write BUNDLE=MODEL", from)
		} else {
			m.machines[from], m.taken[to] = to, true
		}
	}
	for id := range b.Machines {
		if _, ok := model.Machines[id]; ok && given.Existing && m.machines[id] == "" && !m.taken[id] {
			m.machines[id], m.taken[id] = id, true
		}
	}
	// The fewer units an application has, the less doubt there is about which is which.
	apps := b.Sorted()
	slices.SortStableFunc(apps, func(a, b *Application) int { return cmp.Compare(a.NumUnits.Value, b.NumUnits.Value) })
	for _, app := range apps {
		slots := make([]slot, app.NumUnits.Value)
		for i, placement := range b.placements(app) {
			slots[i].At = placement
		}
		fillInOrder(slots, m.fillKnown(slots, model.Applications[app.Name].Units))
		for _, s := range slots {
			if s.unit == nil || s.Value.Machine == "" || m.machines[s.Value.Machine] != "" {
				continue
			}
			host := s.unit.host()
			if _, alive := model.Machines[host]; alive && !m.taken[host] {
				m.machines[s.Value.Machine], m.taken[host] = host, true
			}
		}
		m.slots[app.Name] = slots
	}
	return m
}

func (u Unit) host() string { return cmp.Or(names.HostOf(u.Machine), u.Machine) }

func (u Unit) number() int {
	n, _ := strconv.Atoi(strings.TrimPrefix(u.Name, names.ApplicationOf(u.Name)+"/"))
	return n
}

// fillKnown gives slots the units that are on their machines, and returns the rest.
func (m matching) fillKnown(slots []slot, units []Unit) (rest []Unit) {
	free := map[string][]*slot{}
	for i := range slots {
		if host := m.machines[slots[i].Value.Machine]; host != "" {
			free[host] = append(free[host], &slots[i])
		}
	}
	for _, unit := range units {
		if there := free[unit.host()]; len(there) > 0 {
			there[0].unit, free[unit.host()] = &unit, there[1:]
		} else {
			rest = append(rest, unit)
		}
	}
	return rest
}

// fillInOrder gives each unit the slot of its number if all can have that, so that
// a lost unit is replaced where it was. Otherwise it gives them the first that are free.
func fillInOrder(slots []slot, units []Unit) {
	byNumber := !slices.ContainsFunc(units, func(u Unit) bool { return u.number() >= len(slots) || slots[u.number()].unit != nil })
	next := 0
	for _, unit := range units {
		if byNumber {
			next = unit.number()
		}
		for next < len(slots) && slots[next].unit != nil {
			next++
		}
		if next < len(slots) {
			slots[next].unit = &unit
		}
	}
}
