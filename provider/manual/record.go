package manual

import (
	"encoding/json"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// The record is a file of JSON lines in the controller's folder: a heading, and
// then each change of marks. It is only ever added to, so the controller and a
// client need no lock between them.
const (
	recordName = "instance.jsonl"
	format     = 1
)

type heading struct {
	Format  int           `json:"format"`
	ID      string        `json:"id"`
	Address string        `json:"address"`
	Tags    provider.Tags `json:"tags"`
}

// line begins with its break, which parts it from one that a crash cut short.
func line(value any) string {
	data, _ := json.Marshal(value) // Only strings, numbers and booleans.
	return "\n" + string(data)
}

// parseRecord returns nil if there is no record.
func parseRecord(text string) (*provider.Instance, error) {
	if text == "" {
		return nil, nil
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	var h heading
	if json.Unmarshal([]byte(first), &h) != nil || h.Format != format {
		return nil, errors.Errorf("the controller's %s is damaged, or a newer release of Reeve wrote it; restore it, or use that release", recordName)
	}
	for change := range strings.Lines(rest) {
		if marks := new(harvest.Marks); json.Unmarshal([]byte(change), marks) == nil {
			h.Tags = provider.Marked(h.Tags, *marks)
		}
	}
	return &provider.Instance{ID: h.ID, Address: h.Address, Tags: h.Tags}, nil
}
