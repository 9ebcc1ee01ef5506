package gitrepo

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"

	"golang.org/x/crypto/ssh"

	"github.com/regraft/regraft/update/gitrepo/internal/wire"
)

// Access says how to reach one repository. The zero Access reaches a public one over HTTP(S), and
// any that the user's SSH keys open.
type Access struct {
	// URL is used in place of the repository's name, like git's insteadOf. Locks keep the name.
	URL string
	// PushURL is where a [Store] writes, if that is not where it reads.
	PushURL string

	// Credentials is called when an HTTP server asks for them. The URL is the one that is asking,
	// which after a redirect may be on another host; it has a user's name if the repository's has.
	Credentials func(ctx context.Context, url string) (Credentials, error)
	// CredentialsTried is told whether the server took what Credentials gave for that URL, so that
	// they can be saved or forgotten.
	CredentialsTried func(ctx context.Context, url string, accepted bool)
	// Header is sent with each HTTP request, but not to another host after a redirect.
	Header http.Header
	// Proxy is as in [http.Transport]. Nil means [http.ProxyFromEnvironment].
	Proxy func(*http.Request) (*url.URL, error)
	// CABundle holds PEM certificates to trust besides the system's.
	CABundle []byte
	// ClientCertificate is shown to an HTTPS server that asks for one.
	ClientCertificate *tls.Certificate
	// InsecureSkipVerify accepts any certificate, so anyone on the way can pose as the server.
	InsecureSkipVerify bool

	// SSH has the keys and the check of the host's key. A user's name in the URL overrides its own.
	// Nil means the user's agent, keys, known_hosts and ~/.ssh/config.
	SSH *ssh.ClientConfig
	// SSHCommand is a program and its first arguments, to be run as git runs ssh. It overrides SSH.
	SSHCommand []string
}

// Credentials are for HTTP basic authentication. Most hosts take a token as the password.
// The zero value means that there are none.
type Credentials struct {
	Username, Password string
}

func (a Access) wireConfig() wire.Config {
	config := wire.Config{
		CredentialsTried: a.CredentialsTried, Header: a.Header, Proxy: a.Proxy, TLS: a.tlsConfig,
		SSH: a.SSH, SSHCommand: a.SSHCommand,
	}
	if a.Credentials != nil {
		config.Credentials = func(ctx context.Context, url string) (string, string, error) {
			credentials, err := a.Credentials(ctx, url)
			return credentials.Username, credentials.Password, err
		}
	}
	return config
}

func (a Access) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: a.InsecureSkipVerify}
	if a.ClientCertificate != nil {
		config.Certificates = []tls.Certificate{*a.ClientCertificate}
	}
	if len(a.CABundle) > 0 {
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(a.CABundle) {
			return nil, errors.New(`the CA bundle holds no certificate; it must be in PEM form, with "BEGIN CERTIFICATE" lines`)
		}
	}
	return config, nil
}
