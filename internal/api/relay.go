package api

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/reeve-project/reeve/internal/pki"
)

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
