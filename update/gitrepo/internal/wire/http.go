package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

const refsPath = "/info/refs"

type httpRemote struct {
	config Config
	client func() (*http.Client, error)

	mu     sync.Mutex
	target httpTarget
}

// httpTarget is a repository's URL, with the credentials and headers that may be sent to that URL.
type httpTarget struct {
	base   *url.URL
	user   *url.Userinfo
	header http.Header
}

func newHTTPRemote(location string, config Config) (*httpRemote, error) {
	base, err := url.Parse(strings.TrimRight(location, "/"))
	if err != nil {
		return nil, errors.New("that is no valid URL")
	}
	r := &httpRemote{config: config, target: httpTarget{base, base.User, config.Header}}
	base.User = nil
	r.client = sync.OnceValues(r.newClient)
	return r, nil
}

func (r *httpRemote) newClient() (_ *http.Client, err error) {
	transport := &http.Transport{
		Proxy:               r.config.Proxy,
		DialContext:         r.config.Connections.dial,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     10 * time.Second,
	}
	if transport.Proxy == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if r.config.TLS != nil {
		transport.TLSClientConfig, err = r.config.TLS()
	}
	// Redirects are followed in send, which decides whether credentials may go along.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: noRedirects}, err
}

type httpSession struct {
	io.ReadCloser
	remote  *httpRemote
	service string
}

func (r *httpRemote) connect(ctx context.Context, service string) (session, error) {
	body, err := r.send(ctx, service, nil)
	return &httpSession{body, r, service}, err
}

func (r *httpRemote) resume(service string) session { return &httpSession{http.NoBody, r, service} }

func (s *httpSession) request(ctx context.Context, body []byte) (io.Reader, error) {
	response, err := s.remote.send(ctx, s.service, body)
	if err != nil {
		return nil, err
	}
	_ = s.Close()
	s.ReadCloser = response
	return response, nil
}

func (*httpSession) explainError(err error) error { return err }

// send posts body, or requests the refs if body is nil. As git does, send follows redirects only for
// the refs, and looks up credentials only after the server has asked for them.
func (r *httpRemote) send(ctx context.Context, service string, body []byte) (io.ReadCloser, error) {
	r.mu.Lock()
	at := r.target
	r.mu.Unlock()
	const maxRedirects = 10
	for redirects, credentialURL := 0, ""; ; {
		response, err := r.roundTrip(ctx, at, service, body)
		if err != nil {
			return nil, err
		}
		served := response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+service)
		challenged := response.StatusCode == http.StatusUnauthorized
		if credentialURL != "" && (served || challenged) && r.config.CredentialsTried != nil {
			r.config.CredentialsTried(ctx, credentialURL, served)
		}
		if served {
			r.mu.Lock()
			r.target = at
			r.mu.Unlock()
			return response.Body, nil
		}
		err = at.statusError(response)
		_ = response.Body.Close()
		switch target, noTarget := response.Location(); {
		case challenged && credentialURL == "" && r.config.Credentials != nil:
			credentialURL = at.urlWithUsername()
			at.user, err = r.credentials(ctx, credentialURL, err)
		case response.StatusCode/100 == 3 && noTarget == nil && body == nil && redirects < maxRedirects:
			redirects, credentialURL = redirects+1, ""
			at, err = at.redirect(target)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s httpTarget) urlWithUsername() string {
	named := *s.base
	if s.user != nil {
		named.User = url.User(s.user.Username())
	}
	return named.String()
}

func (r *httpRemote) credentials(ctx context.Context, location string, refusal error) (*url.Userinfo, error) {
	username, password, err := r.config.Credentials(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("%w: the server wants credentials: %w", regraft.ErrUnauthorized, err)
	}
	if username == "" && password == "" {
		return nil, refusal
	}
	return url.UserPassword(username, password), nil
}

func (r *httpRemote) roundTrip(ctx context.Context, at httpTarget, service string, body []byte) (*http.Response, error) {
	client, err := r.client()
	if err != nil {
		return nil, err
	}
	method, target := http.MethodPost, at.base.JoinPath(service)
	if body == nil {
		method, target = http.MethodGet, at.base.JoinPath(refsPath)
		target.RawQuery = "service=" + service
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Some hosts serve the protocol only to agents whose name starts like this.
	request.Header.Set("User-Agent", "git/2 (regraft)")
	request.Header.Set("Cache-Control", "no-cache")
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+service+"-request")
		request.Header.Set("Accept", "application/x-"+service+"-result")
	}
	for name, values := range at.header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	if password, hasPassword := at.user.Password(); hasPassword || at.user != nil && request.Header.Get("Authorization") == "" {
		request.SetBasicAuth(at.user.Username(), password)
	}
	response, err := client.Do(request)
	if err == nil {
		return response, nil
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, unreachable(errors.Unwrap(err), "if the server has a private CA, name its bundle (http.sslCAInfo in git's configuration)")
	}
	return nil, unreachable(errors.Unwrap(err), checkNetwork)
}

