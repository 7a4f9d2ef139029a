// Package charmstore answers Charmhub's protocol from a folder of files.
//
// A file's subfolder is its channel, and the end of its name its revision. The folder
// is listed again for each request, and only ever read.
package charmstore

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/fault"
)

const (
	downloadPath   = "/download/"
	maxRequestSize = 1 << 20
	maxActions     = 1000
	requestTimeout = 30 * time.Second
)

// Server is a store that is listening.
type Server struct {
	URL      string
	folder   *folder
	listener net.Listener
	http     *http.Server
}

// Listen opens a store on an address. warn hears, once, of each file that it cannot serve.
func Listen(dir, address string, warn func(path string, err error)) (*Server, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err == nil {
		_, err = os.ReadDir(root)
	}
	if err != nil {
		return nil, errors.Errorf("cannot serve %s: %v; give a folder of .charm files", dir, fault.Root(err))
	}
	s := &Server{folder: &folder{dir: root, warn: warn}}
	if s.listener, err = net.Listen("tcp", address); err != nil {
		return nil, errors.Errorf("cannot listen on %.100q: %v; give another address, as HOST:PORT", address, fault.Root(err))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+charmhub.InfoPath+"{name}", s.serveInfo)
	mux.HandleFunc("POST "+charmhub.RefreshPath, s.serveRefresh)
	mux.HandleFunc("GET "+charmhub.ResourcesPath+"{name}/{resource}/revisions", s.serveResources)
	mux.HandleFunc("GET "+downloadPath+"{sum}", s.serveDownload)
	s.URL, s.http = "http://"+s.listener.Addr().String(), &http.Server{Handler: mux, ReadTimeout: requestTimeout}
	return s, nil
}

// Count reads the folder, and returns how many files can be served.
func (s *Server) Count() int { return len(s.folder.scan()) }

// Serve answers requests until Close is called.
func (s *Server) Serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close ends the requests under way too.
func (s *Server) Close() {
	s.http.Close()
	s.listener.Close()
}

// originOf is the store's URL as the caller knows it, which may be a TLS proxy's.
func originOf(r *http.Request) string {
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a caller who has gone can fail this.
}

func refuse(w http.ResponseWriter, status int, code, format string, args ...any) {
	reply(w, status, charmhub.Problems{List: []charmhub.Problem{*problemf(code, format, args...)}})
}

// serveInfo gives every field, whichever were asked for.
func (s *Server) serveInfo(w http.ResponseWriter, r *http.Request) {
	all, name, asked := s.folder.scan(), r.PathValue("name"), r.URL.Query().Get("channel")
	revisions := all.revisionsOf(name, "")
	if len(revisions) == 0 {
		refuse(w, http.StatusNotFound, charmhub.CodeNotFound, "Nothing here is called %.100q.", name)
		return
	}
	chosen := slices.MinFunc(revisions, byChannel)
	if asked != "" {
		channel, _ := charmhub.ParseChannel(asked)
		found := revisions.inChannel(channel)
		if len(found) == 0 {
			refuse(w, http.StatusNotFound, "channel-not-found", "%s has no release in channel %.100s.", name, asked)
			return
		}
		chosen = found[0]
	}
	reply(w, http.StatusOK, charmhub.Info{
		Type: chosen.kind, ID: idOf(name), Name: name, About: chosen.about,
		Channels: all.channelMap(revisions, originOf(r)), Default: all.published(chosen, chosen.Platforms[0], originOf(r)),
	})
}

func (s *Server) serveRefresh(w http.ResponseWriter, r *http.Request) {
	var request charmhub.RefreshRequest
	if err := json.NewDecoder(io.LimitReader(r.Body, maxRequestSize)).Decode(&request); err != nil || len(request.Actions) > maxActions {
		refuse(w, http.StatusBadRequest, "bad-argument", "A request is JSON of at most %d MiB, with at most %d actions.", maxRequestSize>>20, maxActions)
		return
	}
	all := s.folder.scan()
	response := charmhub.RefreshResponse{Results: []charmhub.Result{}, Problems: charmhub.Problems{List: []charmhub.Problem{}}}
	for _, action := range request.Actions {
		response.Results = append(response.Results, all.answer(action, request.Context, originOf(r)))
	}
	reply(w, http.StatusOK, response)
}

func (s *Server) serveResources(w http.ResponseWriter, r *http.Request) {
	all, name := s.folder.scan(), r.PathValue("name")
	charms, list := all.revisionsOf(name, ""), []charmhub.Resource{}
	if len(charms) == 0 {
		refuse(w, http.StatusNotFound, charmhub.CodeNotFound, "Nothing here is called %.100q.", name)
		return
	}
	for _, it := range all.revisionsOf(name, r.PathValue("resource")) {
		list = append(list, it.asResource(charms[0], originOf(r)))
	}
	reply(w, http.StatusOK, charmhub.ResourceRevisions{Revisions: slices.Compact(list)})
}

// serveDownload finds a file by its checksum, so a request never names a path.
func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	for _, it := range s.folder.scan().where(func(it *item) bool { return it.Download.SHA256 == r.PathValue("sum") }) {
		if f, err := os.Open(it.path); err == nil {
			defer f.Close()
			w.Header().Set("Content-Type", "application/octet-stream")
			http.ServeContent(w, r, "", it.modified, f)
			return
		}
	}
	refuse(w, http.StatusNotFound, charmhub.CodeNotFound, "There is no such file.")
}
