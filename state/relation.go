package state

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
)

// RelationStatus is how far a relation has come.
type RelationStatus string

// The statuses of a relation.
const (
	Joining RelationStatus = "joining"
	Joined  RelationStatus = "joined"
)

// Relation joins two applications, or the units of one.
type Relation struct {
	ID int `json:"id"`
	Lifecycle
	// Sides is the requirer and then the provider, or the one peer.
	Sides  []hook.Side    `json:"sides"`
	Status RelationStatus `json:"status"`
	Since  time.Time      `json:"since"`
}

func (r Relation) key() string { return string(Relations) + strconv.Itoa(r.ID) }

func (r Relation) indexes() []string {
	var keys []string
	for _, side := range r.Sides {
		keys = append(keys, relationsOf(side.Application)+strconv.Itoa(r.ID))
	}
	if !r.ForceAt.IsZero() {
		keys = append(keys, string(ForcedRelations)+strconv.Itoa(r.ID))
	}
	return keys
}

func relationsOf(app string) string { return "relation-of/" + app + "/" }

// String is the relation's name for people: "web:db db:server".
func (r Relation) String() string {
	sides := make([]string, len(r.Sides))
	for i, side := range r.Sides {
		sides[i] = side.String()
	}
	return strings.Join(sides, " ")
}

// Relation looks a relation up.
func (m Model) Relation(id int) (Relation, error) {
	return find(m.s, Relation{ID: id}, "relation", strconv.Itoa(id))
}

// Relations lists the relations by id.
func (m Model) Relations() []Relation {
	return slices.SortedFunc(scan[Relation](m.s, string(Relations), ""), func(a, b Relation) int { return cmp.Compare(a.ID, b.ID) })
}

// RelationsOf lists an application's relations.
func (m Model) RelationsOf(app string) []Relation { return list[Relation](m.s, relationsOf(app)) }

// AddRelation relates two endpoints, each "app" or "app:endpoint".
func (tx ModelTx) AddRelation(a, b string) (Relation, error) {
	candidates, err := tx.candidates(a, b)
	if err != nil {
		return Relation{}, err
	}
	// Every application has juju-info, so it is chosen only as a last resort.
	if declared := slices.DeleteFunc(slices.Clone(candidates), usesInfo); len(declared) > 0 {
		candidates = declared
	}
	if len(candidates) == 0 {
		return Relation{}, fault.New(errors.NotValid,
			"cannot relate %s and %s: neither requires an interface that the other provides; check the endpoints in their metadata.yaml", a, b)
	}
	r, err := only(candidates, a, b)
	if err != nil {
		return r, err
	}
	if other, ok := tx.existing(r); ok {
		return r, cmp.Or(other.mustLive("relation", strconv.Quote(r.String())),
			fault.New(errors.AlreadyExists, "cannot add %q: relation already exists", r))
	}
	for _, side := range r.Sides {
		if err := tx.checkSide(side); err != nil {
			return r, err
		}
	}
	if err := tx.checkContainer(r); err != nil {
		return r, err
	}
	return tx.addRelation(r.Sides...), nil
}

func (tx ModelTx) addRelation(sides ...hook.Side) Relation {
	r := Relation{ID: tx.t.next("relation", 0), Lifecycle: Lifecycle{Life: Alive}, Sides: sides, Status: Joining, Since: tx.t.now}
	tx.t.put(r)
	return r
}

func (m Model) checkSide(side hook.Side) error {
	app, _ := m.Application(side.Application)
	if err := app.mustLive("application", app.Name); err != nil {
		return err
	}
	inUse := slices.DeleteFunc(m.RelationsOf(app.Name), func(r Relation) bool { return !slices.Contains(r.Sides, side) })
	if limit := side.Endpoint.Limit; limit > 0 && len(inUse) >= limit {
		return fault.New(errors.QuotaLimitExceeded, "%s has reached its charm's limit of %d; remove one of its relations first", side, limit)
	}
	return nil
}

// FindRelation returns the one relation between two endpoints.
func (m Model) FindRelation(a, b string) (Relation, error) {
	candidates, err := m.candidates(a, b)
	if err != nil {
		return Relation{}, err
	}
	var found []Relation
	for _, candidate := range candidates {
		if r, ok := m.existing(candidate); ok {
			found = append(found, r)
		}
	}
	if len(found) == 0 {
		return Relation{}, fault.New(errors.NotFound, "relation between %s and %s not found; `reeve status --relations` lists them", a, b)
	}
	return only(found, a, b)
}

func (m Model) existing(candidate Relation) (Relation, bool) {
	for _, r := range m.RelationsOf(candidate.Sides[0].Application) {
		if slices.Equal(r.Sides, candidate.Sides) {
			return r, true
		}
	}
	return Relation{}, false
}

// candidates returns every relation that a and b could mean.
func (m Model) candidates(a, b string) ([]Relation, error) {
	left, errA := m.sides(a)
	right, errB := m.sides(b)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	var found []Relation
	for _, l := range left {
		for _, r := range right {
			switch {
			case l.Application == r.Application:
				return nil, fault.New(errors.NotValid, "%s cannot be related to itself; its peer relations come and go with it", l.Application)
			case l.Endpoint.Interface != r.Endpoint.Interface:
			case l.Endpoint.Role == charm.Requirer && r.Endpoint.Role == charm.Provider:
				found = append(found, Relation{Sides: []hook.Side{l, r}})
			case l.Endpoint.Role == charm.Provider && r.Endpoint.Role == charm.Requirer:
				found = append(found, Relation{Sides: []hook.Side{r, l}})
			}
		}
	}
	return found, nil
}

// sides returns the endpoints that "app" or "app:endpoint" could mean.
func (m Model) sides(spec string) ([]hook.Side, error) {
	appName, name, named := strings.Cut(spec, ":")
	app, err := m.Application(appName)
	if err != nil {
		return nil, err
	}
	var sides []hook.Side
	var all []string
	for _, endpoint := range m.CharmOf(app).Meta.Endpoints {
		if all = append(all, endpoint.Name); !named || endpoint.Name == name {
			sides = append(sides, app.side(endpoint))
		}
	}
	if len(sides) == 0 {
		return nil, fault.New(errors.NotFound, "application %q has no endpoint %.100q; it has %s", appName, name, strings.Join(all, ", "))
	}
	return sides, nil
}

func usesInfo(r Relation) bool { return r.Sides[1].Endpoint.Name == charm.InfoEndpoint }

func only(relations []Relation, a, b string) (Relation, error) {
	if len(relations) > 1 {
		return Relation{}, fault.New(errors.NotValid, "ambiguous relation: \"%s %s\" could be any of %q; name the endpoints", a, b, relations)
	}
	return relations[0], nil
}

// DerivedStatus returns the status that a relation's units have earned it. It
// needs no leader: any one unit entering the relation is enough.
func (m Model) DerivedStatus(r Relation) RelationStatus {
	if m.s.has(inScope(r.ID)) {
		return Joined
	}
	return r.Status
}

// UpdateRelationStatus stores a relation's derived status.
func (tx ModelTx) UpdateRelationStatus(id int) {
	if r, err := tx.Relation(id); err == nil && r.Status != tx.DerivedStatus(r) {
		r.Status, r.Since = tx.DerivedStatus(r), tx.t.now
		tx.t.put(r)
	}
}
