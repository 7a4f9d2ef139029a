package openstacktest

import (
	"crypto/rand"
	"net/http"
	"time"
)

const (
	applicationCredentials = "identity/application_credentials"

	unauthorized = "The request you have made requires authentication."
)

// SetPassword changes the user's password, and so ends all tokens. The Fake's own
// Credential keeps the first one.
func (f *Fake) SetPassword(password string) {
	defer f.locked()()
	f.password = password
	clear(f.tokens)
}

// DeleteProject refuses every login from now on. Tokens go on working, as they do
// for some minutes on a real cloud.
func (f *Fake) DeleteProject() {
	defer f.locked()()
	f.projectDeleted = true
}

func (f *Fake) routeKeystone(route func(string, handler)) {
	route("POST /identity/v3/auth/tokens", f.logIn)
	route("DELETE /identity/v3/auth/tokens", func(r request) (int, Object) {
		delete(f.tokens, r.Header.Get("X-Subject-Token"))
		return http.StatusNoContent, nil
	})
	route("POST /identity/v3/users/{user}/application_credentials", func(r request) (int, Object) {
		return http.StatusCreated, Object{"application_credential": f.add(applicationCredentials, r.body.Object("application_credential"))}
	})
	route("DELETE /identity/v3/users/{user}/application_credentials/{id}", func(r request) (int, Object) {
		f.remove(applicationCredentials, "id", r.PathValue("id"))
		return http.StatusNoContent, nil
	})
}

func refuseLogin() (int, Object) {
	return http.StatusUnauthorized, Object{"error": Object{"code": 401, "title": "Unauthorized", "message": unauthorized}}
}

func (f *Fake) logIn(r request) (int, Object) {
	identity, scope := r.body.Object("auth").Object("identity"), r.body.Object("auth").Object("scope").Object("project")
	inDefaultDomain := func(o Object) bool {
		return o.Object("domain").Text("id") == "default" || o.Object("domain").Text("name") == "Default"
	}
	var known, scoped bool
	if given := identity.Object("application_credential"); given != nil {
		stored := f.find(applicationCredentials, given.Text("id"))
		if stored == nil {
			return http.StatusNotFound, Object{"error": Object{"code": 404, "title": "Not Found", "message": "Could not find Application Credential: " + given.Text("id") + "."}}
		}
		known, scoped = scope == nil && stored["secret"] == given["secret"], true
	} else {
		user := identity.Object("password").Object("user")
		scoped = scope["id"] == f.project || scope["name"] == "reeve" && inDefaultDomain(scope)
		known = user["name"] == "reeve" && user["password"] == f.password && inDefaultDomain(user) && (scoped || scope == nil)
	}
	if !known || f.projectDeleted {
		return refuseLogin()
	}
	id, now := rand.Text(), time.Now().UTC()
	f.tokens[id] = true
	r.answer.Set("X-Subject-Token", id)
	token := Object{"issued_at": now, "expires_at": now.Add(time.Hour), "user": Object{"id": f.user}}
	if scoped {
		var catalog []Object
		for kind, version := range map[string]string{"identity": "/v3", "compute": "/v2.1", "network": "", "image": ""} {
			catalog = append(catalog, Object{"type": kind, "endpoints": []Object{{"interface": "public", "region": "RegionOne", "url": f.url + "/" + kind + version}}})
		}
		token["project"], token["catalog"] = Object{"id": f.project, "name": "reeve"}, catalog
	}
	return http.StatusCreated, Object{"token": token}
}
