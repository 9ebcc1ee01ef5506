package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/regraft/regraft/internal/kustomize"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamldoc"
)

// checkKustomizations returns the findings of each kustomization, and those of plain that no build has overtaken.
// What a build gives is what a cluster gets, so it has the last word on the files that it reads.
func (r *run) checkKustomizations(ctx context.Context, trees []*kustomize.Tree, plain []finding) (findings []finding) {
	isBuilt := map[string]bool{}
	for _, tree := range trees {
		old := kustomize.Read(r.before, tree.File)
		hasFinding := slices.ContainsFunc(plain, func(f finding) bool { return tree.Files[f.path()] != 0 })
		switch {
		case ctx.Err() != nil, tree.IsComponent(), r.hasBefore && old == nil:
		case !r.mayBuildDifferently(old, tree) && (!hasFinding || tree.OnlyLists()):
		case tree.Obstacle != "":
			r.warnings = append(r.warnings, fmt.Sprintf("%s is not built, so its patches are not checked: %s", tree.File, tree.Obstacle))
		default:
			ofTree, s := r.checkTree(ctx, old, tree)
			findings = append(findings, ofTree...)
			if s != nil {
				findings = append(findings, r.checkObjects(ctx, s)...)
				for _, name := range slices.Concat(tree.Paths(), pathsOf(old)) {
					isBuilt[name] = true
				}
			}
		}
	}
	return append(findings, slices.DeleteFunc(plain, func(f finding) bool { return isBuilt[f.path()] })...)
}

func pathsOf(tree *kustomize.Tree) []string {
	if tree == nil {
		return nil
	}
	return tree.Paths()
}

// checkTree returns what no longer matches or builds. The scope is nil unless both sides build. Old may be nil.
func (r *run) checkTree(ctx context.Context, old, tree *kustomize.Tree) ([]finding, *scope) {
	var olds []kustomize.Object
	var oldErr error
	if old != nil {
		olds, oldErr = old.Build(ctx)
	}
	news, err := tree.Build(ctx)
	_, isBroken := errors.AsType[*kustomize.BuildError](err)
	findings, isExplained := r.checkEntries(ctx, old, tree, isBroken)
	switch faults := newFaults(old, tree); {
	case len(faults) > 0:
		for _, fault := range faults {
			findings = append(findings, reportBrokenBuild(fault))
		}
	case isBroken && oldErr == nil && !isExplained:
		findings = append(findings, reportBrokenBuild(kustomize.Fault{File: tree.File, Cause: err.Error()}))
	case err != nil && !isExplained:
		r.warnings = append(r.warnings, fmt.Sprintf("%s does not build here, so what it gives is not checked: %v", tree.File, err))
	}
	if err != nil || oldErr != nil {
		return findings, nil
	}
	s := r.newScope(builtObjects(olds, tree.File), builtObjects(news, tree.File))
	for _, name := range tree.Paths() {
		if tree.Files[name] == kustomize.Instruction {
			s.patches = append(s.patches, r.after.File(name).Resources()...)
		}
	}
	return findings, s
}

func builtObjects(built []kustomize.Object, file string) (objects []*object) {
	for _, b := range built {
		if o := newObject(b.Value, b.Source, file); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// newFaults returns the faults of tree that old, which may be nil, does not have.
func newFaults(old, tree *kustomize.Tree) []kustomize.Fault {
	return slices.DeleteFunc(slices.Clone(tree.Faults), func(fault kustomize.Fault) bool {
		return old != nil && slices.ContainsFunc(old.Faults, func(known kustomize.Fault) bool {
			return known.File == fault.File && known.Cause == fault.Cause
		})
	})
}

func reportBrokenBuild(fault kustomize.Fault) finding {
	// The fault is part of the cause, so that accepting one broken build does not accept every other.
	broken := finding{check: DeadPatch, file: fault.File, line: fault.Line, document: fault.Holder, cause: "build " + fault.Cause}
	broken.message = fmt.Sprintf("kustomize will not build this: %s. Correct that before you apply", fault.Cause)
	if fault.Holder != nil {
		broken.field = topOf(fault.Holder.Value()).at(fault.Steps...)
	}
	return broken
}

// mayBuildDifferently is false if the update changes nothing in a tree that kustomize picks resources or
// fields by. That spares most updates a build, which costs many times what the rest does.
func (r *run) mayBuildDifferently(old, tree *kustomize.Tree) bool {
	if old == nil {
		return true
	}
	onlyLists, testsValues := tree.OnlyLists(), r.hasTestOperation(tree)
	isAlike := func(a, b *model.Resource) bool {
		return a.Name == b.Name && (onlyLists && a.IsNamed() || hasSameHandles("", a.Value(), b.Value(), false))
	}
	return slices.ContainsFunc(r.changed, func(name string) bool {
		before, after := r.before.File(name), r.after.File(name)
		switch {
		case tree.Files[name] == 0 && old.Files[name] == 0:
			return false
		case before.YAML() == nil || after.YAML() == nil:
			return true
		case tree.Files[name] == kustomize.Instruction, testsValues:
			return !before.SameText(after)
		}
		return !slices.EqualFunc(before.Resources(), after.Resources(), isAlike)
	})
}

var testOperation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`op[\\"']*\s*:[\s\\"']*test\b`) })

// hasTestOperation reports whether a JSON patch of the tree may test a value, so that any change can fail the build.
func (r *run) hasTestOperation(tree *kustomize.Tree) bool {
	for name, role := range tree.Files {
		if file, _ := r.after.Content.File(name); role == kustomize.Instruction && testOperation().MatchString(textfile.Plain(file.Content)) {
			return true
		}
	}
	return false
}

// payloadKeys hold values that nothing in a kustomization usually picks by.
var payloadKeys = []string{"replicas", "resources", "data", "stringData", "value", "args", "command"}

// hasSameHandles reports whether two values differ only in the tags of images, and in scalars at or below payloadKeys.
func hasSameHandles(key string, a, b *yamldoc.Node, isPayload bool) bool {
	isPayload = (isPayload || slices.Contains(payloadKeys, key)) && key != "name"
	switch {
	case a.Equal(b):
		return true
	case a == nil || b == nil || a.Kind != b.Kind:
		return false
	case a.Is(yamldoc.Scalar) && key == "image":
		return listkeys.ImageRepository(a.Value) == listkeys.ImageRepository(b.Value)
	case a.Is(yamldoc.Scalar):
		return isPayload
	}
	return slices.EqualFunc(a.Entries(), b.Entries(), func(x, y *yamldoc.Entry) bool {
		return x.Key == y.Key && hasSameHandles(x.Key, x.Value, y.Value, isPayload)
	})
}
