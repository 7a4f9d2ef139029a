package dashboard

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// echo stands for a controller, and answers with the login that it was sent.
type echo struct{}

func (echo) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("as " + r.Header.Get("Authorization")))}, nil
}

func TestTheRelayLendsItsLoginOnlyToItsKeyAndOnlyForThePage(t *testing.T) {
	relay := NewRelay(echo{}, "", func(r *http.Request) { r.Header.Set("Authorization", "admin") })
	ask := func(method, path, authorization string) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
		r.Header.Set("Authorization", authorization)
		relay.ServeHTTP(w, r)
		return w
	}
	_, key, _ := strings.Cut(ask("GET", relay.PathOnce(), "").Header().Get("Location"), "key=")
	for _, tc := range []struct{ method, path, key, want string }{
		{"GET", "/dashboard/data/models", key, "as admin"},
		{"GET", "/model/1/dashboard/why", key, "as admin"},
		{"GET", "/dashboard/data/models", "guess", "as Bearer guess"},
		{"GET", "/model/1/log", key, "404"},
		{"GET", "/dashboard/../metrics", key, "<a href"},
		{"POST", "/backup", key, "404"},
		{"POST", "/dashboard/data/models", key, "Method Not Allowed"},
	} {
		if got := ask(tc.method, tc.path, "Bearer "+tc.key).Body.String(); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s %s: got %q, want %q", tc.method, tc.path, got, tc.want)
		}
	}
	ask("GET", relay.PathOnce(), "")
	if got := ask("GET", "/dashboard/data/models", "Bearer "+key).Body.String(); got == "as admin" {
		t.Error("the ticket's key works after its second use")
	}
}
