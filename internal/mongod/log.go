package mongod

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/juju/errors"
)

const (
	// maxLogSize is the size past which the log is trimmed.
	maxLogSize = 8 << 20
	// tailSize is how much of the log's end is searched for last words, which
	// a backtrace or the steps of a shutdown may follow.
	tailSize = 1 << 20
)

// TrimLog keeps the log bounded, if it is called now and then: once the log is
// too long, its end replaces mongod.log.1 and it starts again empty.
func (p *Process) TrimLog() error {
	return errors.Annotate(trimLog(p.logPath), "cannot trim mongod's log")
}

// trimLog truncates in place, as mongod's output is appended to an open file.
func trimLog(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil || info.Size() <= maxLogSize {
		return err
	}
	// Truncate even if the copy fails: the disk may be full.
	copyErr := os.WriteFile(path+".1", readTail(path, maxLogSize), 0o600)
	if err := os.Truncate(path, 0); err != nil {
		return err
	}
	return copyErr
}

// readTail returns the lines that lie wholly within a file's last n bytes, or
// as many of them as can be read.
func readTail(path string, n int64) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil
	}
	tail := make([]byte, min(size, n))
	read, _ := f.ReadAt(tail, size-int64(len(tail)))
	tail = tail[:read]
	if size > n {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
	}
	return tail
}

// startLog is the log of a mongod that is starting.
type startLog struct {
	w, r    *os.File
	lines   *bufio.Reader
	partial []byte
}

// beginLog opens the log for a new run, and marks where that run begins so
// that it is never blamed for the last words of an earlier one.
func beginLog(path string) (*startLog, error) {
	if err := trimLog(path); err != nil {
		return nil, err
	}
	w, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l := &startLog{w: w}
	_, err = fmt.Fprintf(w, `{"t":{"$date":%q},"s":"I",%s}`+"\n", time.Now().Format(time.RFC3339Nano), runMarker)
	if err == nil {
		l.r, err = os.Open(path)
	}
	if err == nil {
		_, err = l.r.Seek(0, io.SeekEnd)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.lines = bufio.NewReader(l.r)
	return l, nil
}

// saysListening reads on, and reports whether mongod now accepts connections.
func (l *startLog) saysListening() bool {
	for {
		more, err := l.lines.ReadBytes('\n')
		l.partial = append(l.partial, more...)
		if err != nil {
			return false
		}
		e, _ := parseEntry(l.partial)
		l.partial = l.partial[:0]
		if e.ID == idListening {
			return true
		}
	}
}

func (l *startLog) Close() {
	_ = l.w.Close()
	_ = l.r.Close()
}
