package local

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
)

const (
	recordName    = "instance.json"
	recordVersion = 1
	// ownerName holds the controller's UUID once more, and is never rewritten.
	ownerName = "owner"
)

// errNewerFormat marks an instance that this release must leave alone.
const errNewerFormat = errors.ConstError("was written by a newer release of reeve; use that release")

// record is the content of instance.json.
type record struct {
	Version int            `json:"version"`
	Tags    *provider.Tags `json:"tags"`
}

func encodeRecord(tags provider.Tags) []byte {
	data, _ := json.MarshalIndent(record{Version: recordVersion, Tags: &tags}, "", "  ") // Only strings and booleans.
	return append(data, '\n')
}

// writeTags is for a folder that nobody else can see yet.
func writeTags(dir string, tags provider.Tags) error {
	if err := os.WriteFile(filepath.Join(dir, ownerName), []byte(tags.Controller+"\n"), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recordName), encodeRecord(tags), 0o600)
}

func readTags(dir string) (provider.Tags, error) {
	const remedy = "restore it, or delete its folder to end the instance"
	path := filepath.Join(dir, recordName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return provider.Tags{}, fmt.Errorf("%s is missing; %s", path, remedy)
	} else if err != nil {
		return provider.Tags{}, err
	}
	var rec record
	err = json.Unmarshal(data, &rec)
	switch {
	case rec.Version > recordVersion: // Whether or not the rest made sense.
		return provider.Tags{}, fmt.Errorf("%s %w", path, errNewerFormat)
	case err != nil || rec.Version < 1 || rec.Tags == nil:
		return provider.Tags{}, fmt.Errorf("%s is damaged; %s", path, remedy)
	}
	return *rec.Tags, nil
}

// mayBelongTo reports whether a folder whose tags cannot be read could be an
// instance of the controller. One with no owner was not made for any.
func mayBelongTo(dir, controllerUUID string) bool {
	owner, err := os.ReadFile(filepath.Join(dir, ownerName))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	}
	return strings.TrimSpace(string(owner)) == controllerUUID
}
