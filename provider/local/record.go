package local

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
)

const (
	recordName    = "instance.json"
	recordVersion = 1
)

// errNewerFormat marks an instance that this release must leave alone.
const errNewerFormat = errors.ConstError("was written by a newer release of reeve; use that release")

// record is the content of instance.json.
type record struct {
	Version int           `json:"version"`
	Tags    provider.Tags `json:"tags"`
}

func writeRecord(dir string, tags provider.Tags) error {
	data, err := json.MarshalIndent(record{Version: recordVersion, Tags: tags}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recordName), append(data, '\n'), 0o600)
}

func readRecord(dir string) (record, error) {
	path := filepath.Join(dir, recordName)
	data, err := os.ReadFile(path)
	if err != nil {
		return record{}, err
	}
	var rec record
	err = json.Unmarshal(data, &rec)
	switch {
	case rec.Version > recordVersion: // Whether or not the rest made sense.
		return record{}, fmt.Errorf("%s %w", path, errNewerFormat)
	case err != nil || rec.Version < 1:
		return record{}, fmt.Errorf("%s is damaged; restore it, or delete its folder to end the instance", path)
	}
	return rec, nil
}
