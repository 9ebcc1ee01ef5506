package update

import (
	"context"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
)

// Checker tells what an update would break. Package update/check has one. It must be safe for concurrent use.
type Checker interface {
	Check(ctx context.Context, req CheckRequest) (*CheckResult, error)
}

// CheckRequest is a package before and after an update.
type CheckRequest struct {
	// Before is nil to ask what is wrong with After whatever came before it.
	Before, After *regraft.Package
	// Base is the upstream that Before was taken from, which tells the user's values from upstream's. It may be nil.
	Base *regraft.Package
	// Fix asks for [CheckResult.Fixed].
	Fix bool
}

// CheckResult is what a [Checker] found.
type CheckResult struct {
	// Findings each have an ID and a Check.
	Findings []regraft.Finding
	// Warnings name what could not be checked.
	Warnings []string
	// Fixed is After with the findings mended that have one sure mend. It is nil if none has.
	Fixed *regraft.Package
}

// FindingError says that an update was refused for what it would break. See [RefuseFindings].
type FindingError struct {
	// Findings are those that were not accepted.
	Findings []regraft.Finding
}

func (e *FindingError) Error() string {
	var text strings.Builder
	text.WriteString("the update would break something, so the package stays as it is:")
	for _, finding := range e.Findings {
		text.WriteString("\n  " + finding.String())
	}
	return text.String()
}

type checkSettings struct {
	checker      Checker
	fix, refuses bool
	accepted     []string
}

// WithChecker adds to [Result.Findings] what an update would break. Nil turns that off. It applies to
// Update and UpdateTasks, as do [WithFixes] and [RefuseFindings].
func WithChecker(checker Checker) Option {
	return func(e *Engine) { e.checks.checker = checker }
}

// WithFixes writes the mends that the checker offers, as changes with the cause [regraft.CauseFix].
func WithFixes() Option {
	return func(e *Engine) { e.checks.fix = true }
}

// RefuseFindings makes an update fail with a [*FindingError] if the checker finds anything whose ID is not accepted.
func RefuseFindings(accepted ...string) Option {
	return func(e *Engine) { e.checks.refuses, e.checks.accepted = true, accepted }
}

func (e *Engine) hasChecker() bool { return e.checks.checker != nil && !e.skipCheck }

func (e *Engine) askChecker(ctx context.Context, in inputs, out rendered, fix bool) (*CheckResult, error) {
	req := CheckRequest{Before: in.local.Content, After: out.content, Base: in.base.Content, Fix: fix}
	return e.checks.checker.Check(in.cache.Attach(ctx), req)
}

// fixFindings is the part of the stage check that mends the package, if the engine is asked to.
func (e *Engine) fixFindings(ctx context.Context, in inputs, unrendered *unrender.Result, merged combined, out rendered) (rendered, error) {
	if !e.hasChecker() || !e.checks.fix {
		return out, nil
	}
	checked, err := e.askChecker(ctx, in, out, true)
	if err != nil || checked.Fixed == nil {
		out.checked = checked
		return out, err
	}
	// A function may undo a mend, so the mended package is checked again.
	return applyFixes(in.cache, out, merged, checked.Fixed, func(mended combined) (rendered, error) {
		return e.render(ctx, in, unrendered, mended, e.keepingEdits(in))
	})
}

// runChecker is the part of the stage check that compares the package before and after. It returns nil if there is no checker.
func (e *Engine) runChecker(ctx context.Context, in inputs, out rendered) (checked *CheckResult, err error) {
	if !e.hasChecker() {
		return nil, nil
	}
	if checked = out.checked; checked == nil {
		if checked, err = e.askChecker(ctx, in, out, false); err != nil {
			return nil, err
		}
	}
	refused := slices.DeleteFunc(slices.Clone(checked.Findings), func(f regraft.Finding) bool { return slices.Contains(e.checks.accepted, f.ID) })
	if e.checks.refuses && len(refused) > 0 {
		return nil, &FindingError{Findings: refused}
	}
	return checked, nil
}

// applyFixes makes the mends in the unrendered package, so that they are edits like any other, and the
// result is still rendered once.
func applyFixes(cache *model.Cache, out rendered, merged combined, fixed *regraft.Package, rerender func(combined) (rendered, error)) (rendered, error) {
	unfixed, input := cache.Read(out.content), cache.Read(merged.content)
	mends := diff.Compare(unfixed, cache.Read(fixed), diff.Rendered())
	content, err := mends.InPaired(input, diff.PairRendered(unfixed, input), nil).Copy(mends.In(mends.After), mends.Leaves())
	if err != nil {
		return out, err
	}
	merged.content, merged.conflicts = content, unrender.Relocate(merged.conflicts, input, cache.Read(content))
	if out, err = rerender(merged); err != nil {
		return out, err
	}
	out.fixes = diff.Compare(unfixed, cache.Read(out.content), allValues).Changes(nil)
	return out, nil
}

// withChecks adds the checker's findings to a result, and names it as the cause of what it mended.
func (r rendered) withChecks(cache *model.Cache, checked *CheckResult, res *Result) *Result {
	if checked == nil {
		return res
	}
	res.Checked, res.Warnings = true, slices.Concat(res.Warnings, checked.Warnings)
	// Records have been added to the Kptfile since, which moves its lines.
	places := make([]regraft.Conflict, len(checked.Findings))
	for i, finding := range checked.Findings {
		places[i].Location = finding.Location
	}
	for i, place := range unrender.Relocate(places, cache.Read(r.content), cache.Read(res.Package)) {
		finding := checked.Findings[i]
		if finding.Line > 0 {
			finding.Line = place.Line
		}
		res.Findings = append(res.Findings, finding)
	}
	fixedIn := map[regraft.Location][]regraft.FieldPath{}
	for _, fix := range r.fixes {
		resource := diff.HolderOf(fix.Location)
		fixedIn[resource] = append(fixedIn[resource], fix.Path)
	}
	for i, change := range res.Changes {
		paths := fixedIn[diff.HolderOf(change.Location)]
		if slices.ContainsFunc(paths, func(path regraft.FieldPath) bool { return path.Contains(change.Path) }) {
			res.Changes[i].Cause, res.Changes[i].Step, res.Changes[i].Input = regraft.CauseFix, "", ""
		}
	}
	return res
}
