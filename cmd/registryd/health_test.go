package main

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

// deployedProbes returns the commands of the image's and the manifest's probes.
func deployedProbes(t *testing.T) map[string][]string {
	dockerfile, err1 := os.ReadFile("../../deploy/Dockerfile")
	manifest, err2 := os.ReadFile("../../deploy/kubernetes/deployment.yaml")
	type probe struct{ Exec struct{ Command []string } }
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Liveness  probe `yaml:"livenessProbe"`
						Readiness probe `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	var image []string
	check := regexp.MustCompile(`(?s)HEALTHCHECK.*?CMD ([^\n]*)`).FindSubmatch(dockerfile)
	if err := errors.Join(err1, err2); err != nil || check == nil {
		t.Fatalf("found no HEALTHCHECK: %v", err)
	}
	if err := errors.Join(json.Unmarshal(check[1], &image), yaml.Unmarshal(manifest, &deployment)); err != nil {
		t.Fatal(err)
	}
	container := deployment.Spec.Template.Spec.Containers[0]
	return map[string][]string{"image": image, "liveness": container.Liveness.Exec.Command, "readiness": container.Readiness.Exec.Command}
}

func runProbe(t *testing.T, command []string) error {
	t.Helper()
	if len(command) < 2 || command[0] != "registryd" {
		t.Fatalf("the probe %q is no subcommand of registryd, so it cannot follow the TLS settings", command)
	}
	root := newRoot()
	root.SetArgs(command[1:])
	root.SetOut(io.Discard)
	return root.ExecuteContext(t.Context())
}

// writeCertificate writes one that no authority has signed.
func writeCertificate(t *testing.T) (certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	pair, dir := server.TLS.Certificates[0], t.TempDir()
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err := errors.Join(err,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return certFile, keyFile
}

func TestProbesFollowADaemonsLife(t *testing.T) {
	probes := deployedProbes(t)
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			var certFile, keyFile string
			if scheme == "https" {
				certFile, keyFile = writeCertificate(t)
			}
			reg := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) {
				c.TLSCert, c.TLSKey, c.ShutdownDelay = certFile, keyFile, time.Hour
			})
			address, err := url.Parse(reg.URL())
			if err != nil || address.Scheme != scheme {
				t.Fatalf("the daemon is at %s", reg.URL())
			}
			// As in the image, the setting names every address.
			t.Setenv("REGISTRYD_LISTEN", net.JoinHostPort("0.0.0.0", address.Port()))
			t.Setenv("REGISTRYD_TLS_CERT", certFile)
			t.Setenv("REGISTRYD_TLS_KEY", keyFile)
			expect := func(phase string, outcomes map[string]string) {
				t.Helper()
				for name, command := range probes {
					if got := fmt.Sprint(runProbe(t, command)); !strings.Contains(got, outcomes[name]) {
						t.Errorf("%s, the %s probe gave %s, want %s", phase, name, got, outcomes[name])
					}
				}
			}
			expect("while it serves", map[string]string{"image": "<nil>", "readiness": "<nil>", "liveness": "<nil>"})

			draining, finish := context.WithTimeout(t.Context(), time.Minute)
			stopped := make(chan error)
			go func() { stopped <- reg.Stop(draining) }()
			for runProbe(t, probes["readiness"]) == nil {
				time.Sleep(time.Millisecond)
			}
			expect("while it drains", map[string]string{"image": "is stopping", "readiness": "is stopping", "liveness": "<nil>"})

			finish()
			if err := <-stopped; err != nil {
				t.Error(err)
			}
			expect("once it has stopped", map[string]string{"image": "refused", "readiness": "refused", "liveness": "refused"})
		})
	}
}

func TestHealthWithoutTheDaemonsSettings(t *testing.T) {
	certFile, keyFile := writeCertificate(t)
	reg := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.TLSCert, c.TLSKey = certFile, keyFile })
	for listen, want := range map[string]string{
		strings.TrimPrefix(reg.URL(), "https://"): "<nil>",
		"8080": `--listen "8080"`,
	} {
		if err := runProbe(t, []string{"registryd", "health", "--listen", listen}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with --listen %s: got %v, want %q", listen, err, want)
		}
	}
}
