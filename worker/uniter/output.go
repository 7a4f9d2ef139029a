package uniter

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/task"
)

// A process may print any amount. Past a limit, only the last of it is kept,
// which is where it says what went wrong. That costs no more than a copy.

const (
	// maxLine is where a line of a hook's output is broken.
	maxLine = 16 << 10
	// maxLogged is what one of a hook's streams may add to the log before its
	// last lines, with each line counted as lineCost more. It is a small part of
	// the agent's queue, which the machine's other units need too.
	maxLogged = 1 << 20
	lineCost  = 64
	// maxLastLines and maxLine bound those last lines.
	maxLastLines = 100
)

// tail keeps the last bytes that are written to it.
type tail struct {
	limit   int
	buffer  []byte
	written int64
}

func (t *tail) add(p []byte) {
	t.written += int64(len(p))
	if t.buffer = append(t.buffer, p...); len(t.buffer) > 4*t.limit {
		t.buffer = append(t.buffer[:0], t.last()...)
	}
}

func (t *tail) last() []byte { return t.buffer[max(0, len(t.buffer)-t.limit):] }

// lineLog logs one of a hook's streams.
type lineLog struct {
	logger loggo.Logger
	level  loggo.Level
	// line has yet to end.
	line  []byte
	spent int
	rest  tail
}

func newLineLog(logger loggo.Logger, level loggo.Level) *lineLog {
	return &lineLog{logger: logger, level: level, rest: tail{limit: maxLine}}
}

func (l *lineLog) Write(p []byte) (int, error) {
	size := len(p)
	if !l.logger.IsLevelEnabled(l.level) {
		return size, nil
	}
	for len(p) > 0 && l.spent < maxLogged {
		room := maxLine - len(l.line)
		part, _, ended := bytes.Cut(p[:min(len(p), room+1)], []byte("\n"))
		part = part[:min(len(part), room)]
		if l.line, p = append(l.line, part...), p[len(part):]; ended {
			p = p[1:]
		}
		if ended || len(p) > 0 {
			l.log(l.line)
			l.line = l.line[:0]
		}
	}
	l.rest.add(p)
	return size, nil
}

func (l *lineLog) log(line []byte) {
	l.spent += len(line) + lineCost
	l.logger.Logf(l.level, "%s", bytes.TrimSuffix(line, []byte("\r")))
}

// flush logs what has been held back, once the stream has ended.
func (l *lineLog) flush() {
	if len(l.line) > 0 {
		l.log(l.line)
	}
	lines := slices.Collect(bytes.Lines(l.rest.last()))
	lines = lines[max(0, len(lines)-maxLastLines):]
	if lost := l.rest.written - int64(len(slices.Concat(lines...))); lost > 0 {
		l.logger.Logf(l.level, "[%d bytes of output were left out of the log]", lost)
	}
	for _, line := range lines {
		l.log(bytes.TrimSuffix(line, []byte("\n")))
	}
}

// capture keeps the start and the end of one of a task's streams.
type capture struct {
	head []byte
	rest tail
}

func newCapture() *capture { return &capture{rest: tail{limit: task.MaxOutput / 2}} }

func (c *capture) Write(p []byte) (int, error) {
	n := min(len(p), c.rest.limit-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.rest.add(p[n:])
	return len(p), nil
}

// kept returns the stream, with a note in place of what was left out.
func (c *capture) kept() []byte {
	head, last := c.head, c.rest.last()
	if c.rest.written == int64(len(last)) {
		return slices.Concat(head, last)
	}
	// Text must not be cut inside a character, or it would be taken for binary data.
	for range utf8.UTFMax - 1 {
		if r, size := utf8.DecodeLastRune(head); r == utf8.RuneError && size == 1 {
			head = head[:len(head)-1]
		}
		if !utf8.RuneStart(last[0]) {
			last = last[1:]
		}
	}
	lost := int64(len(c.head)-len(head)-len(last)) + c.rest.written
	return slices.Concat(head, fmt.Appendf(nil, "\n[%d bytes of output were left out]\n", lost), last)
}
