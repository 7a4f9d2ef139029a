package mongod

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"
	"unicode"
)

// runMarker is in the log line that we write before each run of mongod.
const runMarker = `"ctx":"reeve","msg":"Starting mongod"`

// MongoDB keeps the ids of its log lines the same across releases.
const (
	idListening    = 23016   // Waiting for connections
	idSignalled    = 23377   // Received signal
	idFatalMessage = 6384300 // Writing fatal message
)

const (
	// recently is how long before its end an error may have caused it.
	recently = 30 * time.Second
	// maxQuote is the most bytes that an error quotes from one line.
	maxQuote = 300
)

// entry is one line of mongod's log.
type entry struct {
	Time struct {
		Date time.Time `json:"$date"`
	} `json:"t"`
	Severity string         `json:"s"`
	ID       int            `json:"id"`
	Message  string         `json:"msg"`
	Attr     map[string]any `json:"attr"`
}

func parseEntry(line []byte) (entry, bool) {
	var e entry
	err := json.Unmarshal(line, &e)
	return e, err == nil && e.Severity != ""
}

// String gives the message and its cause, wherever the entry keeps that.
func (e entry) String() string {
	var detail string
	for _, path := range [][]string{{"message", "msg"}, {"error", "errmsg"}, {"message"}, {"error"}, {"reason"}, {"str"}} {
		if detail = lookUp(e.Attr, path...); detail != "" {
			break
		}
	}
	if cause := lookUp(e.Attr, "message", "error_str"); cause != "" {
		detail += ": " + cause
	}
	if detail == "" && len(e.Attr) > 0 {
		all, _ := json.Marshal(e.Attr) // It came from JSON.
		detail = string(all)
	}
	switch {
	case detail == "":
		return oneLine(e.Message)
	case e.ID == idFatalMessage, e.Message == "{str}":
		return oneLine(detail)
	}
	return oneLine(e.Message + ": " + detail)
}

// lookUp returns the string at a path through nested objects, if there is one.
func lookUp(value any, path ...string) string {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	s, _ := value.(string)
	return s
}

// lastWords says why mongod ended, given its log and the time of its end: its
// last fatal line that tells anything, and the error that led there.
func lastWords(log []byte, ended time.Time) string {
	if i := bytes.LastIndex(log, []byte(runMarker)); i >= 0 {
		_, log, _ = bytes.Cut(log[i:], []byte("\n"))
	}
	var fatal, firstError, signal, plain string
	for line := range bytes.Lines(log) {
		e, ok := parseEntry(line)
		switch {
		case !ok:
			// The loader and the option parser write plain text. What begins
			// like an entry is one that was cut short.
			if line[0] != '{' && len(plain) < maxQuote {
				plain += string(line)
			}
			continue
		case e.Severity == "F":
			if words := e.String(); fatal == "" || !onlyAborting(words) {
				fatal = words
			}
		case e.Severity == "E" && firstError == "" && ended.Sub(e.Time.Date) < recently:
			firstError = e.String()
		case e.ID == idSignalled:
			signal = e.String()
		}
		plain = "" // It lived on, so that was not the end.
	}
	if fatal != "" && firstError != "" {
		return fatal + " (after " + firstError + ")"
	}
	return cmp.Or(fatal, firstError, oneLine(plain), signal)
}

// onlyAborting recognises the lines that follow any fatal one, whatever its cause.
func onlyAborting(words string) bool {
	return words == "" || strings.HasPrefix(words, "Fatal assertion") ||
		strings.HasPrefix(words, "***aborting") ||
		strings.HasPrefix(words, "Got signal: 6 ")
}

// oneLine makes another program's output fit to be quoted in an error.
func oneLine(s string) string {
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(s) > maxQuote {
		s = s[:maxQuote] + "…"
	}
	return strings.ToValidUTF8(s, "")
}
