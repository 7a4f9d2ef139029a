// Package maas is a cloud.
package maas

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/provider"
)

// Cloud is one site.
type Cloud struct{ provider.Provider }

// New makes no call.
func New(site cloud.Site, credential cloud.Credential) (*Cloud, error) {
	return nil, errors.NotImplemented
}
