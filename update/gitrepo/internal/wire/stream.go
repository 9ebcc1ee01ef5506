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
	in    io.Writer
	asked bool
	// hangUp ends the connection, and returns what the program wrote to its standard error.
	hangUp func() string
}

// newStream also hangs up when ctx ends, which is what stops a read.
func newStream(ctx context.Context, out io.Reader, in io.Writer, hangUp func() string) *stream {
	once := sync.OnceValue(hangUp)
	stop := context.AfterFunc(ctx, func() { once() })
	return &stream{Reader: out, in: in, hangUp: func() string {
		stop()
		return once()
	}}
}

func (s *stream) request(_ context.Context, body []byte) (io.Reader, error) {
	s.asked = true
	// The server may answer before it has read everything. If writing fails, so does reading.
	go func() { _, _ = s.in.Write(body) }()
	return s, nil
}

func (s *stream) Close() error {
	if !s.asked {
		_ = pktline.NewEncoder(s.in).Flush()
	}
	s.hangUp()
	return nil
}

func (s *stream) explain(err error) error {
	switch said := s.hangUp(); {
	case said == "":
		return err
	case s.asked:
		return fmt.Errorf("%w: %s", err, said)
	case strings.Contains(strings.ToLower(said), "denied") || strings.Contains(said, "Host key verification failed"):
		return fmt.Errorf("%w: %q; check that your SSH key may use this repository, and that the host is known", regraft.ErrUnauthorized, said)
	default:
		return fmt.Errorf("%w: %q; check the URL, and that you have access", regraft.ErrUnreachable, said)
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
