package wire

import (
	"context"
	"net"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// stallTimeout is long, since a server can be silent while it packs or runs hooks.
	stallTimeout = 5 * time.Minute

	checkNetwork = "check the URL, the network and any proxy"
)

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails once nothing has passed either way for stallTimeout.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}
