package apiserver

import (
	"io"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/disk"
	"github.com/reeve-project/reeve/internal/fault"
)

// fileCopies is how often a file is on the disk while it is stored: as it came, in
// mongod's journal, in its list of changes, and in its blob.
const fileCopies = 4

// checkRoom refuses a file that could leave the database with no room.
func (s *server) checkRoom(size int64) error {
	if err := disk.Need(s.SpoolDir, disk.Reserve+fileCopies*max(size, 0)); err != nil {
		return fault.New(errors.QuotaLimitExceeded, "the controller has no room for the file: on its machine %s, %v", s.Cluster.Now().Self, err)
	}
	return nil
}

// meteredBody ends an upload that turns out to have no room: its length may not have
// been given, and others may be arriving too.
type meteredBody struct {
	io.ReadCloser
	server         *server
	read, measured int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.read-b.measured >= disk.Least/4 {
		if err := b.server.checkRoom(b.read - b.read/fileCopies); err != nil { // One copy is there already.
			return 0, err
		}
		b.measured = b.read
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	return n, err
}

// blameDisk gives an outage its cause, if the disk is full.
func (s *server) blameDisk(err error) error {
	if !errors.Is(err, fault.TryAgain) {
		return err
	} else if full := disk.Need(s.SpoolDir, disk.Least); full != nil {
		return fault.New(fault.TryAgain, "the controller cannot store anything: on its machine %s, %v", s.Cluster.Now().Self, full)
	}
	return err
}
