package tunneltest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

// Write makes a file that only its owner can read, with its folder, and returns the path.
func Write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Certificate returns a self-signed certificate for 127.0.0.1.
func Certificate() tls.Certificate {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	return donor.TLS.Certificates[0]
}

// WritePEM saves a certificate and its key in a temporary folder.
func WritePEM(t testing.TB, certificate tls.Certificate) (certFile, keyFile string) {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	save := func(name, kind string, der []byte) string {
		return Write(t, filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return save("cert.pem", "CERTIFICATE", certificate.Certificate[0]), save("key.pem", "PRIVATE KEY", key)
}

const nginxConfig = `daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {
    listen %s ssl;
    ssl_certificate %q;
    ssl_certificate_key %q;
    location / {
      proxy_pass %s;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    }
  }
}
`

// Nginx runs a real nginx with TLS in front of the upstream URL until the test
// ends, and returns its own URL.
func Nginx(t testing.TB, upstream string) string {
	t.Helper()
	program, dir, addr := servertest.Program(t, "nginx", "/usr/sbin"), t.TempDir(), apptest.FreeAddr(t)
	certFile, keyFile := WritePEM(t, Certificate())
	Write(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(nginxConfig, addr, certFile, keyFile, upstream))
	servertest.Run(t, process.Spec{
		Name: "nginx", Run: `exec "$BIN" -p "$DIR" -c nginx.conf -e stderr`, Ready: "tcp://" + addr,
		Env: map[string]string{"BIN": program, "DIR": dir},
	})
	return "https://" + addr
}
