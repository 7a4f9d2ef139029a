package api

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
)

// Fetch passes the body of a route to read, from the first controller that serves it.
func Fetch(ctx context.Context, info Info, route string, read func(io.Reader) error) error {
	client, err := info.httpClient()
	if err != nil {
		return err
	}
	for _, address := range info.Addresses {
		var req *http.Request
		if req, err = http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+info.path(route), nil); err == nil {
			req.Header = info.header()
			err = exchange(client, req, read)
		}
		if !IsOutage(err) {
			break
		}
	}
	return err
}

func (info Info) httpClient() (*http.Client, error) {
	tlsConfig, err := pki.ClientTLS(info.CACert)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: tlsConfig, DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout,
	}}, nil
}

func exchange(client *http.Client, req *http.Request, read func(io.Reader) error) error {
	response, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("%w: %w", rpc.ErrClosed, fault.Root(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return httpError(response)
	}
	return read(response.Body)
}

func (info Info) header() http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(info.Tag+":"+info.Password))}}
}

// httpError returns the error in the body of a refusal.
func httpError(response *http.Response) error {
	var body params.CharmUpload
	if json.NewDecoder(response.Body).Decode(&body) != nil || body.Error == "" {
		return errors.Errorf("the controller answered %s", response.Status)
	}
	return &params.Error{Message: body.Error, Code: body.ErrorCode}
}

// Transport sends each request to the first controller that answers, whatever host it names.
func (info Info) Transport() (http.RoundTripper, error) {
	config, err := pki.ClientTLS(info.CACert)
	dialer := tls.Dialer{Config: config, NetDialer: &net.Dialer{Timeout: dialTimeout / 3}}
	return &http.Transport{
		// A view comes within 20 s even if nothing has changed.
		ResponseHeaderTimeout: time.Minute, IdleConnTimeout: dialTimeout,
		DialTLSContext: func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
			err = ErrUnreachable
			for _, address := range info.Addresses {
				if conn, err = dialer.DialContext(ctx, network, address); err == nil {
					break
				}
			}
			return conn, err
		},
	}, err
}
