package update

import (
	"context"
	"fmt"

	"github.com/regraft/regraft"
)

// Generator is a [regraft.Source] whose content depends on the package that takes it, as a Helm chart's does on
// the package's values. The engine takes such content from Generate, and shares none of it between packages.
// The source's Fetch returns what the content is made from.
type Generator interface {
	// Generate returns an upstream for each lock that the request names.
	Generate(ctx context.Context, req GenerateRequest) (*GenerateResult, error)
}

// GenerateRequest asks a [Generator] for the upstreams of one package.
type GenerateRequest struct {
	// Package is the package as it is stored. For a clone it is what [WithGeneratorInputs] gave, and may be nil.
	Package *regraft.Package
	// Name is a clone's name. It is empty if the package exists already, or if the caller gave none.
	Name string
	// Base is to be generated from the inputs that the package was last generated from, and Target
	// from its present inputs. Either may be zero, and both may be the same lock.
	Base, Target regraft.Lock
}

// GenerateResult holds a package for each lock of a [GenerateRequest] that is not zero. Each has a Kptfile.
type GenerateResult struct {
	Base, Target *regraft.Package
	// Warnings are passed on to the user of a clone or an update.
	Warnings []string
}

// lockVerifier is a source of package generated, in which a published version must keep its content.
type lockVerifier interface {
	// VerifyLock is asked before an update whose target is the package's own version under another Commit.
	// An error stops the update. It is not asked if [WithBase] names the base.
	VerifyLock(ctx context.Context, locked, now regraft.Lock) error
}

// inputComparer is a [Generator] of package generated, which can answer for [Status] without generating anything.
type inputComparer interface {
	// InputsChanged reports whether a package's inputs differ from those that it was last generated from.
	InputsChanged(pkg *regraft.Package) (bool, error)
}

// WithGeneratorInputs gives a [Generator] the files that a new package is generated from, such as a chart's values.
// It applies to Clone.
func WithGeneratorInputs(inputs *regraft.Package) Option {
	return func(e *Engine) { e.seed = inputs }
}

func (e *Engine) verifyLock(ctx context.Context, locked, now regraft.Lock) error {
	if locked.Commit == "" || locked.Commit == now.Commit || !isSameRef(locked.Ref, now.Ref) || e.base != (regraft.Ref{}) {
		return nil
	}
	verifier, err := extensionOf[lockVerifier](ctx, e.source, now.Ref)
	if verifier == nil {
		return err
	}
	return verifier.VerifyLock(ctx, locked, now)
}

// generatorOf returns nil if no source serves the lock, which the next fetch reports.
func (e *Engine) generatorOf(ctx context.Context, lock regraft.Lock) Generator {
	generator, _ := extensionOf[Generator](ctx, e.source, lock.Ref)
	return generator
}

func (e *Engine) isGenerated(ctx context.Context, lock regraft.Lock) bool {
	return !lock.IsZero() && e.generatorOf(ctx, lock) != nil
}

// generateBaseAndTarget is loadBaseAndTarget for a target that a generator serves.
func (e *Engine) generateBaseAndTarget(ctx context.Context, in inputs, target regraft.Lock) (inputs, error) {
	base, err := e.chooseBase(ctx, in.local, in.ref)
	if err != nil {
		return in, err
	}
	req := GenerateRequest{Package: in.local.Content, Target: target}
	switch {
	case e.isGenerated(ctx, base):
		req.Base = base
		if _, err = e.cached.Fetch(ctx, base); err != nil {
			err = fmt.Errorf("the locked version %s: %w", base.Ref, err)
		}
	case !base.IsZero():
		in.base, err = e.loadBase(ctx, base, in.ref, in.local.subpackages)
	}
	if err != nil {
		return in, noBaseIfNotFound(err)
	}
	generated, err := e.generatorOf(ctx, target).Generate(ctx, req)
	if err != nil {
		return in, err
	}
	in.target, in.warnings = Snapshot{Lock: target, Content: generated.Target}, generated.Warnings
	if !req.Base.IsZero() {
		in.base = Snapshot{Lock: base, Content: generated.Base}
	}
	if in.bringsNothing() {
		in.target = in.base
	}
	return in.withCache(ctx), nil
}

// loadBaseOf is loadBase for the root of a package, whose upstream may be generated from the package's content.
func (e *Engine) loadBaseOf(
	ctx context.Context, content *regraft.Package, lock regraft.Lock, now regraft.Ref, subpackages subpackageUpstreams,
) (Snapshot, error) {
	if !e.isGenerated(ctx, lock) {
		return e.loadBase(ctx, lock, now, subpackages)
	}
	generated, err := e.generatorOf(ctx, lock).Generate(ctx, GenerateRequest{Package: content, Base: lock})
	if err != nil {
		return Snapshot{}, fmt.Errorf("the locked version %s: %w", lock.Ref, err)
	}
	return Snapshot{Lock: lock, Content: generated.Base}, nil
}

// loadForClone is loadTarget for a new package of a name.
func (e *Engine) loadForClone(ctx context.Context, lock regraft.Lock, name string) (_ Snapshot, warnings []string, _ error) {
	if !e.isGenerated(ctx, lock) {
		upstream, err := e.loadTarget(ctx, lock)
		return upstream, nil, err
	}
	generated, err := e.generatorOf(ctx, lock).Generate(ctx, GenerateRequest{Package: e.seed, Name: name, Target: lock})
	if err != nil {
		return Snapshot{}, nil, err
	}
	return Snapshot{Lock: lock, Content: generated.Target}, generated.Warnings, nil
}
