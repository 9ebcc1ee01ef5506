package wire

import (
	"context"
	"net"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// idleTimeout is long, since a server can be silent while it packs or runs hooks.
	idleTimeout = 5 * time.Minute

	checkNetwork = "check the URL, the network and any proxy"
)

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return idleTimeoutConn{conn}, nil
}

// idleTimeoutConn fails once no data has been read or written for idleTimeout.
type idleTimeoutConn struct{ net.Conn }

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(idleTimeout))
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(idleTimeout))
	return c.Conn.Write(p)
}
