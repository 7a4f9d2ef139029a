package openstacktest

import (
	"maps"
	"net/http"
	"strings"
)

const images = "image/images"

// AddImage adds an active image, newer than all others, and returns its id. Fields
// are as Glance lists them, such as name, os_distro and min_ram.
func (f *Fake) AddImage(fields Object) string {
	defer f.locked()()
	image := Object{"status": "active", "size": 1024, "min_ram": 0, "min_disk": 0}
	maps.Copy(image, fields)
	return f.add(images, image).Text("id")
}

func (f *Fake) routeGlance(route func(string, handler)) {
	route("GET /image/v2/images", func(r request) (int, Object) {
		query := r.URL.Query()
		if name, ok := strings.CutPrefix(query.Get("name"), "eq:"); ok {
			query.Set("name", name)
			r.URL.RawQuery = query.Encode()
		}
		found, next := page(r, filter(r, f.things[images]))
		body := Object{"images": found}
		if next != "" {
			body["next"] = "/v2/images" + next
		}
		return http.StatusOK, body
	})
	route("GET /image/v2/images/{id}", func(r request) (int, Object) {
		if image := f.find(images, r.PathValue("id")); image != nil {
			return http.StatusOK, image
		}
		return http.StatusNotFound, Object{"message": "No image found with ID " + r.PathValue("id"), "code": "404 Not Found"}
	})
}
