package egress_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"clark/server/platform/egress"
)

func TestAddressesAreJudgedWithoutDialling(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		addresses          string
		byDefault, allowed bool
	}{
		{"8.8.8.8 2606:4700::1111 64:ff9b::808:808", true, true},
		{"127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fc00::1 224.0.0.1 255.255.255.255", false, true},
		{"::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1::1 2001::1 fec0::1", false, true},
		{"169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16", false, false},
	} {
		for text := range strings.FieldsSeq(tc.addresses) {
			address := netip.MustParseAddr(text)
			if byDefault, allowed := (egress.Guard{}).Check(address) == nil, egress.AnyPrivate().Check(address) == nil; byDefault != tc.byDefault || allowed != tc.allowed {
				t.Errorf("%s: by default %t and when allowed %t, want %t and %t", text, byDefault, allowed, tc.byDefault, tc.allowed)
			}
		}
	}
}

func TestOriginsHaveOneSpelling(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"HTTPS://Example.COM:443/v1?x": "https://example.com",
		"http://example.com:443":       "http://example.com:443",
		"http://[::1]:80/":             "http://[::1]",
		"ftp://example.com":            "",
		"example.com":                  "",
		"https://name:pw@example.com":  "",
	} {
		if got, err := egress.Origin(url); got != want || (err == nil) != (want != "") {
			t.Errorf("Origin(%q) = %q, %v; want %q", url, got, err, want)
		}
	}
}

func TestAClientKeepsToItsBounds(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left its origin") }))
	t.Cleanup(other.Close)
	mux := http.NewServeMux()
	mux.HandleFunc("/small", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 100)) })
	mux.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 101)) })
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.Handle("/within", http.RedirectHandler("/small", http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	get := func(guard egress.Guard, path string, silence time.Duration) error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil)
		response, err := guard.Client(egress.Bounds{Time: time.Minute, Silence: silence, Bytes: 100}).Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
		return err
	}
	for path, want := range map[string]error{"/within": nil, "/large": egress.ErrTooLarge, "/loop": egress.ErrRedirect, "/away": egress.ErrRedirect} {
		if err := get(egress.AnyPrivate(), path, time.Minute); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	if err := get(egress.AnyPrivate(), "/silent", time.Millisecond); !errors.Is(err, egress.ErrSilent) {
		t.Errorf("/silent: got %v", err)
	}
	if err := get(egress.Guard{}, "/small", time.Minute); !errors.Is(err, egress.ErrNotAllowed) {
		t.Errorf("the test's own server, unallowed: got %v", err)
	}
}
