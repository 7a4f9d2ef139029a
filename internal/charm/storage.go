package charm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

const maxLocationLength = 1024

// Store is storage that a charm can use.
type Store struct {
	Kind storage.Kind `json:"kind"`
	// Min and Max bound how many a unit has. A Max of 0 means any number.
	Min int `json:"min,omitempty"`
	Max int `json:"max,omitempty"`
	// MinSize is in MiB.
	MinSize uint64 `json:"min-size,omitempty"`
	// Location, if set, is where a filesystem belongs or, unless Max is 1, the
	// folder that holds them all.
	Location string `json:"location,omitempty"`
	ReadOnly bool   `json:"read-only,omitempty"`
	Shared   bool   `json:"shared,omitempty"`
}

type storeMetadata struct {
	Type, Location string
	Multiple       *struct{ Range string }
	MinimumSize    string `yaml:"minimum-size"`
	ReadOnly       bool   `yaml:"read-only"`
	Shared         bool
}

func parseStorage(meta *Meta, data []byte) error {
	var m struct{ Storage map[string]storeMetadata }
	if err := yamlfile.Decode(data, &m); err != nil || len(m.Storage) == 0 {
		return err
	}
	meta.Storage = map[string]Store{}
	for _, name := range slices.Sorted(maps.Keys(m.Storage)) {
		if !isEndpointName(name) {
			return errors.Errorf("storage %.64q %s", name, badEndpointName)
		}
		store, err := m.Storage[name].store()
		if err != nil {
			return errors.Errorf("storage %q %v", name, err)
		}
		meta.Storage[name] = store
	}
	return nil
}

// store's error completes a sentence about the store.
func (m storeMetadata) store() (Store, error) {
	s := Store{Kind: storage.Kind(m.Type), Min: 1, Max: 1, ReadOnly: m.ReadOnly, Shared: m.Shared}
	if m.Multiple != nil {
		var ok bool
		if s.Min, s.Max, ok = parseRange(m.Multiple.Range); !ok {
			return s, errors.Errorf("has range %.64q, which is not valid; write a count such as 2, 1-4 or 0-", m.Multiple.Range)
		}
	}
	var err error
	s.MinSize, err = storage.ParseSize(cmp.Or(m.MinimumSize, "0"))
	switch {
	case err != nil:
		return s, errors.Annotate(err, "has a bad minimum-size")
	case s.Kind != storage.Filesystem && s.Kind != storage.Block:
		return s, errors.Errorf("has type %.64q; write filesystem or block", m.Type)
	case m.Location == "":
		return s, nil
	case s.Kind == storage.Block:
		return s, errors.New("is a block device, which cannot have a location; leave that out")
	}
	s.Location = path.Clean(m.Location)
	if !path.IsAbs(s.Location) || s.Location == "/" || len(s.Location) > maxLocationLength || strings.ContainsFunc(s.Location, unicode.IsControl) {
		return s, errors.Errorf("has location %.64q, which is not valid; write a full path such as /srv/data", m.Location)
	}
	return s, nil
}

// parseRange reads m, m-n, m- or m+. most is 0 for the last two.
func parseRange(text string) (least, most int, ok bool) {
	low, high, isRange := strings.Cut(text, "-")
	if !isRange {
		if low, isRange = strings.CutSuffix(low, "+"); !isRange {
			high = low
		}
	}
	m, err := strconv.ParseUint(low, 10, 31)
	if err != nil || high == "" {
		return int(m), 0, err == nil
	}
	n, err := strconv.ParseUint(high, 10, 31)
	return int(m), int(n), err == nil && m <= n && n > 0
}
