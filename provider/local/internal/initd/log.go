package initd

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/juju/errors"
)

// LogName is the file in an instance's folder that gets its daemon's output.
const LogName = "daemon.log"

// logLimit caps the log, and the one older file that is kept beside it.
const logLimit = 5 << 20

// logFile appends to the log in the working directory.
type logFile struct {
	limit int64
	file  *os.File
}

// Write never fails: a full disk must cost output, and not block the daemon.
func (l *logFile) Write(p []byte) (int, error) {
	l.open()
	if l.file == nil {
		return len(p), nil
	}
	if info, err := l.file.Stat(); err == nil && info.Size()+int64(len(p)) > l.limit {
		l.close()
		if err := os.Rename(LogName, LogName+".1"); err != nil {
			_ = os.Remove(LogName)
		}
		l.open()
	}
	_, _ = l.file.Write(p)
	return len(p), nil
}

func (l *logFile) open() {
	if l.file == nil {
		l.file, _ = os.OpenFile(LogName, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
}

func (l *logFile) close() {
	_ = l.file.Close()
	l.file = nil
}

// openOutput returns a pipe into the log, and a function that closes it and
// saves what is still in it. One pipe serves every run of the daemon, so that
// what an earlier run left behind can go on writing.
func openOutput() (w *os.File, flush func(), err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Annotate(err, "cannot make a pipe")
	}
	log := &logFile{limit: logLimit}
	log.open()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer log.close()
		_, _ = io.Copy(log, r)
	}()
	return w, func() {
		w.Close()
		// A process that could not be killed may hold the pipe open.
		_ = r.SetReadDeadline(time.Now().Add(time.Second))
		<-done
		r.Close()
	}, nil
}

// note adds a line of the init's own to the log.
func note(w io.Writer, format string, args ...any) {
	fmt.Fprintf(w, "%s %s: %s\n", time.Now().UTC().Format(time.DateTime), initName, fmt.Sprintf(format, args...))
}
