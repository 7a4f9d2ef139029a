package status

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// Extras chooses the tables that are shown only on request.
type Extras struct{ Relations, Storage bool }

// Tables returns the status as people read it.
func (r Report) Tables(extras Extras, color bool) string {
	tables := []*display.Table{r.modelTable(), r.applicationTable(), r.unitTable(), r.MachineTable()}
	if extras.Relations {
		tables = append(tables, r.relationTable())
	}
	if extras.Storage {
		tables = append(tables, r.storageTable())
	}
	var texts []string
	for _, table := range tables {
		texts = append(texts, table.Render(color))
	}
	texts = append(texts, r.notes())
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

// notes has a line for each rolling refresh.
func (r Report) notes() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.Applications)) {
		if note := r.Applications[name].Status.Data.Refresh; note != "" {
			fmt.Fprintln(&text, display.Line(name+": "+note))
		}
	}
	return text.String()
}

func (r Report) modelTable() *display.Table {
	status := r.Model.ModelStatus
	notes := display.Cell{Text: status.Info, Color: display.Yellow}
	if status.Status != "available" {
		notes = colored(status.Status)
		if status.Info != "" {
			notes.Text += ": " + status.Info
		}
	}
	t := display.NewTable("Model", "Controller", "Cloud/Region", "Version", "Timestamp", "Notes")
	t.Row(r.Model.Name, r.Controller, path.Join(r.cloud(), r.Model.Region), r.Model.Version, r.timestamp(), notes)
	return t
}

func (r Report) applicationTable() *display.Table {
	t := display.NewTable("App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Exposed", "Life", "Message")
	units := r.unitsByApplication()
	for _, name := range slices.Sorted(maps.Keys(r.Applications)) {
		app := r.Applications[name]
		_, charmName, revision := splitCharmURL(app.Charm)
		t.Row(name, display.Truncate(app.WorkloadVersion, 20), colored(app.Status.Status), scale(units[name]),
			charmName, app.CharmChannel, revision, exposure(app), colored(app.Life), app.Status.Info)
	}
	return t
}

func exposure(app params.ApplicationStatus) string {
	if app.Exposed {
		return "yes"
	}
	return ""
}

// unitsByApplication also finds the subordinates, which are under their principals.
func (r Report) unitsByApplication() map[string][]params.UnitStatus {
	units := map[string][]params.UnitStatus{}
	for app, status := range r.Applications {
		for _, u := range status.Units {
			units[app] = append(units[app], u)
			for name, subordinate := range u.Subordinates {
				of := names.ApplicationOf(name)
				units[of] = append(units[of], subordinate)
			}
		}
	}
	return units
}

// scale counts an application's units, and those that are up if some are not.
func scale(units []params.UnitStatus) display.Cell {
	up := 0
	for _, u := range units {
		if s := u.AgentStatus.Status; s != "allocating" && s != "lost" {
			up++
		}
	}
	if up < len(units) {
		return display.Cell{Text: fmt.Sprintf("%d/%d", up, len(units)), Color: display.Yellow}
	}
	return display.Cell{Text: fmt.Sprint(up)}
}

func (r Report) unitTable() *display.Table {
	t := display.NewTable("Unit", "Workload", "Agent", "Machine", "Public address", "Ports", "Upgrading from", "Life", "Message")
	for _, app := range slices.Sorted(maps.Keys(r.Applications)) {
		addUnits(t, r.Applications[app].Units, "")
	}
	return t
}

func addUnits(t *display.Table, units map[string]params.UnitStatus, indent string) {
	for _, name := range slices.SortedFunc(maps.Keys(units), names.Compare) {
		u := units[name]
		if u.Leader {
			name += "*"
		}
		t.Row(indent+name, colored(u.WorkloadStatus.Status), colored(u.AgentStatus.Status), u.Machine, u.PublicAddress,
			strings.Join(u.OpenedPorts, ","), u.Charm, colored(cmp.Or(u.AgentStatus.Life, u.WorkloadStatus.Life)), unitMessage(u))
		addUnits(t, u.Subordinates, indent+"  ")
	}
}

// unitMessage is the workload's message, after the hook that is running.
func unitMessage(u params.UnitStatus) string {
	hook, running := strings.CutPrefix(u.AgentStatus.Info, "running ")
	if running && u.AgentStatus.Status == "executing" {
		return strings.TrimSpace(fmt.Sprintf("(%s) %s", strings.TrimSuffix(hook, " hook"), u.WorkloadStatus.Info))
	}
	if u.AgentStatus.Status == "failed" {
		return cmp.Or(u.AgentStatus.Info, u.WorkloadStatus.Info)
	}
	return cmp.Or(u.WorkloadStatus.Info, u.AgentStatus.Info)
}

// MachineTable lists the machines.
func (r Report) MachineTable() *display.Table {
	t := display.NewTable("Machine", "State", "Address", "Inst id", "Base", "AZ", "Life", "Message")
	machines := r.AllMachines()
	for _, id := range slices.SortedFunc(maps.Keys(machines), names.Compare) {
		m := machines[id]
		state, message := m.AgentStatus.Status, cmp.Or(m.AgentStatus.Info, m.InstanceStatus.Info)
		switch m.InstanceStatus.Status {
		case "provisioning error":
			state, message = "error", m.InstanceStatus.Info
		case "missing", "stopping": // That says more than the agent's silence.
			message = m.InstanceStatus.Info
		}
		t.Row(id, colored(state), m.DNSName, cmp.Or(m.DisplayName, m.InstanceID), charm.Base(m.Base), zone(m), colored(m.AgentStatus.Life), message)
	}
	return t
}

// zone finds a machine's among the pairs that describe its hardware.
func zone(m params.MachineStatus) string {
	_, name, _ := strings.Cut(m.Hardware, "availability-zone=")
	// Its name may hold spaces, so it runs up to the next key.
	if end := strings.IndexByte(name, '='); end >= 0 {
		name = name[:max(0, strings.LastIndexByte(name[:end], ' '))]
	}
	return name
}

func (r Report) relationTable() *display.Table {
	t := display.NewTable("Integration provider", "Requirer", "Interface", "Type", "Status", "Message")
	for _, rel := range slices.SortedFunc(slices.Values(r.Relations), func(a, b params.RelationStatus) int {
		return cmp.Or(cmp.Compare(side(a, charm.Provider), side(b, charm.Provider)), cmp.Compare(side(a, charm.Requirer), side(b, charm.Requirer)))
	}) {
		kind := "regular"
		if len(rel.Endpoints) == 1 {
			kind = "peer"
		} else if rel.Scope == charm.ScopeContainer {
			kind = "subordinate"
		}
		t.Row(side(rel, charm.Provider), side(rel, charm.Requirer), rel.Interface, kind, colored(rel.Status.Status), rel.Status.Info)
	}
	return t
}

// side names the endpoint that has a role. A peer has both.
func side(rel params.RelationStatus, role charm.Role) string {
	for _, ep := range rel.Endpoints {
		if ep.Role == string(role) || ep.Role == string(charm.Peer) {
			return ep.Application + ":" + ep.Name
		}
	}
	return ""
}

// colored shows whether a status is well, on its way, or in need of the operator.
func colored(status string) display.Cell {
	switch status {
	case "active", "idle", "started", "joined", "attached", "running":
		return display.Cell{Text: status, Color: display.Green}
	case "blocked", "error", "failed", "lost", "down", "suspended", "provisioning error", "missing":
		return display.Cell{Text: status, Color: display.Red}
	}
	return display.Cell{Text: status, Color: display.Yellow}
}
