package porchclient

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

var _ update.Router = (*Source)(nil)

// SourceFor returns the fallback for a package that Porch has not published, and otherwise nil.
func (s *Source) SourceFor(ctx context.Context, ref regraft.Ref) (regraft.Source, error) {
	published, err := s.published(ctx, ref)
	if err != nil || len(published) > 0 {
		return nil, err
	}
	return s.fallback, nil
}
