package apiserver

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/dashboard"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

func (s *server) servePage(w http.ResponseWriter, r *http.Request) error {
	dashboard.ServeFile(w, r)
	return nil
}

// answerWith returns the function that sends a view, unless that comes with an error.
func answerWith[T any](w http.ResponseWriter) func(params.View[T], error) error {
	return func(view params.View[T], err error) error {
		if err == nil {
			w.Header().Set("Cache-Control", "no-store")
			writeJSON(w, http.StatusOK, view)
		}
		return err
	}
}

// serveAcrossModels serves a view of all that the caller may see, with the rights of each moment.
func serveAcrossModels[T any](s *server, w http.ResponseWriter, r *http.Request, render func(identity) T) error {
	return answerWith[T](w)(nextView(r.Context(), r.FormValue("seen"), eachSecond, func() (view T, _ error) {
		id, err := s.renew(r.Context(), callerOf(r.Context()))
		if err != nil {
			return view, err
		}
		return render(id), nil
	}))
}

func (s *server) serveModelsView(w http.ResponseWriter, r *http.Request) error {
	return serveAcrossModels(s, w, r, func(id identity) dashboard.Models {
		cloud := s.Controller.Cloud
		view := dashboard.Models{User: id.user.Name, Cloud: cloud.Name + "/" + cloud.Region, Models: []dashboard.ModelRow{}}
		for _, entry := range id.view.Models() {
			if entry.Gone() || !id.mayOn(entry.UUID, state.Read) {
				continue
			}
			row := dashboard.ModelRow{UUID: entry.UUID, Name: entry.Label(), Status: dashboard.Status{Value: "unavailable"}}
			if model, ok := s.Sources.Models.Get(entry.UUID); ok {
				snapshot := model.Snapshot()
				row.Status, row.Units = shownStatus(s.modelStatus(entry)), countWorkloads(snapshot, model.Agents)
				row.Applications, row.Machines = len(slices.Collect(snapshot.ApplicationNames())), len(slices.Collect(snapshot.MachineIDs()))
			}
			view.Models = append(view.Models, row)
		}
		slices.SortFunc(view.Models, func(a, b dashboard.ModelRow) int { return strings.Compare(a.Name, b.Name) })
		return view
	})
}

func (s *server) serveKeptView(w http.ResponseWriter, r *http.Request) error {
	return serveAcrossModels(s, w, r, func(id identity) dashboard.Page[params.CloudResource] {
		kept := s.keptResources(id.view, func(uuid string) bool { return id.mayOn(uuid, state.Read) })
		return dashboard.PageOf(kept, r.FormValue("page"), func(r params.CloudResource) params.CloudResource { return r })
	})
}

// serveWorkersView leaves out the workers of all models but one, since there may be hundreds.
func (s *server) serveWorkersView(w http.ResponseWriter, r *http.Request) error {
	return answerWith[dashboard.Workers](w)(nextView(r.Context(), r.FormValue("seen"), eachSecond, func() (dashboard.Workers, error) {
		all := s.Report(r.Context()).Workers
		models := all["models"].Workers
		view := dashboard.Workers{Controller: workerRows(all), Models: []string{}, Model: workerRows(models[r.FormValue("model")].Workers)}
		for name, model := range models {
			if len(model.Workers) > 0 {
				view.Models = append(view.Models, name)
			}
		}
		slices.Sort(view.Models)
		return view, nil
	}))
}

func workerRows(workers map[string]worker.Report) []dashboard.Worker {
	rows := []dashboard.Worker{}
	for name, w := range workers {
		rows = append(rows, dashboard.Worker{
			Name: name, State: w.State, Inputs: w.Inputs, Missing: w.MissingInputs, Restarts: max(w.StartCount-1, 0), LastError: w.LastError,
		})
	}
	slices.SortFunc(rows, func(a, b dashboard.Worker) int { return cmp.Compare(a.Name, b.Name) })
	return rows
}

// serveOfModel serves a view of the model in the path.
func serveOfModel[T any](s *server, w http.ResponseWriter, r *http.Request, render func(context.Context, Model) (T, error)) error {
	model, err := s.model(r.Context(), r.PathValue("uuid"))
	if err != nil {
		return err
	}
	return answerWith[T](w)(nextModelView(r.Context(), model, r.FormValue("seen"), func() (T, error) { return render(r.Context(), model) }))
}

func (s *server) serveWhyView(w http.ResponseWriter, r *http.Request) error {
	return serveOfModel(s, w, r, func(_ context.Context, model Model) (params.Why, error) {
		why, err := model.Snapshot().Why(model.Agents, r.FormValue("app"))
		if err != nil { // None was named, or it has gone.
			why, err = model.Snapshot().Why(model.Agents)
		}
		return wireWhy(why), err
	})
}

func shownStatus(s state.Status) dashboard.Status {
	return dashboard.Status{Value: s.Value, Message: s.Message}
}
