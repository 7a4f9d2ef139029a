package apiserver

import (
	"archive/tar"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// receiving lets uploads share one file, so that crashes leave no more than that.
var receiving sync.Mutex

// serveBuildUpload checks a binary by running it, which is no more than its sender could
// have the controller do by upgrading to it.
func (s *server) serveBuildUpload(w http.ResponseWriter, r *http.Request) error {
	ctx, query := r.Context(), r.URL.Query()
	receiving.Lock()
	defer receiving.Unlock()
	path := filepath.Join(s.SpoolDir, "uploaded-build")
	defer os.Remove(path)
	b, err := builds.Receive(ctx, path, r.Body, query.Get("sha256"))
	if err == nil && query.Get("dry-run") != "true" {
		_, err = persist(ctx, func() (params.None, error) {
			controller, err := s.controller(ctx)
			if err != nil {
				return params.None{}, err
			}
			return params.None{}, state.LibraryOf(controller).Add(ctx, b, path)
		})
	}
	if err == nil {
		writeJSON(w, http.StatusOK, b)
	}
	return err
}

// serveStoredBinary reports false if a new machine is to have the controller's own. Its
// user data names a build, since its model may have been upgraded meanwhile.
func (s *server) serveStoredBinary(w http.ResponseWriter, r *http.Request) (bool, error) {
	controller, err := s.controller(r.Context())
	if err != nil {
		return false, err
	}
	b, stored := controller.Snapshot().Build(r.URL.Query().Get("sha256"))
	if !stored {
		return false, nil
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(b.Size, 10))
	if _, err := io.Copy(w, state.LibraryOf(controller).Open(r.Context(), b)); err != nil {
		panic(http.ErrAbortHandler) // The caller must not take a part for the whole.
	}
	return true, nil
}

func (c *call) nextBuild(outcome builds.Outcome) (builds.Order, error) {
	if err := state.AnswerOrder(c.ctx, c.model.ModelScope, c.id.machine, outcome); err != nil {
		return builds.Order{}, err
	}
	model := c.model.Snapshot()
	machine, err := model.Machine(c.id.machine)
	return model.OrderFor(machine), err
}

func (c *call) readBuild(args params.ReadBuildArgs) (params.Chunk, error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return params.Chunk{}, err
	}
	data, err := state.LibraryOf(controller).Chunk(c.ctx, args.SHA256, args.Chunk)
	return params.Chunk{Data: data}, err
}

// serveBinary gives a new machine its program.
func (s *server) serveBinary(w http.ResponseWriter, r *http.Request) error {
	if served, err := s.serveStoredBinary(w, r); served || err != nil {
		return err
	}
	binary, err := os.Open(s.Binary)
	if err != nil {
		return err
	}
	defer binary.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, binary)
	return nil
}

// serveMongod sends the mongod that bootstrap uploaded, as a tar file. On the local
// cloud, or with a database that others run, the file is empty.
func (s *server) serveMongod(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/x-tar")
	archive := tar.NewWriter(w)
	_, err := os.Stat(s.MongodDir)
	if err == nil {
		err = archive.AddFS(os.DirFS(s.MongodDir))
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) || archive.Close() != nil {
		panic(http.ErrAbortHandler) // The caller must not take a part for the whole.
	}
	return nil
}
