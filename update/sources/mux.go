// Package sources combines several kinds of [regraft.Source] into one, for an engine whose packages
// come from git, from OCI registries and from charts alike. Fill in a [Mux], and give it to the engine.
package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/repokind"
	"github.com/regraft/regraft/update/ocirepo"
)

// Mux is a [regraft.Source] that passes each call to the source for the repository's kind. A kind whose
// field is nil is refused with [errors.ErrUnsupported], so a program reaches only the kinds that it names.
// Later releases may add fields. Do not change a Mux that is in use.
type Mux struct {
	// Git serves every repository that is of no other kind.
	Git regraft.Source
	// OCI serves the repositories that begin with [ocirepo.Scheme].
	OCI regraft.Source
	// Generated serves release files, Helm charts and kustomizations: the repositories that begin with
	// "file+", "helm+" or "kustomize+". Package update/generated has such a source.
	Generated regraft.Source

	_ struct{} // makes callers name the fields
}

var _ regraft.Source = (*Mux)(nil)

// sourceFor is the one place that tells the kinds apart.
func (m *Mux) sourceFor(repo string) (regraft.Source, error) {
	source, kind := m.Git, "git"
	if strings.HasPrefix(repo, ocirepo.Scheme) {
		source, kind = m.OCI, "OCI"
	} else if prefix, _ := repokind.Split(repo); prefix != "" {
		source, kind = m.Generated, "release file, chart or kustomization"
	}
	if source == nil {
		return nil, fmt.Errorf("%s: %w: this program has no source for %s repositories", redact.URL(repo), errors.ErrUnsupported, kind)
	}
	return source, nil
}

// Resolve returns the lock that ref stands for now.
func (m *Mux) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	source, err := m.sourceFor(ref.Repo)
	if err != nil {
		return regraft.Lock{}, err
	}
	return source.Resolve(ctx, ref)
}

// Fetch returns the content that lock names.
func (m *Mux) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	source, err := m.sourceFor(lock.Repo)
	if err != nil {
		return nil, err
	}
	return source.Fetch(ctx, lock)
}

// Versions lists the released versions of the package that ref names.
func (m *Mux) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	source, err := m.sourceFor(ref.Repo)
	if err != nil {
		return nil, err
	}
	return source.Versions(ctx, ref)
}

// Close closes each source that is an [io.Closer].
func (m *Mux) Close() error {
	var errs []error
	for _, source := range []regraft.Source{m.Git, m.OCI, m.Generated} {
		if closer, ok := source.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}
