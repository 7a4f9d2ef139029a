package lxd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/juju/errors"
)

const (
	requestTimeout = 2 * time.Minute
	// longPoll is how many seconds one wait for an operation may last.
	longPoll = "30"
	// maxReply has room for a list of some thousands of instances.
	maxReply = 256 << 20
)

// Client calls one LXD or Incus, in its default project. It makes single
// requests: only its callers know whether one may be repeated.
type Client struct {
	http *http.Client
	root string
	// where is the socket or the URL, for people.
	where string
}

func newClient(root, where string, transport http.RoundTripper) *Client {
	return &Client{root: root, where: where, http: &http.Client{
		Transport:     transport,
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// envelope is any reply.
type envelope struct {
	Type      string
	Operation string
	Error     string
	Metadata  json.RawMessage
	etag      string
}

// Do calls a path such as /1.0/networks, and waits for any operation that this
// begins. body and reply may be nil. A 404 is errors.NotFound.
func (c *Client) Do(ctx context.Context, method, path string, body, reply any) error {
	_, err := c.doIf(ctx, "", method, path, body, reply)
	return err
}

func (c *Client) get(ctx context.Context, path string, reply any) error {
	return c.Do(ctx, http.MethodGet, path, nil, reply)
}

// doIf is Do on condition of an ETag, if there is one. It returns the reply's.
func (c *Client) doIf(ctx context.Context, etag, method, path string, body, reply any) (string, error) {
	e, err := c.send(ctx, etag, method, path, body)
	switch {
	case err != nil:
		return "", err
	case e.Type == "async":
		return "", c.await(ctx, e.Operation)
	case reply != nil && json.Unmarshal(e.Metadata, reply) != nil:
		return "", c.garbled()
	}
	return e.etag, nil
}

// await follows an operation to its end.
func (c *Client) await(ctx context.Context, operation string) error {
	u, err := url.Parse(operation)
	if err != nil {
		return c.garbled()
	}
	wait := "/1.0/operations/" + url.PathEscape(path.Base(u.Path)) + "/wait?timeout=" + longPoll
	for {
		// The reply is a success even if the operation is not.
		var op struct {
			Code int `json:"status_code"`
			Err  string
		}
		switch err := c.get(ctx, wait, &op); {
		case err != nil: // Whatever the class of this failure, the operation may go on.
			return &failure{again: true, cause: ctx.Err(), text: "lost track of LXD's operation: " + err.Error()}
		case op.Code == http.StatusOK:
			return nil
		case op.Code >= http.StatusBadRequest:
			return refusal(0, cmp.Or(op.Err, "the operation was cancelled"))
		}
	}
}

func (c *Client) send(ctx context.Context, etag, method, path string, body any) (e envelope, err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return e, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, bytes.NewReader(content))
	if err != nil {
		return e, err
	}
	request.Header.Set("Content-Type", "application/json")
	if etag != "" {
		request.Header.Set("If-Match", etag)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return e, c.unanswered(ctx, err)
	}
	defer response.Body.Close()
	if content, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return e, c.unanswered(ctx, err)
	}
	// A 404 from anything but LXD must not pass for an instance that has gone.
	switch err := json.Unmarshal(content, &e); {
	case err == nil && e.Type == "error":
		return e, c.refused(response.StatusCode, e.Error)
	case err != nil || e.Type != "sync" && e.Type != "async":
		return e, c.garbled()
	}
	e.etag = response.Header.Get("ETag")
	return e, nil
}

// patience is how long a step is repeated while its instance is busy, and
// maxTries how often if it fails in any other way that may pass.
const (
	patience = 5 * time.Minute
	maxTries = 4
)

// retry repeats a step while its failure may pass. A step that changes anything
// must begin by reading what an earlier try did.
func retry(ctx context.Context, step func() error) error {
	began, tries := time.Now(), 0
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := step()
		f, ok := errors.AsType[*failure](err)
		switch {
		case !ok || !f.again || ctx.Err() != nil:
			return err
		case !f.busy:
			tries, pause = tries+1, max(pause, 250*time.Millisecond)
		}
		if tries == maxTries || time.Since(began) > patience {
			return err
		}
		if !sleep(ctx, pause) {
			return errors.Annotate(ctx.Err(), err.Error())
		}
	}
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
