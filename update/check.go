package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
)

// validate is the part of the stage check that runs the validators, and then holds the package to its guardrails.
// It returns all findings so far.
func (e *Engine) validate(ctx context.Context, out rendered) ([]regraft.Finding, error) {
	findings := out.findings
	if e.skipCheck {
		return findings, nil
	}
	if out.rendering != nil {
		// The mandated validators are left to the guardrails.
		validated, err := e.renderer.Render(out.rendering.Package.Cache().Attach(ctx), regraft.RenderRequest{Package: out.content, Omit: out.mandated.Validators, SkipMutators: true})
		if err != nil {
			return nil, err
		}
		findings = slices.Concat(findings, validated.Findings)
	}
	ofGuardrails, err := e.Check(ctx, out.content)
	return slices.Concat(findings, ofGuardrails), err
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

// mandated returns the functions that are required of content as a downstream of lock.
func (e *Engine) mandated(ctx context.Context, content *regraft.Package, lock regraft.Lock) (regraft.Pipeline, error) {
	if e.guardrails == nil {
		return regraft.Pipeline{}, nil
	}
	return e.guardrails.Mandated(ctx, e.guardrailRequest(content, lock))
}

func (e *Engine) guardrailRequest(content *regraft.Package, lock regraft.Lock) regraft.GuardrailRequest {
	req := regraft.GuardrailRequest{Package: content, Lock: lock, Unrendered: e.renderer == nil, Steps: &e.steps}
	if e.source != nil {
		req.Source = e.cached
	}
	return req
}
