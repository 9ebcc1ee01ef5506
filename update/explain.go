package update

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/override"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
)

// Explanation says where the values of a resource or a field come from.
type Explanation struct {
	// Location is what was asked for, with its file and the whole name of its resource.
	regraft.Location
	// Fields are the single values there, and those that were deleted, in the order of their lines.
	Fields   []FieldOrigin `json:"fields"`
	Warnings []string      `json:"warnings,omitempty"`
}

// FieldOrigin says where one value comes from.
type FieldOrigin struct {
	Path  regraft.FieldPath `json:"path"`
	Line  int               `json:"line,omitempty"`
	Value regraft.Value     `json:"value"`
	// Origin is a blueprint, a function of the package, a mandated mutator or a hand edit.
	Origin regraft.Cause `json:"origin"`
	// Detail puts the fields below into words.
	Detail string `json:"detail"`

	// Blueprint is set for [regraft.CauseUpstream]. In a chain of blueprints, it is the farthest from which the
	// value has come down unchanged.
	Blueprint regraft.Lock `json:"blueprint,omitzero"`
	// Step names the function that sets the field, and Input its setting, where those are known. For a blueprint's
	// value or an edit, they say what a render would replace it with.
	Step  string `json:"step,omitempty"`
	Input string `json:"input,omitempty"`
	// Replaced is the value that an edit replaced. It is absent if the edit added the field.
	Replaced regraft.Value `json:"replaced,omitzero"`
}

// Explain says where each value of a resource comes from, or of one field if at has a Path.
//
// The resource needs only its Kind, in any case, and its Name. Its Namespace, its Group and at's File tell
// namesakes apart, and a File alone stands for all in that file. What the package neither has nor had is
// [regraft.ErrNotFound], and the error gives the nearest names.
func (e *Engine) Explain(ctx context.Context, rev Revision, at regraft.Location, opts ...Option) (*Explanation, error) {
	e, ctx = e.with(opts), Batch(ctx)
	found, selection, err := e.inspectAt(ctx, rev, at)
	if err != nil {
		return nil, err
	}
	origins, err := selection.Explain(ctx)
	if err != nil {
		return nil, err
	}
	explanation := &Explanation{Location: selection.Location, Fields: []FieldOrigin{}, Warnings: found.Warnings}
	blueprints, err := e.findBlueprints(ctx, found.in.base, selection, origins)
	if err != nil {
		explanation.Warnings = append(explanation.Warnings, redact.URL(fmt.Sprintf("values may come from further up the chain of blueprints: %v", err)))
	}
	for i, origin := range origins {
		field := FieldOrigin{Path: origin.Path, Line: origin.Line, Value: origin.Value, Origin: origin.Cause, Step: origin.Setter.Step, Input: origin.Setter.Input}
		switch o := origin.Override; {
		case origin.Cause == regraft.CauseUpstream:
			field.Blueprint = blueprints[i]
			field.Blueprint.Repo = redact.URL(field.Blueprint.Repo)
		case o != nil:
			field.Replaced = o.Base
		}
		field.Detail = redact.URL(describeOrigin(origin, field.Blueprint))
		explanation.Fields = append(explanation.Fields, field)
	}
	return explanation, ctx.Err()
}

// inspectAt is inspect for one place in the package.
func (e *Engine) inspectAt(ctx context.Context, rev Revision, at regraft.Location) (*inspection, *override.Selection, error) {
	found, err := e.inspect(ctx, rev)
	if err == nil {
		err = found.RenderBase(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	selection, err := found.Select(at)
	if err != nil && len(found.Warnings) > 0 { // the resource may be in a file that cannot be read
		err = fmt.Errorf("%w; also, %s", err, found.Warnings[0])
	}
	if err != nil {
		return nil, nil, err
	}
	if dir := dirAround(found.foreign, selection.File); dir != "" {
		return nil, nil, fmt.Errorf("%s is in the subpackage %s, which has an upstream of its own; name that as the package", selection.Location, prose.OneLine(dir))
	}
	return found, selection, nil
}

// maxGenerations bounds a chain of blueprints, which a source that is not addressed by content could make circular.
const maxGenerations = 32

// findBlueprints returns for each origin the farthest blueprint from which its value has come down unchanged.
// If a blueprint cannot be read, it returns the error with the locks as far as they are known.
func (e *Engine) findBlueprints(ctx context.Context, base Snapshot, selection *override.Selection, origins []override.Origin) ([]regraft.Lock, error) {
	locks, inherited := make([]regraft.Lock, len(origins)), map[int]bool{}
	for i, origin := range origins {
		if origin.Cause == regraft.CauseUpstream {
			locks[i], inherited[i] = base.Lock, true
		}
	}
	ancestry, content, child, top := selection.Ancestry(), base.Content, base.Lock, "."
	for generation := 0; len(inherited) > 0 && generation < maxGenerations; generation++ {
		dir, parent := nearestUpstream(content, top, selection.File)
		if parent.Lock.Commit == "" {
			break
		}
		if isOnThisMachine(parent.Lock.Repo) && !isOnThisMachine(child.Repo) {
			return locks, fmt.Errorf("a remote blueprint cannot read the repository %s on this machine", parent.Lock.Repo)
		}
		snapshot, err := e.loadBase(ctx, parent.Lock, parent.Ref, nil)
		if err == nil {
			content, err = withSubtree(content, dir, snapshot.Content)
		}
		if err != nil {
			return locks, err
		}
		ancestry, child, top = ancestry.Up(content), parent.Lock, dir
		for i := range inherited {
			if ancestry.Holds(origins[i]) {
				locks[i] = parent.Lock
			} else {
				delete(inherited, i)
			}
		}
	}
	return locks, nil
}

// nearestUpstream returns the innermost package around a file that has a lock. It looks no higher than top.
func nearestUpstream(pkg *regraft.Package, top, file string) (string, subpackageUpstream) {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if upstream := upstreamAt(pkg, dir); upstream.Lock.Commit != "" || dir == top || dir == "." {
			return dir, upstream
		}
	}
}

func describeOrigin(origin override.Origin, blueprint regraft.Lock) string {
	var detail string
	switch o := origin.Override; {
	case origin.Cause == regraft.CauseUpstream:
		detail = blueprint.Ref.String()
	case o == nil:
		return describeSetter(origin.Setter)
	case o.Kind == regraft.Moved:
		return "moved by hand from " + o.Base.String()
	case o.Kind == regraft.Added:
		detail = "added by hand"
	case o.Kind == regraft.Removed:
		detail = "deleted by hand; was " + firstLine(o.Base.String())
	default:
		detail = "edited by hand; was " + firstLine(o.Base.String())
	}
	if origin.Setter.Step != "" {
		detail += "; a render replaces it by " + describeSetter(origin.Setter)
	}
	return detail
}

func describeSetter(setter override.Setter) string {
	step := cmp.Or(setter.Step, "a function")
	if setter.Input == "" {
		return step
	}
	return step + ", from the input " + setter.Input
}

func firstLine(text string) string {
	if first, _, hasMore := strings.Cut(text, "\n"); hasMore {
		return first + " ..."
	}
	return text
}
