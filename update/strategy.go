package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks"
)

// Strategy combines a package with a new version of its upstream.
// It must be safe for concurrent use.
type Strategy interface {
	// Update is called once for each update. It sets the result's Package, which is to be unrendered, and its
	// Strategy, Conflicts, Findings and Warnings. The [Engine] does the rest: it moves the lock, renders,
	// records open conflicts, extends the task list and lists the changes.
	//
	// An open conflict can later be settled for upstream if its Upstream is what the target has at its Location.
	Update(ctx context.Context, req Request) (*Result, error)
}

// StrategyNamed returns the strategy merge, replay, fast-forward, force-delete-replace or copy-merge.
// No name, and kpt's resource-merge, mean merge.
func StrategyNamed(name string) (Strategy, error) {
	switch name {
	case "", "merge", "resource-merge":
		return Merge(), nil
	case "replay":
		return Replay(), nil
	case "fast-forward":
		return FastForward(), nil
	case "force-delete-replace":
		return ForceDeleteReplace(), nil
	case "copy-merge":
		return CopyMerge(), nil
	}
	return nil, fmt.Errorf("there is no strategy %q; choose merge, replay, fast-forward, force-delete-replace or copy-merge", name)
}

func (l localPackage) defaultStrategy() (Strategy, error) {
	strategy, err := StrategyNamed(l.kptfile.UpdateStrategy)
	if err != nil {
		return nil, &regraft.FileError{Path: regraft.KptfileName, Err: fmt.Errorf("upstream.updateStrategy: %w", err)}
	}
	return strategy, nil
}

// combined is what the stage strategy gives: the new package before it is rendered.
type combined struct {
	content   *regraft.Package
	strategy  string
	conflicts []regraft.Conflict
	findings  []regraft.Finding
	warnings  []string
	// moves are the renames that the strategy guessed.
	moves []regraft.Change
	// removesInput says that the stage render has work even with no renderer. See [unrender.Result.RemovesInput].
	removesInput bool
	// replayed is nil unless the strategy made a new task list.
	replayed *history
}

// runStrategy is the stage that combines the unrendered package with the target. It also moves the
// lock, since functions and guardrails read that from the Kptfile.
func (e *Engine) runStrategy(ctx context.Context, in inputs, unrendered *unrender.Result, strategy Strategy) (combined, error) {
	if in.base.Lock.IsZero() {
		strategy = Merge() // a lone Kptfile has nothing that another strategy could work on
	}
	policy := e.policyFor(in.local)
	req := Request{
		Local: in.local.Revision, Unrendered: unrendered.Unrendered.Content, Base: in.base, Target: in.target, Ref: in.ref,
		Decisions: e.decisions, Policy: policy, origin: &requestOrigin{engine: e, inputs: in, unrendered: unrendered},
	}
	if policy != nil {
		req.Policy = func(conflict regraft.Conflict) (regraft.Side, error) {
			if unrendered.RemovesInput(conflict) {
				return "", nil // the stage render decides it, with the fields that the input fed
			}
			return policy(conflict)
		}
	}
	out, err := e.combine(ctx, in, req, strategy)
	if err != nil {
		return out, err
	}
	merged := in.cache.Read(out.content)
	out.removesInput = e.renderer == nil && slices.ContainsFunc(out.conflicts, unrendered.RemovesInput)
	if _, isOurs := strategy.(builtinStrategy); !isOurs {
		// A caller's strategy may have started from Local, whose derived values must not be rendered again.
		if out.content, err = unrendered.Strip(out.content, in.cache.Read(in.target.Content)); err != nil {
			return out, err
		}
	}
	out.warnings = append(out.warnings, inventoryWarnings(in, out.content)...)
	out.content, err = krm.EditKptfileWith(in.cache, out.content, ".", func(root *yamldoc.Node) *yamldoc.Node {
		return krm.SetUpstream(root, in.ref, in.target.Lock)
	})
	if err != nil {
		return out, err
	}
	out.conflicts = unrender.Relocate(out.conflicts, merged, in.cache.Read(out.content))
	return out, nil
}

// builtinStrategy marks the strategies of this package.
type builtinStrategy interface{ isBuiltin() }

type builtin struct{}

func (builtin) isBuiltin() {}

// combine runs a strategy, once the subpackages whose upstream both sides changed are decided.
func (e *Engine) combine(ctx context.Context, in inputs, req Request, strategy Strategy) (combined, error) {
	if err := ctx.Err(); err != nil {
		return combined{}, err
	}
	req, ofSubpackages, err := e.alignSubpackages(ctx, req, in.local.subpackages)
	if err != nil {
		return combined{}, err
	}
	res, err := strategy.Update(ctx, req)
	switch {
	case err != nil:
		return combined{}, err
	case res == nil || res.Package == nil:
		return combined{}, errors.New("the strategy returned no package")
	}
	out := combined{
		content: res.Package, strategy: res.Strategy, findings: res.Findings, warnings: slices.Clip(res.Warnings),
		conflicts: slices.Concat(res.Conflicts, withSubpackageLines(ofSubpackages, res.Package)),
	}
	out.moves = slices.DeleteFunc(slices.Clone(res.Changes), func(change regraft.Change) bool { return change.Kind != regraft.Moved })
	if producesTarget(res.Tasks, res.Package, in.target.Lock) {
		out.replayed = &history{tasks: res.Tasks, content: res.Package}
	}
	return out, nil
}

// producesTarget reports whether a list's pins show that it takes the target, and gives content.
func producesTarget(list []tasks.Task, content *regraft.Package, target regraft.Lock) bool {
	if len(list) == 0 || list[len(list)-1].Pin == nil || list[len(list)-1].Pin.Digest != content.Digest() {
		return false
	}
	listed, err := tasks.Base(list, nil)
	return err == nil && isSameContent(listed.Lock, target)
}

// inventoryWarnings tells of each local inventory that the update, or only upstream, removed.
func inventoryWarnings(in inputs, result *regraft.Package) (warnings []string) {
	for name, file := range in.local.Content.All() {
		if after, _ := result.File(name); after != file && downstream.HoldsInventory(name, file) && !downstream.HoldsInventory(name, after) {
			warnings = append(warnings, name+": the update removes an inventory, so what was deployed with it is no longer pruned; delete that from the cluster first")
		}
	}
	for _, name := range in.base.inventoryFiles() {
		if kept, _ := result.File(name); !slices.Contains(in.target.inventoryFiles(), name) && downstream.HoldsInventory(name, kept) {
			warnings = append(warnings, name+": upstream removed its inventory, and this package's stays; make sure that no other copy shares it")
		}
	}
	return warnings
}
