package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/invitation"
	"github.com/reeve-project/reeve/internal/names"
)

// Register spends a token on a password, at the first of its addresses that answers.
func Register(ctx context.Context, token invitation.Token, password string) (welcome invitation.Welcome, _ error) {
	envelope := invitation.Seal(token.Key, invitation.Request{Password: password})
	envelope.UserTag = names.User.Tag(token.User)
	body, err := json.Marshal(envelope)
	if err != nil {
		return welcome, err
	}
	for _, address := range token.Addresses {
		if welcome, err = registerAt(ctx, address, body, token.Key); !errors.Is(err, ErrUnreachable) {
			break
		}
	}
	return welcome, err
}

func registerAt(ctx context.Context, address string, body, key []byte) (welcome invitation.Welcome, _ error) {
	client := http.Client{
		Timeout:       loginTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableKeepAlives: true,
			// The CA is what is being asked for. The seals prove who is at each end.
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12},
		},
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+address+"/register", bytes.NewReader(body))
	if err != nil {
		return welcome, err
	}
	response, err := client.Do(req)
	if err != nil {
		return welcome, fmt.Errorf("%w at %s: %w", ErrUnreachable, address, fault.Root(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return welcome, httpError(response)
	}
	var envelope invitation.Envelope
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&envelope) // What is not one cannot be opened.
	welcome, ok := invitation.Open[invitation.Welcome](key, envelope)
	if !ok {
		return welcome, fault.New(ErrUnreachable, "what answers at %s is not the controller that made the token", address)
	}
	return welcome, nil
}
