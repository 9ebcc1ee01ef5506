package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/override"
	"github.com/regraft/regraft/internal/unrender"
)

// ErrDerived means that a function sets a field, so that it is the function's input which must change.
var ErrDerived = errors.New("set by a function")

// Revert returns a revision without the overrides of a resource, a field or a file, which at names as for
// [Engine.Explain]. A deleted resource comes back, and an added one goes. Values that functions derived from
// a reverted one follow it, and no other byte changes.
//
// A field that a function sets, and that nobody has edited, is [ErrDerived]. The error names the input.
func (e *Engine) Revert(ctx context.Context, rev Revision, at regraft.Location, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	found, selection, err := e.inspectAt(ctx, rev, at)
	if err != nil {
		return nil, err
	}
	if fault := found.unrendered.Fault; fault != nil {
		return nil, fmt.Errorf("edits cannot be told from what functions made, since the base does not render: %w", fault)
	}
	var out recorded
	if selection.HasOverrides() {
		out.content, err = selection.Revert(ctx)
	} else {
		out.content, err = rev.Content, refuseDerived(ctx, selection)
	}
	if err != nil {
		return nil, err
	}
	findings, err := e.checkUnlessBroken(ctx, rev.Content, out.content)
	if err != nil {
		return nil, err
	}
	if out.earlier, err = e.Conflicts(ctx, Revision{Content: out.content}); err != nil {
		return nil, err
	}
	h, err := e.appendEditTask(ctx, rev, out.content, out.rendered)
	if err != nil {
		return nil, err
	}
	out.warnings = found.Warnings
	before := unrender.None(unrender.Functions{Cache: found.in.cache}, nil, rev.Content)
	return reportInPlace(found.in, before, out.withHistory(h), findings, regraft.CauseEdit), nil
}

// refuseDerived fails if functions set the selected field, or generate the selected resource.
func refuseDerived(ctx context.Context, selection *override.Selection) error {
	origins, err := selection.Explain(ctx)
	if err != nil {
		return err
	}
	isInherited := func(o override.Origin) bool { return o.Cause == regraft.CauseUpstream && o.Setter.Step == "" }
	if selection.Path == "" && slices.ContainsFunc(origins, isInherited) {
		return nil
	}
	for _, origin := range slices.DeleteFunc(origins, isInherited) {
		switch setter := origin.Setter; {
		case origin.Cause == regraft.CauseEdit:
			return fmt.Errorf("%s is an alias of what was edited; revert %s", origin.Location, origin.Override.Path)
		case setter.Input == "":
			return fmt.Errorf("%s is %w, %s; change or revert that step's configuration", origin.Location, ErrDerived, describeSetter(setter))
		default:
			return fmt.Errorf("%s is %w, %s; change or revert that input", origin.Location, ErrDerived, describeSetter(setter))
		}
	}
	return nil
}

// checkUnlessBroken holds a change to the guardrails, except for the violations that were there before. A package
// with several violations can so be mended one revert at a time.
func (e *Engine) checkUnlessBroken(ctx context.Context, before, after *regraft.Package) ([]regraft.Finding, error) {
	findings, err := e.Check(ctx, after)
	now, isViolation := errors.AsType[*regraft.ViolationError](err)
	if !isViolation {
		return findings, err
	}
	_, earlierErr := e.Check(ctx, before)
	was, wasViolation := errors.AsType[*regraft.ViolationError](earlierErr)
	if !wasViolation || addsViolation(was.Violations, now.Violations) {
		return nil, err
	}
	return findings, nil
}

// addsViolation reports whether some resource breaks a rule more often than before. Namespaces, files and lines
// are left out of the comparison, since a revert can change them and leave the violation as it is.
func addsViolation(before, after []regraft.Violation) bool {
	type subject struct{ rule, kind, name string }
	allowed := map[subject]int{}
	for _, v := range before {
		allowed[subject{v.Rule, v.Resource.Kind, v.Resource.Name}]++
	}
	for _, v := range after {
		key := subject{v.Rule, v.Resource.Kind, v.Resource.Name}
		if allowed[key] == 0 {
			return true
		}
		allowed[key]--
	}
	return false
}
