package bulk

import (
	"context"
	"errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// interimEngine refuses the calls that the engine does not have yet. It goes once they are there.
type interimEngine struct{ *update.Engine }

func (interimEngine) Edit(context.Context, update.Revision, *regraft.Package, ...update.Option) (*update.Result, error) {
	return nil, errors.ErrUnsupported
}

func (interimEngine) Conflicts(context.Context, update.Revision, ...update.Option) ([]regraft.Conflict, error) {
	return nil, errors.ErrUnsupported
}

func (interimEngine) Settle(context.Context, update.Revision, map[string]regraft.Side, ...update.Option) (*update.Result, error) {
	return nil, errors.ErrUnsupported
}

func interimStrategyNamed(string) (update.Strategy, error) { return nil, errors.ErrUnsupported }
