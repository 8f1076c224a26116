package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/cli/credential"
	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
)

const defaultURL = "http://127.0.0.1:8080"

// api is the registry's interface. Requests leave their namespace empty for the
// client to fill in.
type api = pb.SkillRegistryClient

func (a *app) registryURL() string {
	address := cmp.Or(a.url, os.Getenv("SKILLREG_URL"))
	if address == "" {
		logins, _ := credential.Read() // A failure is reported when the token is read.
		address = cmp.Or(logins.Current, defaultURL)
	}
	return strings.TrimRight(address, "/")
}

// connect returns the client that the global flags describe.
func (a *app) connect() (*client.Client, error) {
	if a.connection != nil {
		return a.connection, nil
	}
	token, err := a.token()
	if err != nil {
		return nil, err
	}
	a.connection, err = a.connectAs(token)
	return a.connection, err
}

func (a *app) connectAs(token string) (*client.Client, error) { return a.newClient(token, nil) }

// newClient returns a client for the registry. If checkRedirect is not nil, it must also allow each
// redirect.
func (a *app) newClient(token string, checkRedirect func(*http.Request, []*http.Request) error) (*client.Client, error) {
	transport, err := a.transport()
	if err != nil {
		return nil, err
	}
	c, err := client.New(client.Config{
		URL: a.registryURL(), Token: token, Namespace: a.namespace,
		HTTPClient: &http.Client{Transport: install.Watch(transport), CheckRedirect: checkRedirect},
	})
	if err != nil {
		return nil, usagef("%w", err)
	}
	return c, nil
}

// token returns the token to send. No flag takes the token itself, since other users could read it in the
// process list.
func (a *app) token() (string, error) {
	if a.tokenFile != "" {
		token, err := readText(a.tokenFile)
		if err != nil {
			return "", usagef("--token-file: %w", err)
		}
		if strings.TrimSpace(string(token)) == "" {
			return "", usagef("--token-file: %s is empty", a.tokenFile)
		}
		return string(token), nil
	}
	// A variable that is set but empty is a token that went missing, or a wish to
	// be anonymous. Neither should turn into the admin's.
	if token, set := os.LookupEnv("SKILLREG_TOKEN"); set && !a.foreignToken {
		return token, nil
	}
	logins, err := credential.Read()
	if err != nil {
		return "", err
	}
	if token, err := logins.Token(a.registryURL()); err != nil || token != "" {
		return token, err
	}
	return datadir.FindAdminToken(a.registryURL()), nil
}

// readText reads a text file, allowing for the byte order mark that Notepad and PowerShell write.
func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}

func (a *app) transport() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxImportJobs
	if a.caFile == "" {
		return transport, nil
	}
	pem, err := readText(a.caFile)
	if err != nil {
		return nil, usagef("--ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificate authorities: %w", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, usagef("--ca-file: %s holds no PEM certificate", a.caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}
