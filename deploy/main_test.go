// Package deploy_test runs the shipped proxy configurations in the real proxies.
package deploy_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"clark/loadtest/rig"
	"clark/server/servertest"
)

var (
	proxies    = flag.String("proxies", "nginx", "which of nginx, caddy and traefik to test, each from the PATH")
	uploadTime = flag.Duration("upload", 2*time.Second, "how long the slow upload takes")
)

// The certificate of localhost, which this process and its browsers trust.
var certificatePEM, keyPEM, keyPin string

func TestMain(m *testing.M) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		log.Fatal(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	public, _ := x509.MarshalPKIXPublicKey(key.Public())
	pin := sha256.Sum256(public)
	certificatePEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	keyPEM, keyPin = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})), base64.StdEncoding.EncodeToString(pin[:])

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificatePEM))
	http.DefaultTransport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	servertest.Main(m)
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := rig.FreeAddress(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// startProxy runs a shipped configuration, with only its addresses and paths changed.
func startProxy(t *testing.T, name, address string, first, second *servertest.Node) {
	t.Helper()
	dir, plain := t.TempDir(), freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	write := func(file, content string) string {
		file = filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	shipped := func(file string, changes ...string) string {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return strings.NewReplacer(append(changes, "node1:8765", first.Address, "node2:8765", second.Address)...).Replace(string(content))
	}
	certificate, key := write("certificate.pem", certificatePEM), write("key.pem", keyPEM)

	proxy := &rig.Process{Dir: dir, Env: []string{"CLARK_HOST=localhost", "CLARK_CERTIFICATES=own"}}
	switch name {
	case "nginx":
		me, _ := user.Current()
		site := shipped("nginx.conf", "listen 80", "listen "+plain, "listen 443", "listen "+address, "clark.example.com", "localhost", "/etc/clark/tls", dir)
		for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
			site += fmt.Sprintf("%s_temp_path %s;\n", kind, kind)
		}
		config := write("nginx.conf", fmt.Sprintf("daemon off; user %s; pid nginx.pid; events {} http { access_log off;\n%s }", me.Username, site))
		proxy.Args = []string{"nginx", "-p", dir, "-e", "stderr", "-c", config}
	case "caddy":
		site := shipped("Caddyfile", "clark.example.com {", fmt.Sprintf("localhost:%s {\nbind 127.0.0.1\ntls %s %s", port, certificate, key))
		proxy.Args = []string{"caddy", "run", "--config", write("Caddyfile", "{\nadmin off\nauto_https disable_redirects\n}\n"+site)}
	case "traefik":
		write("dynamic/clark.yaml", shipped("traefik/dynamic/clark.yaml"))
		write("dynamic/tls.yaml", fmt.Sprintf("tls: {certificates: [{certFile: %q, keyFile: %q}]}", certificate, key))
		static := shipped("traefik/traefik.yaml", `":80"`, `"`+plain+`"`, `":443"`, `"`+address+`"`, `":8080"`, `"`+freeAddress(t)+`"`, "/etc/traefik", dir, "/acme/", dir+"/")
		proxy.Args = []string{"traefik", "--configFile", write("traefik.yaml", static)}
	default:
		t.Fatalf("there is no configuration for %q", name)
	}
	t.Cleanup(func() {
		if proxy.End(syscall.SIGTERM); t.Failed() {
			t.Log(proxy.LogTail())
		}
	})
	if err := proxy.Start(context.Background(), rig.Answers(first.Origin+"/ready")); err != nil {
		t.Fatal(err)
	}
}
