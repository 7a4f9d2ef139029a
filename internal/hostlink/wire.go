// Package hostlink lets a controller treat a machine as a cloud of containers. The
// machine's agent serves a [provider.Provider] over the connection that it has anyway.
package hostlink

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
)

const (
	facade  = "Containers"
	version = 1
)

// The methods. All but stopStart are those of a provider.
const (
	start   = "Start"
	list    = "List"
	lookUp  = "LookUp"
	destroy = "Destroy"
	mark    = "Mark"
	// stopStart cuts short the start with a token, and returns once that has ended.
	stopStart = "StopStart"
)

// request holds the arguments of any method.
type request struct {
	ID   string       `json:"id,omitempty"`
	Tags harvest.Tags `json:"tags"`

	UserData    []byte             `json:"user-data,omitempty"`
	Seed        []byte             `json:"seed,omitempty"`
	Base        charm.Base         `json:"base,omitzero"`
	Constraints constraints.Value  `json:"constraints,omitempty"`
	Settings    modelconfig.Config `json:"settings,omitempty"`
	NICs        []network.NIC      `json:"nics,omitempty"`
}

// reply holds the result of any method.
type reply struct {
	Containers []container `json:"containers,omitempty"`
	// Error is the provider's, and Class names its kind, if that is one of classes.
	Error string `json:"error,omitempty"`
	Class string `json:"class,omitempty"`
}

type container struct {
	ID       string         `json:"id"`
	Tags     harvest.Tags   `json:"tags"`
	Address  string         `json:"address,omitempty"`
	Links    []network.Link `json:"links,omitempty"`
	Hardware string         `json:"hardware,omitempty"`
}

// classes lacks provider.ErrCredential, by which one host would pause its whole model.
var classes = [...]struct {
	name string
	kind errors.ConstError
}{{"not-found", errors.NotFound}, {"capacity", provider.ErrCapacity}, {"permanent", provider.ErrPermanent}}

func method(name string) params.Method[request, reply] {
	return params.Method[request, reply]{Facade: facade, Version: version, Name: name}
}

func newReply(err error, instances ...provider.Instance) (r reply) {
	if err != nil {
		r.Error = err.Error()
		for _, class := range classes {
			if errors.Is(err, class.kind) {
				r.Class = class.name
			}
		}
		return r
	}
	for _, i := range instances {
		r.Containers = append(r.Containers, container{ID: i.ID, Tags: i.Tags, Address: i.Address, Links: i.Links, Hardware: i.Hardware})
	}
	return r
}

func (r reply) err() error {
	if r.Error == "" {
		return nil
	}
	err := errors.New(oneLine(r.Error))
	for _, class := range classes {
		if class.name == r.Class {
			return errors.WithType(err, class.kind)
		}
	}
	return err
}
