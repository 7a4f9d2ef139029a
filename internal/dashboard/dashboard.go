// Package dashboard is the read-only web page: its files, the shapes of what it shows,
// and the relay that brings it to an operator's browser. The page and its data come from
// one binary, so the shapes are no API.
package dashboard

import (
	"embed"
	"net/http"
	"path"
)

// The routes of the page's files, and of its data.
const (
	FilesRoute   = "GET /dashboard/{file...}"
	ModelsRoute  = "GET /dashboard/data/models"
	KeptRoute    = "GET /dashboard/data/kept"
	WorkersRoute = "GET /dashboard/data/workers"
	ModelRoute   = "GET /model/{uuid}/dashboard"
	WhyRoute     = "GET /model/{uuid}/dashboard/why"
)

// Path is where the page is.
const Path = "/dashboard/"

//go:embed page
var files embed.FS

// policy has the browser refuse anything from elsewhere, and any text that is used as markup.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// ServeFile serves FilesRoute. The files hold no data, so anyone may have them.
func ServeFile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, path.Join("page", r.PathValue("file")))
}
