package wire

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
)

// Connections are those that HTTP keeps open between requests, for any number of remotes. The zero value is ready to use.
type Connections struct {
	mu   sync.Mutex
	open map[*trackedConn]bool
}

// Close closes the connections that are open now. A later request makes a new one.
func (c *Connections) Close() {
	c.mu.Lock()
	open := slices.Collect(maps.Keys(c.open))
	c.mu.Unlock()
	for _, conn := range open {
		_ = conn.Close()
	}
}

func (c *Connections) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := dial(ctx, network, address)
	if err != nil || c == nil {
		return conn, err
	}
	tracked := &trackedConn{conn, c}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[*trackedConn]bool{}
	}
	c.open[tracked] = true
	return tracked, nil
}

type trackedConn struct {
	net.Conn
	among *Connections
}

func (c *trackedConn) Close() error {
	c.among.mu.Lock()
	delete(c.among.open, c)
	c.among.mu.Unlock()
	return c.Conn.Close()
}
