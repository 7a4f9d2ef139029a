package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/reeve-project/reeve/internal/builds"
)

// UploadBuild has the controller check a binary and, unless this is a dry run, store it.
// The client can be of any model.
func (c *Client) UploadBuild(ctx context.Context, binary *io.SectionReader, sha256 string, dryRun bool) (b builds.Build, err error) {
	query := url.Values{"sha256": {sha256}, "dry-run": {strconv.FormatBool(dryRun)}}
	err = c.upload(ctx, http.MethodPost, "agent-binary?"+query.Encode(), http.Header{"Content-Type": {"application/octet-stream"}}, binary, &b)
	return b, err
}
