package apiserver

import (
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// placements returns each as state takes it: a machine's id, a new container's
// place, or a directive for the cloud.
func (c *call) placements(given []params.Placement) ([]string, error) {
	all := make([]string, len(given))
	for i, p := range given {
		all[i] = p.Directive
		switch {
		case p.Scope == params.MachineScope && names.IsMachine(p.Directive):
		case p.Scope == names.LXD && p.Directive == "":
			all[i] = names.LXD
		case p.Scope == names.LXD && names.IsMachine(p.Directive):
			all[i] = names.LXD + ":" + p.Directive
		case p.Scope == "kvm":
			return nil, fault.New(errors.NotSupported, "kvm containers are not supported; use lxd")
		case p.Scope == params.ModelScope || p.Scope == c.id.model:
			if err := checkDirective(c.Controller.Cloud.Type, p.Directive); err != nil {
				return nil, err
			}
		default:
			return nil, fault.New(errors.NotSupported, "placement %.100q is not supported; name a machine by its number", p.Scope+":"+p.Directive)
		}
	}
	return all, nil
}

func checkDirective(cloudType, directive string) error {
	key, value, hasKey := strings.Cut(directive, "=")
	_, isContainer := names.NewContainer(directive)
	wellFormed := len(directive) <= 255 && !names.IsMachine(directive) && !isContainer && key != "" && (!hasKey || value != "") &&
		!strings.ContainsFunc(directive, unicode.IsControl)
	remedy := "name a machine by its number"
	switch cloudType {
	case cloud.MAAS:
		if wellFormed && (!hasKey || key == "zone" || key == "system-id") {
			return nil
		}
		remedy = "use a machine's number, a host name, system-id=ID or zone=NAME"
	case cloud.OpenStack:
		if wellFormed && hasKey && key == "zone" {
			return nil
		}
		remedy = "use a machine's number or zone=NAME"
	}
	return fault.New(errors.NotSupported, "placement %.100q is not supported on a %s cloud; %s", directive, cloudType, remedy)
}
