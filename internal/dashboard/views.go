package dashboard

import (
	"strconv"

	"github.com/reeve-project/reeve/internal/params"
)

// Status is one status of one entity.
type Status struct {
	Value   string `json:"value"`
	Message string `json:"message"`
}

// Models is the first page.
type Models struct {
	User   string     `json:"user"`
	Cloud  string     `json:"cloud"`
	Models []ModelRow `json:"models"`
}

// ModelRow sums a model up. Units counts them by workload status.
type ModelRow struct {
	UUID         string         `json:"uuid"`
	Name         string         `json:"name"`
	Status       Status         `json:"status"`
	Applications int            `json:"applications"`
	Machines     int            `json:"machines"`
	Units        map[string]int `json:"units"`
}

// Model is a model's page. Its size does not grow with the units and machines.
type Model struct {
	Name         string                     `json:"name"`
	Status       Status                     `json:"status"`
	Applications []Application              `json:"applications"`
	Relations    []Relation                 `json:"relations"`
	Units        Page[Unit]                 `json:"units"`
	Machines     Page[Machine]              `json:"machines"`
	Kept         Page[params.CloudResource] `json:"kept"`
}

// Application is a node of the graph. Units is as in ModelRow.
type Application struct {
	Name        string         `json:"name"`
	Charm       string         `json:"charm"`
	Life        string         `json:"life"`
	Subordinate bool           `json:"subordinate"`
	Status      Status         `json:"status"`
	Units       map[string]int `json:"units"`
}

// Relation is an edge of the graph.
type Relation struct {
	From        string `json:"from"`
	To          string `json:"to"`
	Name        string `json:"name"`
	Status      string `json:"status"`
	Subordinate bool   `json:"subordinate"`
}

// Unit is a row of their table.
type Unit struct {
	Name     string   `json:"name"`
	Leader   bool     `json:"leader"`
	Life     string   `json:"life"`
	Workload Status   `json:"workload"`
	Agent    Status   `json:"agent"`
	Machine  string   `json:"machine"`
	Address  string   `json:"address"`
	Ports    []string `json:"ports"`
}

// Machine is a row of their table. Steps says how far its provisioning has come, out of 4.
type Machine struct {
	ID         string `json:"id"`
	Life       string `json:"life"`
	Agent      Status `json:"agent"`
	Instance   Status `json:"instance"`
	Steps      int    `json:"steps"`
	InstanceID string `json:"instanceId"`
	Address    string `json:"address"`
	Base       string `json:"base"`
	Zone       string `json:"zone"`
}

// Workers has those of the controller, and those of the one of Models that was asked for.
type Workers struct {
	Controller []Worker `json:"controller"`
	Models     []string `json:"models"`
	Model      []Worker `json:"model"`
}

// Worker is a node of an engine's graph.
type Worker struct {
	Name      string   `json:"name"`
	State     string   `json:"state"`
	Inputs    []string `json:"inputs"`
	Missing   []string `json:"missing"`
	Restarts  int      `json:"restarts"`
	LastError string   `json:"lastError"`
}

const pageSize = 50

// Page is the part of a table that is shown. Number counts from 0.
type Page[T any] struct {
	Rows   []T `json:"rows"`
	Number int `json:"number"`
	Size   int `json:"size"`
	Total  int `json:"total"`
}

// PageOf renders the page with a number, or the nearest that there is.
func PageOf[T, R any](all []T, number string, row func(T) R) Page[R] {
	n, _ := strconv.Atoi(number)
	page := Page[R]{Rows: []R{}, Number: max(0, min(n, (len(all)-1)/pageSize)), Size: pageSize, Total: len(all)}
	for _, item := range all[page.Number*pageSize : min(len(all), (page.Number+1)*pageSize)] {
		page.Rows = append(page.Rows, row(item))
	}
	return page
}
