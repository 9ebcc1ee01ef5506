// Package wire speaks version 0 of git's pack protocol over HTTP, SSH and plain TCP.
//
// It uses go-git's encodings but not its clients, which hide from their caller that a server
// wants multi-ack, drop atomic pushes in silence, and are configured for the whole process.
package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Config says how to reach a server. Its zero value works for one that is open to all.
type Config struct {
	Credentials      func(ctx context.Context, url string) (username, password string, err error)
	CredentialsTried func(ctx context.Context, url string, accepted bool)
	Header           http.Header
	Proxy            func(*http.Request) (*url.URL, error)
	TLS              func() (*tls.Config, error)
	SSH              *ssh.ClientConfig
	SSHCommand       []string
	// Connections, unless nil, gets each HTTP connection.
	Connections *Connections
}

// Remote is a repository on a server. It is safe for concurrent use.
type Remote struct {
	connect func(ctx context.Context, service string) (session, error)
	// resume starts a session after the refs. Only HTTP, where the server keeps no state, has it.
	resume func(service string) session
	// isDown means that the last call used up its retries.
	isDown atomic.Bool
}

// A session yields the server's refs, and then answers at most one request.
type session interface {
	io.ReadCloser
	request(ctx context.Context, body []byte) (io.Reader, error)
	// explainError adds the server's own message, if there is one, to a read error.
	explainError(err error) error
}

// New connects to nothing yet.
func New(location string, config Config) (*Remote, error) {
	endpoint, err := transport.NewEndpoint(location)
	if err != nil || endpoint.Host == "" || strings.ContainsFunc(endpoint.User+endpoint.Host+endpoint.Path, unicode.IsControl) {
		// The parser's message would quote a password.
		return nil, errors.New("that is no valid URL; write it as https://HOST/PATH or USER@HOST:PATH, and percent-encode special characters in a password")
	}
	if !strings.Contains(location, "://") && endpoint.Port == 22 {
		endpoint.Port = 0 // The parser filled it in, and ssh's configuration may know better.
	}
	switch endpoint.Protocol {
	case "http", "https":
		remote, err := newHTTPRemote(location, config)
		return &Remote{connect: remote.connect, resume: remote.resume}, err
	case "ssh", "git+ssh", "ssh+git":
		return &Remote{connect: sshRemote{endpoint, config}.connect}, nil
	case "git":
		return &Remote{connect: daemonRemote{endpoint}.connect}, nil
	}
	return nil, fmt.Errorf("%w: scheme %q; use https, ssh, http, git or file", errors.ErrUnsupported, endpoint.Protocol)
}

// Advertisement is the refs that a server offers.
type Advertisement struct {
	Refs gitdb.Refs
	// Head is the full name of the default branch, a commit, or empty.
	Head string

	capabilities *capability.List
}

// List returns the refs.
func (r *Remote) List(ctx context.Context) (advertised *Advertisement, err error) {
	err = r.withRetries(ctx, transport.UploadPackServiceName, func(_ session, a *Advertisement) error {
		advertised = a
		return nil
	})
	return advertised, err
}

func (r *Remote) withSession(ctx context.Context, service string, exchange func(session, *Advertisement) error) error {
	s, err := r.connect(ctx, service)
	if err == nil {
		defer s.Close()
		var advertised *Advertisement
		if advertised, err = readAdvertisement(s); err == nil {
			err = exchange(s, advertised)
		}
		if errors.Is(err, ErrInterrupted) {
			err = s.explainError(err)
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func readAdvertisement(from io.Reader) (*Advertisement, error) {
	buffered := bufio.NewReader(from)
	decoded := packp.NewAdvRefs()
	if err := decoded.Decode(buffered); err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		if strings.Contains(err.Error(), "no space after hash") || strings.Contains(err.Error(), "malformed zero-id ref") {
			return nil, gitdb.ErrSHA256
		}
		return nil, interrupted(err)
	}
	refs := make([]gitdb.Ref, 0, len(decoded.References))
	for name, hash := range decoded.References {
		if strings.HasPrefix(name, "refs/") && !strings.ContainsFunc(name, unicode.IsControl) {
			refs = append(refs, gitdb.Ref{Name: name, Hash: hash, Peeled: decoded.Peeled[name]})
		}
	}
	advertised := &Advertisement{Refs: gitdb.SortRefs(refs), capabilities: decoded.Capabilities}
	if decoded.Head != nil {
		advertised.Head = decoded.Head.String()
	}
	for _, symref := range decoded.Capabilities.Get(capability.SymRef) {
		if branch, isHead := strings.CutPrefix(symref, "HEAD:"); isHead {
			advertised.Head = branch
		}
	}
	return advertised, nil
}

// supported returns the wanted capabilities that the server has, each after a space.
func (a *Advertisement) supported(wanted ...capability.Capability) (chosen string) {
	for _, c := range wanted {
		if a.capabilities.Supports(c) {
			chosen += " " + c.String()
		}
	}
	return chosen
}

var (
	// ErrInterrupted means that an exchange broke off, which may not happen the next time.
	ErrInterrupted = errors.New("the exchange with the server broke off")
	// ErrDeclined means that the server ended the exchange with an error message.
	ErrDeclined = errors.New("it declines")
)

// interrupted, like unreachable, keeps only the text of its cause, so that callers do not mistake a
// network timeout for a cancelled context.
func interrupted(cause error) error {
	if refusal, ok := errors.AsType[*pktline.ErrorLine](cause); ok {
		return fmt.Errorf("%w: %w: %w (%s); check the URL", regraft.ErrUnreachable, ErrInterrupted, ErrDeclined, printable(refusal.Text))
	}
	return fmt.Errorf("%w: %w (%s); try again", regraft.ErrUnreachable, ErrInterrupted, printable(cause.Error()))
}

func unreachable(cause error, advice string) error {
	return fmt.Errorf("%w: %s; %s", regraft.ErrUnreachable, printable(cause.Error()), advice)
}

// printable shortens a server's message to one line without control characters.
func printable(text string) string {
	const maxBytes = 500
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	text = strings.Join(words, " ")
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

// serverMessages keeps the start of a server's side-band or standard error output.
type serverMessages struct{ text []byte }

func (r *serverMessages) Write(p []byte) (int, error) {
	const maxBytes = 4096
	r.text = append(r.text, p[:min(len(p), maxBytes-len(r.text))]...)
	return len(p), nil
}

func (r *serverMessages) String() string { return printable(string(r.text)) }
