package update

import (
	"context"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// likeness is how a copy compares with one version of an upstream.
type likeness struct {
	// origins has the upstream identity of each resource of the copy that the upstream has too.
	origins map[placedResource]regraft.ResourceID
	// edits are the differences that no function made.
	edits []regraft.Change
	// values and lines count what differs. Lines break a tie, since they see comments too.
	values, lines int
	similarity    float64
	// isRelated says that the copy has anything of substance from the upstream.
	isRelated bool
	// renderFault says why what functions wrote counts among the edits.
	renderFault error
}

type placedResource struct {
	file string
	id   regraft.ResourceID
}

// compareCopy compares a copy with an upstream as the copy's own pipelines and inputs render it.
// Both have a Kptfile.
func compareCopy(ctx context.Context, functions unrender.Functions, upstream, content *regraft.Package) (like likeness, err error) {
	base, copied := functions.Cache.Read(upstream), functions.Cache.Read(content)
	pairings := []diff.Pairing{diff.PairIdentical(copied, base), diff.PairUpdated(copied, base)}
	if rendered := renderWithInputs(ctx, functions, upstream, copied); rendered != nil {
		back := diff.PairRendered(rendered, base)
		pairings = []diff.Pairing{
			diff.Chain(diff.PairIdentical(copied, rendered), back), pairings[0], diff.Chain(diff.PairUpdated(copied, rendered), back), pairings[1],
		}
	}
	like.origins = findOrigins(copied, pairings)
	like.isRelated = isRelated(copied, upstream, like.origins)
	if !like.isRelated {
		return like, ctx.Err()
	}

	marked, err := krm.Mark(upstream)
	if err != nil {
		return like, err
	}
	edited, err := withOriginMarks(content, like.origins)
	if err != nil {
		return like, err
	}
	if functions.Renderer != nil {
		unrendered, err := unrender.Package(ctx, functions, marked, edited)
		if err != nil {
			return like, err
		}
		edited, like.renderFault = unrendered.Unrendered.Content, unrendered.Fault
	}
	like.edits = editsBetween(marked, edited)
	for _, edit := range like.edits {
		like.values += max(countValues(edit.Base.Text), countValues(edit.Upstream.Text), 1)
	}
	like.lines = countDifferingLines(marked, edited)
	size := max(countPackageValues(upstream), countPackageValues(content), like.values, 1)
	like.similarity = 1 - float64(like.values)/float64(size)
	return like, nil
}

// renderWithInputs returns the upstream as the copy's pipelines and inputs render it, or nil if nothing was rendered.
// The result only serves to tell which resource is which, since functions rename them.
func renderWithInputs(ctx context.Context, functions unrender.Functions, upstream *regraft.Package, copied *model.Package) *model.Package {
	inputs, hasMutators := map[string]regraft.File{}, false
	for name, file := range copied.Content.All() {
		if krm.IsKptfile(name) || strings.Contains(textfile.Plain(file.Content), localConfigAnnotation) {
			inputs[name] = file
		}
		if !krm.IsKptfile(name) {
			continue
		}
		for _, kptfile := range copied.File(name).Documents() {
			for _, step := range kptfile.Value().Get("pipeline", "mutators").Items() {
				config := path.Join(path.Dir(name), step.Value.Text("configPath"))
				if file, exists := copied.Content.File(config); exists {
					inputs[config] = file
				}
				hasMutators = true
			}
		}
	}
	withInputs, err := upstream.Edit(inputs)
	if err != nil || functions.Renderer == nil || !hasMutators {
		return nil
	}
	rendered, err := functions.Renderer.Render(ctx, regraft.RenderRequest{Package: withInputs, SkipValidators: true})
	if err != nil {
		return nil // unrendering meets the same fault, and reports it
	}
	return functions.Cache.Read(rendered.Package)
}

const localConfigAnnotation = "config.kubernetes.io/local-config"

// namedDocuments returns the documents of a package that a kind and a name identify.
func namedDocuments(pkg *model.Package) (named []*model.Resource) {
	for name := range pkg.Content.All() {
		for _, document := range pkg.File(name).Documents() {
			if document.IsNamed() {
				named = append(named, document)
			}
		}
	}
	return named
}

// findOrigins tries the pairings from the surest to the least sure. No upstream resource is the origin of two.
func findOrigins(copied *model.Package, pairings []diff.Pairing) map[placedResource]regraft.ResourceID {
	origins, isClaimed := map[placedResource]regraft.ResourceID{}, map[*model.Resource]bool{}
	for _, pair := range pairings {
		for _, resource := range namedDocuments(copied) {
			at := placedResource{resource.Path, resource.Name}
			origin := pair(resource)
			if _, isKnown := origins[at]; isKnown || origin == nil || isClaimed[origin] || !origin.IsNamed() {
				continue
			}
			origins[at], isClaimed[origin] = origin.Name, true
			if !origin.Marks.IsZero() {
				origins[at] = origin.UpstreamID
			}
		}
	}
	return origins
}

// isRelated asks for a common resource. Local configuration, such as the package context, has the same names in
// most packages, so it counts only in a copy that has nothing else. A copy without resources needs a common file.
func isRelated(copied *model.Package, upstream *regraft.Package, origins map[placedResource]regraft.ResourceID) bool {
	var hasDeployed, sharesLocalConfig bool
	for _, resource := range namedDocuments(copied) {
		_, isShared := origins[placedResource{resource.Path, resource.Name}]
		switch isLocalConfig := resource.Value().Text("metadata", "annotations", localConfigAnnotation) == "true"; {
		case isLocalConfig:
			sharesLocalConfig = sharesLocalConfig || isShared
		case isShared:
			return true
		default:
			hasDeployed = true
		}
	}
	if hasDeployed || sharesLocalConfig {
		return !hasDeployed
	}
	for name := range copied.Content.All() {
		if _, isShared := upstream.File(name); isShared && (name != regraft.KptfileName || copied.Content.Len() == 1) {
			return true
		}
	}
	return false
}

// withOriginMarks marks each resource that has an origin and no marks yet.
func withOriginMarks(content *regraft.Package, origins map[placedResource]regraft.ResourceID) (*regraft.Package, error) {
	return krm.EditDocuments(content, nil, func(file string, root *yamldoc.Node) *yamldoc.Node {
		own, _ := krm.ID(root)
		origin, hasOrigin := origins[placedResource{file, own}]
		if _, marks := krm.TakeMarks(root); hasOrigin && marks.IsZero() {
			return krm.SetMarks(root, origin)
		}
		return root
	})
}

// countValues counts the lines that are neither blank nor a comment.
func countValues(text string) (count int) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			count++
		}
	}
	return count
}

func countPackageValues(pkg *regraft.Package) (count int) {
	for _, file := range pkg.All() {
		count += countValues(textfile.Plain(file.Content))
	}
	return count
}

func countDifferingLines(upstream, copied *regraft.Package) (count int) {
	lines := func(file regraft.File) []string { return textmerge.Lines(textfile.Plain(file.Content)) }
	for name, file := range upstream.All() {
		if other, _ := copied.File(name); other.Content != file.Content {
			for _, hunk := range textmerge.Diff(lines(file), lines(other)) {
				count += hunk.Old.Len() + hunk.New.Len()
			}
		}
	}
	return count
}
