package mongod

import (
	"bytes"
	"encoding/json"
	"strings"
)

// runMarker is in the log line that we write before each run of mongod.
const runMarker = `"ctx":"reeve","msg":"Starting mongod"`

// MongoDB keeps the ids of its log lines the same across releases.
const (
	idListening = 23016 // Waiting for connections
)

// entry is one line of mongod's log.
type entry struct {
	Severity string          `json:"s"`
	ID       int             `json:"id"`
	Message  string          `json:"msg"`
	Attr     json.RawMessage `json:"attr"`
}

func parseEntry(line []byte) (entry, bool) {
	var e entry
	err := json.Unmarshal(line, &e)
	return e, err == nil && e.Severity != ""
}

// lastWords picks from the log the line that best says why mongod ended.
func lastWords(log []byte) string {
	if i := bytes.LastIndex(log, []byte(runMarker)); i >= 0 {
		_, log, _ = bytes.Cut(log[i:], []byte("\n"))
	}
	var words string
	for line := range bytes.Lines(log) {
		if e, ok := parseEntry(line); !ok {
			words = string(line)
		} else if e.Severity == "F" || e.Severity == "E" {
			words = e.Message + " " + string(e.Attr)
		}
	}
	return strings.Join(strings.Fields(words), " ")
}
