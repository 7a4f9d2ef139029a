package charmhub

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// checksum returns a hash to take of the file, and the hex that it must give.
func (d Download) checksum() (hash.Hash, string, error) {
	h, want := sha256.New(), d.SHA256
	if want == "" {
		h, want = sha512.New384(), d.SHA384
	}
	if sum, err := hex.DecodeString(want); err != nil || len(sum) != h.Size() {
		return nil, "", errors.New("the store gives no checksum for it")
	}
	return h, strings.ToLower(want), nil
}

// copy passes r on to w, and fails unless it was d's file.
func (d Download) copy(w io.Writer, r io.Reader) error {
	h, want, err := d.checksum()
	if err != nil {
		return err
	}
	n, err := io.Copy(io.MultiWriter(w, h), io.LimitReader(r, d.Size+1))
	if err == nil && (n != d.Size || hex.EncodeToString(h.Sum(nil)) != want) {
		return errors.New("it does not match the size and checksum that the store gave; try again")
	}
	return err
}

// Fetch writes a file of at most limit bytes to w. After an error, w holds rubbish.
func (c *Client) Fetch(ctx context.Context, d Download, limit int64, w io.Writer) error {
	if err := d.checkSize(limit); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(errors.Errorf("the store sent nothing for %v", patience)) })
	defer silence.Stop()
	response, err := c.send(ctx, http.MethodGet, d.URL, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("the store answered %d %s; try again", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return d.copy(io.MultiWriter(w, postpone{silence}), response.Body)
}

func (d Download) checkSize(limit int64) error {
	if d.Size < 0 || d.Size > limit {
		return fault.New(errors.QuotaLimitExceeded, "it is larger than the limit of %d MiB", limit>>20)
	}
	return nil
}

// postpone restarts a timer with each write.
type postpone struct{ *time.Timer }

func (p postpone) Write(data []byte) (int, error) {
	p.Reset(patience)
	return len(data), nil
}
