package status

import (
	"time"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/params"
)

// History is one entity's past statuses, oldest first, and how to show them.
type History struct {
	Statuses []params.DetailedStatus
	UTC      bool
}

// Document returns the value to encode as JSON or YAML.
func (h History) Document() any {
	type entry struct {
		Status  string    `json:"status" yaml:"status"`
		Message string    `json:"message,omitempty" yaml:"message,omitempty"`
		Since   time.Time `json:"since" yaml:"since"`
		Type    string    `json:"type" yaml:"type"`
	}
	doc := make([]entry, len(h.Statuses))
	for i, s := range h.Statuses {
		doc[i] = entry{s.Status, s.Info, s.Since.UTC(), s.Kind}
	}
	return doc
}

// Table returns the history as people read it.
func (h History) Table(color bool) string {
	t := display.NewTable("Time", "Type", "Status", "Message")
	for _, s := range h.Statuses {
		t.Row(formatTime(s.Since, h.UTC), s.Kind, colored(s.Status), s.Info)
	}
	return t.Render(color)
}
