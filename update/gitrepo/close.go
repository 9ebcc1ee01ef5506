package gitrepo

import "errors"

// Close releases the files and connections that the source holds open. Call it when no other call is running.
// The source stays usable: a later call opens what it needs again.
func (s *Source) Close() error { return s.client.close() }

// Close releases the files and connections that the store holds open, as [Source.Close] does.
func (s *Store) Close() error { return s.client.close() }

// Close releases the files and connections that the store holds open, as [Source.Close] does.
func (s *BranchStore) Close() error { return s.client.close() }

func (c *client) close() error {
	c.connections.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, db := range c.opened {
		errs = append(errs, db.Close())
	}
	return errors.Join(errs...)
}
