package regraft

import "context"

// Source is a place that upstream packages come from. It must be safe for concurrent use.
type Source interface {
	// Resolve returns the lock that ref stands for now. It asks anew each time, or once for a
	// batch, so that a long-lived process sees new and moved tags.
	Resolve(ctx context.Context, ref Ref) (Lock, error)
	// Fetch returns the content that lock names. The content never changes, so it may be cached forever.
	// A directory that is missing is [ErrNotFound], never an empty package.
	Fetch(ctx context.Context, lock Lock) (*Package, error)
	// Versions lists the released versions of the package that ref names, whatever ref.Version
	// says. Each is a Version that Resolve accepts; their order means nothing.
	Versions(ctx context.Context, ref Ref) ([]string, error)
}
