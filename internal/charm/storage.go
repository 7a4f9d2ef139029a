package charm

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// Store is storage that a charm can use.
type Store struct{ Min int }

func parseStorage(meta *Meta, data []byte) error {
	var m storageMetadata
	if err := yamlfile.Decode(data, &m); err != nil {
		return err
	}
	_, err := m.requiredStorage()
	return err
}

type storageMetadata struct {
	Storage map[string]struct {
		Multiple *struct{ Range string }
	}
}

func (m storageMetadata) requiredStorage() ([]string, error) {
	var required []string
	for _, name := range slices.Sorted(maps.Keys(m.Storage)) {
		if !isEndpointName(name) {
			return nil, errors.Errorf("storage %.64q %s", name, badEndpointName)
		}
		count := "1"
		if multiple := m.Storage[name].Multiple; multiple != nil {
			count = multiple.Range
		}
		least, ok := minimumCount(count)
		if !ok {
			return nil, errors.Errorf("storage %q has range %.64q, which is not valid; write a count such as 2, 1-4 or 0-", name, count)
		}
		if least > 0 {
			required = append(required, name)
		}
	}
	return required, nil
}

// minimumCount returns m for a range of the form m, m-n, m- or m+.
func minimumCount(text string) (uint64, bool) {
	low, high, bounded := strings.Cut(text, "-")
	if !bounded {
		low = strings.TrimSuffix(low, "+")
	}
	least, err := strconv.ParseUint(low, 10, 31)
	if err != nil || high == "" {
		return least, err == nil
	}
	most, err := strconv.ParseUint(high, 10, 31)
	return least, err == nil && least <= most
}
