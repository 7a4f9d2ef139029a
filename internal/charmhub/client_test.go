package charmhub

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL, Proxy{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestABadAnswerGetsItsCause(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		`"No.; Never." ("store-disallowed")`: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error-list":[{"code":"store-disallowed","message":"No."},{"message":"Never."}]}`, http.StatusForbidden)
		},
		"answered 404 Not Found":            http.NotFound,
		"does not answer as a charm store":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"as a charm store does; check":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"results":[]}`) },
		"larger than the limit of 16 MiB":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", maxAnswerSize+1)) },
		"it redirects more than 5 times; c": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusTemporaryRedirect) },
	} {
		_, err := serve(t, handler).Find(t.Context(), Query{Name: "db"})
		wantError(t, err, want)
	}
	wantError(t, checkRedirect(httptest.NewRequest(http.MethodGet, "http://a", nil), []*http.Request{httptest.NewRequest(http.MethodGet, "https://a", nil)}), "plain http")
}

// scripted returns a client whose connections are each sent the next text, and then nothing.
func scripted(t *testing.T, answers ...string) *Client {
	c, _ := New("http://127.0.0.1:1", Proxy{})
	c.http.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		answer := answers[0]
		answers = answers[1:]
		t.Cleanup(func() { server.Close() })
		go func() {
			_, _ = server.Read(make([]byte, 4096))
			_, _ = io.WriteString(server, answer)
		}()
		return client, nil
	}}
	return c
}

func TestASilentStoreIsGivenUpAndABusyOneAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := scripted(t, "").Info(t.Context(), "db", "")
		wantError(t, err, "no answer in 30s")

		c := scripted(t, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab")
		wantError(t, c.Fetch(t.Context(), fileOf(c, "abcde"), 5, io.Discard), "sent nothing for 30s")

		const busy = "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"
		info, err := scripted(t, busy, busy, "HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n"+`{"name":"db"}`).Info(t.Context(), "db", "")
		if info.Name != "db" {
			t.Errorf("after two busy answers: %v", err)
		}
		_, err = scripted(t, busy, busy, busy).Info(t.Context(), "db", "")
		wantError(t, err, "answered 503")
	})
}

// fileOf describes a file whose path is its content.
func fileOf(c *Client, content string) Download {
	return Download{URL: c.url + "/" + content, Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
}

func TestCache(t *testing.T) {
	var downloads atomic.Int32
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			http.Redirect(w, r, r.URL.Path+"?signed", http.StatusFound)
			return
		}
		downloads.Add(1)
		fmt.Fprint(w, r.URL.Path[1:])
	})
	cache := NewCache(t.TempDir(), 8)
	read := func(content string) {
		f, err := cache.Open(t.Context(), c, fileOf(c, content), 100)
		if err != nil {
			t.Error(err)
			return
		}
		defer f.Close()
		if got, err := io.ReadAll(f); string(got) != content {
			t.Errorf("got %q, %v; want %q", got, err, content)
		}
	}
	expect := func(when string, wantDownloads int32, wantFiles int) {
		t.Helper()
		if files, _ := os.ReadDir(cache.dir); downloads.Load() != wantDownloads || len(files) != wantFiles {
			t.Errorf("%s: %d downloads and %d files, want %d and %d", when, downloads.Load(), len(files), wantDownloads, wantFiles)
		}
	}

	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { read("aaaa") })
	}
	group.Wait()
	expect("after eight asks at once", 1, 1)

	if err := os.WriteFile(filepath.Join(cache.dir, fileOf(c, "aaaa").SHA256), []byte("aaab"), 0o600); err != nil {
		t.Fatal(err)
	}
	read("aaaa")
	expect("after damage", 2, 1)

	for want, d := range map[string]Download{
		"does not match the size and checksum": {URL: c.url + "/evil", Size: 4, SHA256: fileOf(c, "good").SHA256},
		"no checksum":                          {URL: c.url + "/good", Size: 4, SHA256: "../good"},
		"larger than the limit":                {URL: c.url + "/good", Size: 101, SHA256: fileOf(c, "good").SHA256},
	} {
		_, err := cache.Open(t.Context(), c, d, 100)
		wantError(t, err, want)
	}
	expect("after refusals", 3, 1)

	read("larger-than-the-cache")
	expect("after a file that cannot be kept", 4, 1)
	read("bbbb")
	read("cccc")
	expect("past the limit", 6, 2)
}

func TestAStoreIsReachedThroughItsProxy(t *testing.T) {
	seen := make(chan string, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- fmt.Sprint(r.Method, " ", r.Host, " ", r.Header.Get("Proxy-Authorization"))
		if r.Method == http.MethodConnect {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, `{"name":"db"}`)
	}))
	defer proxy.Close()
	address := proxy.Listener.Addr().String()
	for _, tc := range []struct {
		scheme       string
		proxy        Proxy
		seen, result string
	}{
		{"http", Proxy{HTTP: "http://me:secret@" + address}, "GET store.invalid Basic bWU6c2VjcmV0", "<nil>"},
		{"http", Proxy{HTTP: address, Except: "other.invalid"}, "GET store.invalid ", "<nil>"},
		{"https", Proxy{HTTPS: "http://me:secret@" + address}, "CONNECT store.invalid:443 Basic bWU6c2VjcmV0", "Forbidden; check charmhub-url and the proxy"},
		{"https", Proxy{HTTP: address}, "", "went direct"},
		{"http", Proxy{HTTP: address, Except: "localhost,.invalid"}, "", "went direct"},
	} {
		c, _ := New(tc.scheme+"://store.invalid", tc.proxy)
		c.http.Transport.(*http.Transport).DialContext = func(_ context.Context, network, to string) (net.Conn, error) {
			if to != address {
				return nil, fmt.Errorf("went direct to %s", to)
			}
			return net.Dial(network, to)
		}
		_, err := c.Info(t.Context(), "db", "")
		var got string
		if len(seen) > 0 {
			got = <-seen
		}
		if result := fmt.Sprint(err); got != tc.seen || !strings.Contains(result, tc.result) || strings.Contains(result, "secret") {
			t.Errorf("%s with %+v: the proxy saw %q, and the result is %s", tc.scheme, tc.proxy, got, result)
		}
	}
}
