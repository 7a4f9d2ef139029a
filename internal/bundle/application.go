package bundle

import (
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/storage"
)

const applicationKeys = `charm channel revision base series num_units to options constraints storage bindings resources
	expose exposed-endpoints trust annotations`

// trustOption may stand among an application's options, but is not its charm's.
const trustOption = "trust"

// application adds one, or lays an overlay's keys over it.
func (r *reader) application(entry field) {
	if r.overlay && entry.empty() {
		r.remove(entry)
		return
	}
	app := r.Applications[entry.key]
	if app == nil {
		if !names.IsApplication(entry.key) {
			entry.fault("%.80q is not a valid application name; use lower-case words joined by hyphens, starting with a letter, and no word of digits alone", entry.key)
			return
		}
		app = &Application{Pos: entry.Pos, Name: entry.key}
		r.Applications[app.Name] = app
	}
	var base bases
	var placed, counted, miscounted bool
	for f := range entry.entries() {
		switch f.key {
		case "charm":
			app.Charm = scalar(f, f.parseSource)
			if !f.null() {
				app.Charm.Pos = f.Pos // So that a bad charm is not reported again as a missing one.
			}
		case "channel":
			if app.Channel = scalar(f, parseChannel); app.Channel.Value == "" {
				app.Channel = At[string]{}
			}
		case "revision":
			app.Revision = scalar(f, parseCount)
		case "base", "series":
			app.Base = base.read(f)
		case "num_units":
			app.NumUnits, counted = scalar(f, parseCount), true
			miscounted = !app.NumUnits.Given() && !f.null()
		case "to":
			app.To, placed = readPlacements(f), true
		case "constraints":
			app.Constraints = scalar(f, parseConstraints)
		case "expose":
			app.Expose = scalar(f, parseBool)
		case "trust":
			app.Trust = scalar(f, parseBool)
		case "options":
			r.options(f, app)
		case "annotations":
			merge(f, &app.Annotations, r.value)
		case "bindings":
			merge(f, &app.Bindings, scalars(parseText))
		case "storage":
			merge(f, &app.Storage, scalars(storage.ParseDirective))
		case "resources":
			merge(f, &app.Resources, scalars(f.parseResource))
		case "exposed-endpoints":
			merge(f, &app.Exposed, readExposure)
		case "name":
			if name := scalar(f, parseText); name.Given() && name.Value != app.Name {
				r.warnings.Add(f.Pos, `"name" has no effect; the application is called %s, after its key`, app.Name)
			}
		case "offers":
			f.unsupported("relations across models")
		case "devices":
			f.unsupported("devices")
		default:
			f.unknown("an application", applicationKeys)
			miscounted = miscounted || spelling.Nearest(f.key, []string{"num_units"}) != ""
		}
	}
	if miscounted {
		app.NumUnits.Value = len(app.To) // A guess, to spare the faults that would follow.
	} else if counted && !placed {
		// An overlay that asks for fewer units need not place them again.
		app.To = app.To[:min(len(app.To), app.NumUnits.Value)]
	}
}

func (r *reader) options(f field, app *Application) {
	merge(f, &app.Options, func(option field) At[string] {
		if option.key == trustOption {
			app.Trust = scalar(option, parseBool)
			return At[string]{}
		}
		return r.value(option)
	})
}

func (p Pos) parseResource(text string) (Resource, error) {
	if text == "" {
		return Resource{}, errors.New("give a file's path, or a revision in the store")
	}
	if strings.Trim(text, "-0123456789") != "" {
		return Resource{Path: p.resolve(text)}, nil
	}
	revision, err := parseCount(text)
	return Resource{Revision: revision}, err
}

// readExposure takes an endpoint that names nobody to be open to anyone.
func readExposure(entry field) At[Exposure] {
	var e Exposure
	for f := range entry.entries() {
		switch f.key {
		case "expose-to-cidrs":
			for _, item := range f.items() {
				if text := item.word(); text != "" {
					cidrs, err := network.ParseCIDRs(text)
					f.faults.Check(item.Pos, err)
					e.CIDRs = append(e.CIDRs, cidrs...)
				}
			}
		case "expose-to-spaces":
			for _, item := range f.items() {
				e.Spaces = append(e.Spaces, item.word())
			}
		default:
			f.unknown("an exposed endpoint", "expose-to-cidrs expose-to-spaces")
		}
	}
	if len(e.CIDRs)+len(e.Spaces) == 0 {
		e.CIDRs = network.Anywhere()
	}
	return At[Exposure]{e, entry.Pos}
}

// exposures returns who may reach each endpoint.
func (a *Application) exposures() map[string]At[Exposure] {
	if len(a.Exposed) == 0 && a.Expose.Value {
		return map[string]At[Exposure]{network.AllEndpoints: {Exposure{CIDRs: network.Anywhere()}, a.Expose.Pos}}
	}
	return a.Exposed
}
