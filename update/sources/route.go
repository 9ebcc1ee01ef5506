package sources

import (
	"context"

	"github.com/regraft/regraft"
)

// SourceFor returns the source for ref's kind of repository, so that an engine finds its optional interfaces.
func (m *Mux) SourceFor(_ context.Context, ref regraft.Ref) (regraft.Source, error) {
	return m.sourceFor(ref.Repo)
}
