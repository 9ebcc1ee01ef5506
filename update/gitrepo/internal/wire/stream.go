package wire

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/regraft/regraft"
)

// stream is a session with a program at the other end of a connection.
type stream struct {
	io.Reader
	in          io.Writer
	requestSent bool
	// disconnect ends the connection, and returns what the program wrote to its standard error.
	disconnect func() string
}

// newStream also disconnects when ctx ends, since nothing else stops a blocked read.
func newStream(ctx context.Context, out io.Reader, in io.Writer, disconnect func() string) *stream {
	once := sync.OnceValue(disconnect)
	stop := context.AfterFunc(ctx, func() { once() })
	return &stream{Reader: out, in: in, disconnect: func() string {
		stop()
		return once()
	}}
}

func (s *stream) request(_ context.Context, body []byte) (io.Reader, error) {
	s.requestSent = true
	// The server may answer before it has read everything. If writing fails, so does reading.
	go func() { _, _ = s.in.Write(body) }()
	return s, nil
}

func (s *stream) Close() error {
	if !s.requestSent {
		_ = pktline.NewEncoder(s.in).Flush()
	}
	s.disconnect()
	return nil
}

func (s *stream) explainError(err error) error {
	switch messages := s.disconnect(); {
	case messages == "":
		return err
	case s.requestSent:
		return fmt.Errorf("%w: %s", err, messages)
	case strings.Contains(strings.ToLower(messages), "denied") || strings.Contains(messages, "Host key verification failed"):
		return fmt.Errorf("%w: %q; check that your SSH key may use this repository, and that the host is known", regraft.ErrUnauthorized, messages)
	default:
		return fmt.Errorf("%w: %q; check the URL, and that you have access", regraft.ErrUnreachable, messages)
	}
}

// daemonRemote is a git:// URL.
type daemonRemote struct{ endpoint *transport.Endpoint }

func (r daemonRemote) connect(ctx context.Context, service string) (session, error) {
	const defaultPort = 9418
	address := net.JoinHostPort(strings.Trim(r.endpoint.Host, "[]"), strconv.Itoa(cmp.Or(r.endpoint.Port, defaultPort)))
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, unreachable(err, checkNetwork)
	}
	// If this fails, so does reading the refs.
	_ = pktline.NewEncoder(conn).Encodef("%s %s\x00host=%s\x00", service, r.endpoint.Path, strings.TrimSuffix(address, ":"+strconv.Itoa(defaultPort)))
	return newStream(ctx, conn, conn, func() string {
		_ = conn.Close()
		return ""
	}), nil
}
