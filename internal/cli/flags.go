package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// Flags are the flags of every operator's command.
type Flags struct {
	URL              string        `default:"http://127.0.0.1:7700" help:"A sidecar or backend: http://, https:// or unix:PATH."`
	AdminToken       string        `help:"Bearer token for /admin/." placeholder:"TOKEN"`
	AdminTokenFile   string        `help:"File that holds the admin token." placeholder:"FILE"`
	ServiceToken     string        `help:"Bearer token for /api/." placeholder:"TOKEN"`
	ServiceTokenFile string        `help:"File that holds the service token." placeholder:"FILE"`
	BackendCA        string        `name:"backend-ca" help:"PEM certificates to trust for an https:// URL." placeholder:"FILE"`
	Timeout          time.Duration `default:"2m" help:"How long to wait for each reply to begin."`
	JSON             bool          `name:"json" help:"Print JSON for scripts instead of a table."`
}

// Client checks the flags and returns the client that they describe. It makes no call.
func (f *Flags) Client() (*Client, error) {
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSHandshakeTimeout:   f.Timeout,
		ResponseHeaderTimeout: f.Timeout,
		MaxIdleConnsPerHost:   16,
	}
	client := &Client{http: &http.Client{Transport: transport}, address: f.URL, base: strings.TrimRight(f.URL, "/")}
	if socket, ok := strings.CutPrefix(f.URL, "unix:"); ok {
		transport.Proxy, transport.DialContext, client.base = nil, dialUnix(socket), "http://localhost"
	} else if !isBaseURL(f.URL) {
		return nil, fmt.Errorf("--url must be like http://127.0.0.1:7700 or unix:PATH, with no password or query")
	}
	var err error
	if client.adminToken, err = readToken("--admin-token", f.AdminToken, f.AdminTokenFile); err != nil {
		return nil, err
	}
	if client.serviceToken, err = readToken("--service-token", f.ServiceToken, f.ServiceTokenFile); err != nil {
		return nil, err
	}
	if f.BackendCA != "" {
		if transport.TLSClientConfig, err = trust(f.BackendCA); err != nil {
			return nil, fmt.Errorf("--backend-ca: %w", err)
		}
	}
	return client, nil
}

func isBaseURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" &&
		u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

func readToken(flag, token, file string) (string, error) {
	if file == "" {
		return token, nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s-file: %w", flag, err)
	}
	return strings.TrimSpace(string(content)), nil
}

func trust(file string) (*tls.Config, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return &tls.Config{RootCAs: roots}, nil
}
