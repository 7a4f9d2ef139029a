package uniter

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/task"
)

// allocated returns the bytes that the whole process allocates while f runs.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

const gigabyte = 1 << 30

func TestHookThatPrintsAGigabyteFloodsNeitherMemoryNorTheLog(t *testing.T) {
	var lines, size int
	var note, last string
	cost := allocated(func() {
		got, err := runScript(t.Context(), t, fmt.Sprintf("{ yes | head -c %d; echo last words; } >&2", gigabyte), func(e loggo.Entry) {
			if lines, size, last = lines+1, size+len(e.Message), e.Message; strings.HasPrefix(last, "[") {
				note = last
			}
		})
		if got != hook.Done {
			t.Errorf("got %s, %v", got, err)
		}
	})
	if size+lines*lineCost > maxLogged+2*maxLine || last != "last words" || cost > 64<<20 {
		t.Errorf("logged %d lines of %d bytes, ending with %q, and allocated %d MiB", lines, size, last, cost>>20)
	}
	// Each line but the note and the last words stands for two bytes.
	if want := fmt.Sprintf("[%d bytes of output were left out of the log]", gigabyte-2*(lines-2)); note != want {
		t.Errorf("got the note %q, want %q", note, want)
	}
}

func TestTaskThatPrintsAGigabyteKeepsItsStartAndEnd(t *testing.T) {
	stdout, stderr := newCapture(), newCapture()
	script := fmt.Sprintf("echo first; head -c %d /dev/zero; echo last", gigabyte)
	cost := allocated(func() {
		if _, err := (process{[]string{"/bin/sh", "-c", script}, "/", nil, stdout, stderr}).run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	note := fmt.Sprintf("\n[%d bytes of output were left out]\n", gigabyte+len("first\nlast\n")-task.MaxOutput)
	kept := stdout.kept()
	if got := string(bytes.ReplaceAll(kept, []byte{0}, nil)); got != "first\n"+note+"last\n" || len(kept) != task.MaxOutput+len(note) || cost > 64<<20 {
		t.Errorf("kept %d bytes with %.200q, and allocated %d MiB", len(kept), got, cost>>20)
	}
}

func TestOutputIsCutOnlyPastItsLimitAndBetweenCharacters(t *testing.T) {
	for shift := range utf8.UTFMax {
		for _, size := range []int{task.MaxOutput - utf8.UTFMax*2, 2 * task.MaxOutput} {
			pad := strings.Repeat("x", shift)
			text, c := pad+strings.Repeat("🙂", size/utf8.UTFMax)+pad, newCapture()
			_, _ = c.Write([]byte(text))
			if kept := c.kept(); !utf8.Valid(kept) || (string(kept) == text) != (len(text) <= task.MaxOutput) {
				t.Errorf("of %d bytes, %d were kept; they are text: %v", len(text), len(kept), utf8.Valid(kept))
			}
		}
	}
}

func TestLinesAreTheSameHoweverTheyAreWritten(t *testing.T) {
	full := strings.Repeat("x", maxLine)
	text, want := "a\r\n\n"+full+"\n"+full+"y\nend", []string{"a", "", full, full, "y", "end"}
	for _, size := range []int{1, 7, maxLine, len(text)} {
		var got []string
		logs := loggo.NewContext(loggo.INFO)
		_ = logs.AddWriter("test", logFunc(func(e loggo.Entry) { got = append(got, e.Message) }))
		l := newLineLog(logs.GetLogger(""), loggo.INFO)
		for rest := []byte(text); len(rest) > 0; rest = rest[min(size, len(rest)):] {
			_, _ = l.Write(rest[:min(size, len(rest))])
		}
		if l.flush(); strings.Join(got, "|") != strings.Join(want, "|") {
			t.Errorf("in pieces of %d: got %.10q", size, got)
		}
	}
}
