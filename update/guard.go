package update

import (
	"context"

	"github.com/regraft/regraft"
)

// WithGuardrails holds every change that the engine makes to guardrails. Nil turns that off.
func WithGuardrails(guardrails regraft.Guardrails) Option {
	return func(e *Engine) { e.guardrails = guardrails }
}

// Check holds content, such as a stored draft, to the guardrails of its repository and of the
// upstream that its lock names. It returns a [*regraft.ViolationError] if a rule is broken or a
// mandated mutator would change something, and otherwise whatever there is to warn of.
// An engine with no renderer takes content to be unrendered, and checks a rendered copy.
func (e *Engine) Check(ctx context.Context, content *regraft.Package, opts ...Option) ([]regraft.Finding, error) {
	e = e.with(opts)
	if e.guardrails == nil {
		return nil, nil
	}
	kptfile, err := content.Kptfile()
	if err != nil {
		return nil, err
	}
	return e.guardrails.Check(Batch(ctx), e.guardrailRequest(content, kptfile.Lock))
}

// guard checks the package of a result that is about to be handed out, and adds the warnings to it.
func (e *Engine) guard(ctx context.Context, res *Result) error {
	findings, err := e.Check(ctx, res.Package)
	res.Findings = append(res.Findings, findings...)
	return err
}

// mandated returns the functions that are required of content as a downstream of lock.
func (e *Engine) mandated(ctx context.Context, content *regraft.Package, lock regraft.Lock) (regraft.Pipeline, error) {
	if e.guardrails == nil {
		return regraft.Pipeline{}, nil
	}
	return e.guardrails.Mandated(ctx, e.guardrailRequest(content, lock))
}

func (e *Engine) guardrailRequest(content *regraft.Package, lock regraft.Lock) regraft.GuardrailRequest {
	return regraft.GuardrailRequest{Package: content, Lock: lock, Source: e.source, Unrendered: e.renderer == nil}
}
