package mongod

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestLastWords(t *testing.T) {
	ended := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	line := func(severity, rest string) string {
		return fmt.Sprintf(`{"t":{"$date":"2026-01-01T11:59:59.000+00:00"},"s":%q,%s}`+"\n", severity, rest)
	}
	var (
		info      = line("I", `"msg":"Shutting down"`)
		diskFull  = line("E", `"msg":"Engine error","attr":{"error":28,"message":{"msg":"pwrite","error_str":"No space left on device"}}`)
		assertion = line("F", `"msg":"Fatal assertion","attr":{"msgid":7}`)
		aborting  = line("F", `"msg":"\n\n***aborting after fassert() failure\n\n"`) +
			line("F", `"id":6384300,"msg":"Writing fatal message","attr":{"message":"Got signal: 6 (Aborted).\n"}`)
	)
	for _, tc := range []struct{ name, log, want string }{
		{"an empty log says nothing", "", ""},
		{"nor does ordinary chatter", info, ""},
		{"the last fatal line wins", line("F", `"msg":"one"`) + line("F", `"msg":"two","attr":{"error":"why"}`) + info, "two: why"},
		{"but not the abort that follows it", line("F", `"msg":"Too old"`) + assertion + aborting, "Too old"},
		{"nor a blank line before that", line("F", `"msg":"{str}","attr":{"str":"Failed to mlock"}`) + assertion +
			line("F", `"id":6384300,"msg":"Writing fatal message","attr":{"message":"\n"}`) + aborting, "Failed to mlock"},
		{"a bare assertion comes with the error behind it", diskFull + line("E", `"msg":"panic"`) + assertion + aborting,
			`Fatal assertion: {"msgid":7} (after Engine error: pwrite: No space left on device)`},
		{"an error may be all there is", line("E", `"msg":"No listener","attr":{"error":{"errmsg":"in use"}}`) + info, "No listener: in use"},
		{"an error long survived is not blamed", strings.Replace(diskFull, "11:59", "10:59", 1), ""},
		{"nor is an earlier run", assertion + line("I", runMarker) + info, ""},
		{"plain text is quoted", "bad option\ntry --help\n", "bad option try --help"},
		{"unless mongod carried on", "a warning\n" + info, ""},
		{"a line cut short is ignored", info + info[:20], ""},
		{"control characters go", "a\x1b[0m\tb\n", "a [0m b"},
		{"a long line is shortened", "x" + strings.Repeat("é", maxQuote), "x" + strings.Repeat("é", maxQuote/2-1) + "…"},
	} {
		if got := lastWords([]byte(tc.log), ended); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