// redirect drops the credentials and headers if the new URL is on another server.
func (s httpTarget) redirect(target *url.URL) (httpTarget, error) {
	path, isRepository := strings.CutSuffix(target.Path, refsPath)
	moved := &url.URL{Scheme: target.Scheme, Host: target.Host, Path: path}
	switch {
	case target.Scheme != "https" && target.Scheme != s.base.Scheme:
		return s, fmt.Errorf("%w: the server redirects from %s to %s; if you trust that, name %s itself", regraft.ErrUnreachable, s.base.Scheme, target.Scheme, moved)
	case !isRepository:
		return s, fmt.Errorf("%w: the server redirects to %s, which may be a page to sign in; check the URL, and give credentials", regraft.ErrUnauthorized, moved)
	case !strings.EqualFold(target.Host, s.base.Host):
		return httpTarget{base: moved}, nil
	}
	return httpTarget{moved, s.user, s.header}, nil
}

func (s httpTarget) statusError(response *http.Response) error {
	answer := response.Status
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") && response.StatusCode >= http.StatusBadRequest {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		answer = strings.TrimSuffix(answer+": "+strings.TrimSpace(string(text)), ": ")
	}
	answer = printable(s.maskSecrets(answer))
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized && s.user == nil && len(s.header) == 0:
		return fmt.Errorf("%w: the server wants credentials (%s); provide them, as with a git credential helper", regraft.ErrUnauthorized, answer)
	case code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusNonAuthoritativeInfo:
		return fmt.Errorf("%w: the server refuses (%s); check that the credentials are current, and may do this", regraft.ErrUnauthorized, answer)
	case code == http.StatusProxyAuthRequired:
		return fmt.Errorf("%w: the proxy refuses (%s); put current credentials in its URL", regraft.ErrUnauthorized, answer)
	case code == http.StatusNotFound:
		return fmt.Errorf("%w: no repository is there, or it is private (%s); check the URL, and write REPO//DIR if it does not end in .git", regraft.ErrUnreachable, answer)
	case code == http.StatusOK:
		return fmt.Errorf("%w: the answer is a web page or a plain file, not git's smart protocol; give the URL that you would clone", regraft.ErrUnreachable)
	}
	err := fmt.Errorf("%w: the server answers %s; try again later", regraft.ErrUnreachable, answer)
	if isTemporaryStatus(response.StatusCode) {
		return &temporaryError{err, response.StatusCode, response.Header.Get("Retry-After")}
	}
	return err
}

// maskSecrets guards against a server that repeats what it was sent.
func (s httpTarget) maskSecrets(text string) string {
	password, hasPassword := s.user.Password()
	secrets := []string{password}
	if s.user != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(s.user.Username()+":"+password)))
	}
	if !hasPassword || password == "" {
		secrets = append(secrets, s.user.Username())
	}
	for _, values := range s.header {
		for _, value := range values {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	for _, secret := range secrets {
		if len(secret) > 3 {
			text = strings.ReplaceAll(text, secret, redact.Mask)
		}
	}
	return text
}
