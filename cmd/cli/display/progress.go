package display

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	redrawEvery = 100 * time.Millisecond
	// In a log, a change is worth a line this often, and no change less often.
	logEvery    = 5 * time.Second
	repeatEvery = time.Minute
)

// Progress shows what a long command is doing. On a terminal that is one line,
// redrawn in place; elsewhere it is a line now and then, and none at all for a
// command that ends quickly. It is safe for concurrent use.
type Progress struct {
	w, news io.Writer
	// columns gives the terminal's width. It is nil if there is no terminal.
	columns func() int
	stop    chan struct{}
	ticker  sync.WaitGroup

	mu       sync.Mutex
	began    time.Time // Of the step, if there is one.
	step     string
	activity string
	drawn    bool
	logged   string
	loggedAt time.Time
}

// NewProgress starts to show progress on w, until Close. If quiet, it shows
// only news.
func NewProgress(w io.Writer, quiet bool) *Progress {
	if quiet {
		return newProgress(io.Discard, w, nil)
	}
	if !IsTerminal(w) || os.Getenv("TERM") == "dumb" {
		return newProgress(w, w, nil)
	}
	return newProgress(w, w, func() int {
		columns, _ := sizeOf(w)
		return columns
	})
}

func newProgress(w, news io.Writer, columns func() int) *Progress {
	p := &Progress{w: w, news: news, columns: columns, stop: make(chan struct{}), began: time.Now()}
	every, show := logEvery, p.log
	if columns != nil {
		every, show = redrawEvery, p.draw
	}
	p.ticker.Go(func() {
		for {
			select {
			case <-p.stop:
				return
			case <-time.After(every):
			}
			p.mu.Lock()
			if p.activity != "" {
				show()
			}
			p.mu.Unlock()
		}
	})
	return p
}

// Set says what is happening now.
func (p *Progress) Set(activity string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity = Line(activity)
}

// Step shows the last step as done, with the time that it took, and begins the
// next. An empty step ends the last one.
func (p *Progress) Step(step string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if p.step != "" {
		fmt.Fprintf(p.w, "%s: done in %s\n", p.step, Elapsed(p.began))
	}
	p.step, p.activity, p.began = Line(step), Line(step), time.Now()
}

// Write shows whole lines of news, which stay on the screen.
func (p *Progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	_, err := io.WriteString(p.news, Text(string(lines)))
	return len(lines), err
}

// Close clears the line that is being redrawn.
func (p *Progress) Close() {
	close(p.stop)
	p.ticker.Wait()
	p.erase()
}

func (p *Progress) draw() {
	// A line that wrapped could not be redrawn.
	clock := " (" + Elapsed(p.began) + ")"
	fmt.Fprintf(p.w, "\r%s%s\x1b[K", Truncate(p.activity, p.columns()-len(clock)-1), clock)
	p.drawn = true
}

func (p *Progress) erase() {
	if p.drawn {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.drawn = false
	}
}

func (p *Progress) log() {
	if p.activity != p.logged || time.Since(p.loggedAt) >= repeatEvery {
		fmt.Fprintf(p.w, "%s (%s)\n", p.activity, Elapsed(p.began))
		p.logged, p.loggedAt = p.activity, time.Now()
	}
}

// Elapsed returns the time since began, no more exactly than people care about.
func Elapsed(began time.Time) string {
	d := time.Since(began)
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
