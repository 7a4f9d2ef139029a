package display

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
)

// Screen keeps one text on a whole terminal, cut to fit. The last stays there afterwards.
type Screen struct {
	w       io.Writer
	resized chan os.Signal
	redraws sync.WaitGroup

	mu            sync.Mutex
	text, warning string
}

// NewScreen takes a terminal over, until Close.
func NewScreen(w io.Writer) *Screen {
	s := &Screen{w: w, resized: make(chan os.Signal, 1)}
	// What was on the screen goes up into the scrollback.
	_, rows := sizeOf(w)
	fmt.Fprint(w, strings.Repeat("\n", rows-1))
	signal.Notify(s.resized, syscall.SIGWINCH)
	s.redraws.Go(func() {
		for range s.resized {
			s.change(func() {})
		}
	})
	return s
}

// Draw replaces the text, which must be safe already, and ends any warning.
func (s *Screen) Draw(text string) { s.change(func() { s.text, s.warning = text, "" }) }

// Warn puts a line above the text.
func (s *Screen) Warn(line string) { s.change(func() { s.warning = Line(line) + "\n" }) }

// Close stops following the terminal's size.
func (s *Screen) Close() {
	signal.Stop(s.resized)
	close(s.resized)
	s.redraws.Wait()
}

func (s *Screen) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	width, rows := sizeOf(s.w)
	fmt.Fprint(s.w, frame(s.warning+s.text, width, rows))
}

// frame writes over the last one line by line, which does not flicker.
func frame(text string, width, rows int) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if room := max(rows-2, 1); len(lines) > room+1 {
		lines = append(lines[:room], fmt.Sprintf("… and %d more lines; name what you want to watch", len(lines)-room))
	}
	for i, line := range lines {
		lines[i] = cut(line, width-1)
	}
	return "\x1b[H" + strings.Join(lines, "\x1b[K\n") + "\x1b[K\n\x1b[J"
}

// cut is Truncate for a line that has colours.
func cut(line string, limit int) string {
	used, inCode := 0, false
	for i, r := range line {
		if inCode || r == '\x1b' {
			inCode = r != 'm'
		} else if used += runeColumns(r); used >= limit {
			return line[:i] + "…\x1b[0m"
		}
	}
	return line
}
