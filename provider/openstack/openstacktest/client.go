// Package openstacktest has what tests need to use an OpenStack: a [Fake] one,
// the real one of the [Lab], a [Proxy] that puts faults in front of either, and a
// [Client] that does by hand what an operator might.
//
// The provider's scenarios run on both clouds, which keeps the fake honest.
package openstacktest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/cloud"
)

// Account is all that it takes to use a cloud.
type Account struct {
	Site       cloud.Site
	Credential cloud.Credential
}

func newAccount(endpoint, region, user, password, project string) Account {
	return Account{
		Site: cloud.Site{Name: "os", Type: cloud.OpenStack, Region: region, Endpoint: endpoint},
		Credential: cloud.Credential{Name: user, AuthType: cloud.UserPass, Attributes: map[string]string{
			"username": user, "password": password, "tenant-name": project, "user-domain-name": "Default", "project-domain-name": "Default",
		}},
	}
}

// Lab returns the accounts that test/lab/run has put in the environment. It insists
// on both, so that an openrc file never aims the tests at somebody's own cloud.
func Lab(t testing.TB) (member, admin Account) {
	t.Helper()
	read := func(prefix string) Account {
		get := func(name string) string {
			value := os.Getenv(prefix + name)
			if value == "" {
				t.Fatalf("%s is not set; use make test-lab", prefix+name)
			}
			return value
		}
		return newAccount(get("AUTH_URL"), get("REGION_NAME"), get("USERNAME"), get("PASSWORD"), get("PROJECT_NAME"))
	}
	member, admin = read("OS_"), read("LAB_ADMIN_OS_")
	if member.Site.Endpoint != admin.Site.Endpoint {
		t.Fatal("OS_AUTH_URL is not the lab's; use make test-lab")
	}
	return member, admin
}

// Object is a JSON object.
type Object map[string]any

// Text returns a field, or "" if that is no string.
func (o Object) Text(key string) string {
	text, _ := o[key].(string)
	return text
}

// Number returns a field, or 0 if that is no number.
func (o Object) Number(key string) int {
	if n, ok := o[key].(float64); ok {
		return int(n)
	}
	n, _ := o[key].(int)
	return n
}

// Object returns a field, or nil if that is no object.
func (o Object) Object(key string) Object { return convert[Object](o[key]) }

// Objects returns a list of objects.
func (o Object) Objects(key string) []Object { return convert[[]Object](o[key]) }

// Texts returns a list of strings.
func (o Object) Texts(key string) []string { return convert[[]string](o[key]) }

// convert returns a copy of a value as another type, or that type's zero.
func convert[T any](value any) (converted T) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, &converted)
	return converted
}

// Client calls a cloud's APIs with none of the provider's code. A path begins with
// the type of its service and leaves out the version: "network/ports?name=x".
type Client struct {
	// User and Project are ids.
	User, Project string

	t         testing.TB
	http      *http.Client
	token     string
	endpoints map[string]string
}

// Client logs in with the account's password. Its methods fail the test on an error.
func (a Account) Client(t testing.TB) *Client {
	t.Helper()
	transport, err := a.Site.Transport()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(transport.CloseIdleConnections)
	c := &Client{t: t, http: &http.Client{Transport: transport, Timeout: time.Minute}, endpoints: map[string]string{"identity": a.Site.Endpoint}}
	given, domain := a.Credential.Attributes, Object{"name": "Default"}
	answer, header, err := c.send(context.Background(), http.MethodPost, "identity/auth/tokens", Object{"auth": Object{
		"identity": Object{"methods": []string{"password"}, "password": Object{"user": Object{"name": given["username"], "password": given["password"], "domain": domain}}},
		"scope":    Object{"project": Object{"name": given["tenant-name"], "domain": domain}},
	}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	token := answer.Object("token")
	c.token, c.User, c.Project = header.Get("X-Subject-Token"), token.Object("user").Text("id"), token.Object("project").Text("id")
	for _, service := range token.Objects("catalog") {
		kind := service.Text("type")
		c.endpoints[kind] = service.Objects("endpoints")[0].Text("url") + map[string]string{"network": "/v2.0", "image": "/v2"}[kind]
	}
	return c
}

func (c *Client) send(ctx context.Context, method, path string, body Object, header http.Header) (Object, http.Header, error) {
	service, rest, _ := strings.Cut(path, "/")
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.endpoints[service]+"/"+rest, bytes.NewReader(data))
	if err != nil {
		return nil, nil, err
	}
	if header != nil {
		req.Header = header
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Auth-Token", c.token)
	req.Header.Set("OpenStack-API-Version", "compute 2.52, placement 1.12")
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	if data, err = io.ReadAll(resp.Body); err != nil {
		return nil, nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, nil, fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, data)
	}
	var answer Object
	_ = json.Unmarshal(data, &answer) // Many answers are empty.
	return answer, resp.Header, nil
}

// Try makes a call that may fail, or that is not made from the test's goroutine.
func (c *Client) Try(ctx context.Context, method, path string, body Object) (Object, error) {
	answer, _, err := c.send(ctx, method, path, body, nil)
	return answer, err
}

// Do makes a call. It also works while the test is cleaning up.
func (c *Client) Do(method, path string, body Object) Object {
	c.t.Helper()
	answer, err := c.Try(context.Background(), method, path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	return answer
}

// Create posts {kind: fields} to a collection, and returns the new thing's id.
func (c *Client) Create(collection string, fields Object) string {
	c.t.Helper()
	kind := strings.TrimSuffix(keyOf(collection), "s")
	return c.Do(http.MethodPost, collection, Object{kind: fields}).Object(kind).Text("id")
}

// List returns the first page of a collection.
func (c *Client) List(collection string) []Object {
	c.t.Helper()
	return c.Do(http.MethodGet, collection, nil).Objects(keyOf(collection))
}

// keyOf returns the key under which a collection is listed.
func keyOf(collection string) string {
	collection, _, _ = strings.Cut(collection, "?")
	collection = strings.TrimSuffix(collection, "/detail")
	return strings.ReplaceAll(collection[strings.LastIndex(collection, "/")+1:], "-", "_")
}

// Revoke ends a token of the client's user.
func (c *Client) Revoke(token string) {
	c.t.Helper()
	if _, _, err := c.send(context.Background(), http.MethodDelete, "identity/auth/tokens", nil, http.Header{"X-Subject-Token": {token}}); err != nil {
		c.t.Fatal(err)
	}
}

// inventoried is what Reeve can cause to exist, in an order fit for deleting it.
var inventoried = []string{"compute/servers", "network/floatingips", "network/ports", "network/security-groups"}

// Inventory lists the project's servers, floating IPs, ports and groups, by the
// paths at which they can be read or deleted.
func (c *Client) Inventory() []string {
	c.t.Helper()
	return inventory(c.List)
}

func inventory(list func(collection string) []Object) []string {
	var paths []string
	for _, collection := range inventoried {
		from := len(paths)
		for _, item := range list(collection) {
			paths = append(paths, collection+"/"+item.Text("id"))
		}
		slices.Sort(paths[from:])
	}
	return paths
}
