// Package promote finds the edit that gives the containers of one package the images of its sibling.
package promote

import (
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// containerLists are the keys under which a pod spec has containers, at any depth of any kind.
var containerLists = []string{"containers", "initContainers", "ephemeralContainers"}

// Plan says which image each container of a package is to have.
type Plan struct {
	// OnlyInFrom and OnlyInTo are the containers that have no counterpart.
	OnlyInFrom, OnlyInTo []regraft.Location
	Warnings             []string

	to      *model.Package
	outline *diff.Comparison
	// shared holds the containers that both packages have, also those whose images agree already.
	shared []container
}

// container is the image field of a container, with the image that it is to have.
type container struct {
	field *diff.Field
	want  string
}

func (c container) isStale() bool { return c.field.Before.Value.Value != c.want }

// NewPlan pairs the containers of two packages by the upstream identity of their resources, and by their names.
func NewPlan(from, to *model.Package) *Plan {
	p := &Plan{to: to}
	p.outline = p.outlineWorkloads(to, "here")
	theirs := p.outlineWorkloads(from, "of the sibling")
	inFrom, paired := p.outline.InPaired(from, p.withoutGuesses(diff.PairIdentical(to, from), theirs), nil), map[regraft.Location]bool{}
	for _, image := range imageFields(p.outline) {
		name, wanted := image.Parent.Before.Value.Text("name"), inFrom.Value(image)
		if isImage(wanted) && inFrom.Value(image.Parent).Text("name") == name {
			p.shared, paired[inFrom.Location(image.Parent)] = append(p.shared, container{image, wanted.Value}), true
		} else {
			p.OnlyInTo = append(p.OnlyInTo, p.outline.In(to).Location(image.Parent))
		}
	}
	own := theirs.In(from)
	for _, image := range imageFields(theirs) {
		if at := own.Location(image.Parent); !paired[at] {
			p.OnlyInFrom = append(p.OnlyInFrom, at)
		}
	}
	if len(p.shared) == 0 {
		p.Warnings = append(p.Warnings, "the two packages have no container in common")
	}
	return p
}

// withoutGuesses returns a pairing that leaves a resource alone if a copy with the same tracking mark would fit as well.
// Likeness is no evidence here, since the image is what differs: production could get the image of a canary.
func (p *Plan) withoutGuesses(pair diff.Pairing, theirs *diff.Comparison) diff.Pairing {
	byMark := map[regraft.ResourceID][]*model.Resource{}
	for _, f := range slices.Concat(p.outline.Resources, theirs.Resources) {
		byMark[f.Before.Resource.UpstreamID] = append(byMark[f.Before.Resource.UpstreamID], f.Before.Resource)
	}
	return func(own *model.Resource) *model.Resource {
		partner := pair(own)
		if partner == nil || own.OwnID == partner.OwnID {
			return partner
		}
		fitsAsWell := func(other *model.Resource) bool {
			return other != own && other != partner &&
				(own.Path != partner.Path || other.Path == own.Path) && (own.Name.Name != partner.Name.Name || other.Name.Name == own.Name.Name)
		}
		if !slices.ContainsFunc(byMark[own.UpstreamID], fitsAsWell) {
			return partner
		}
		p.Warnings = append(p.Warnings, fmt.Sprintf("cannot tell which resource of the sibling is %s, since a copy has the same tracking marks; "+
			"remove the kpt-merge comment and the upstream-identifier annotation from the copy", own.Name))
		return nil
	}
}

// outlineWorkloads outlines the resources that may have containers, and warns of such files as cannot be read.
func (p *Plan) outlineWorkloads(pkg *model.Package, whose string) *diff.Comparison {
	var resources []*model.Resource
	for name, file := range pkg.Content.All() {
		if !slices.ContainsFunc(containerLists, func(key string) bool { return krm.MayMention(file.Content, key) }) {
			continue
		}
		if parsed := pkg.File(name); parsed.Fault != nil || parsed.Sealed {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the file %s %s is sealed or no valid YAML, so its containers are left out", prose.OneLine(name), whose))
		} else {
			resources = append(resources, parsed.Resources()...)
		}
	}
	options := diff.Values()
	options.Strict = true
	return diff.Outline(pkg, resources, options)
}

func imageFields(outline *diff.Comparison) (images []*diff.Field) {
	for f := range outline.All() {
		if isImageField(f) {
			images = append(images, f)
		}
	}
	return images
}

func isImageField(f *diff.Field) bool {
	return f.Parent != nil && !f.IsItem() && f.Key() == "image" && f.Parent.IsItem() &&
		slices.Contains(containerLists, f.Parent.Key()) && isImage(f.Before.Value)
}

func isImage(value *yamldoc.Node) bool { return value.IsString() && value.Value != "" }

// IsEmpty reports whether every shared container has its image already.
func (p *Plan) IsEmpty() bool { return !slices.ContainsFunc(p.shared, container.isStale) }

// Stale returns the images that the plan changes.
func (p *Plan) Stale() (images []regraft.Location) {
	for _, c := range p.stale() {
		images = append(images, p.place(c))
	}
	return images
}

// view finds the containers in another state of the package.
func (p *Plan) view(pkg *model.Package) *diff.View {
	return p.outline.InPaired(pkg, diff.PairRendered(p.to, pkg), nil)
}

// writeImages returns a state of the package with the wanted images in the fields of some containers.
func (p *Plan) writeImages(pkg *model.Package, containers []container) (*model.Package, error) {
	view, values := p.view(pkg), map[*diff.Field]diff.Slot{}
	for _, c := range containers {
		if own := view.Slot(c.field); own.Value.Is(yamldoc.Scalar) {
			values[c.field] = withString(own, c.want)
		}
	}
	content, err := view.Write(values)
	if err != nil {
		return nil, err
	}
	return pkg.Cache().Read(content), nil
}

// missedIn returns the shared containers that lack their image in a state of the package.
func (p *Plan) missedIn(pkg *model.Package) []container {
	view := p.view(pkg)
	return slices.DeleteFunc(slices.Clone(p.shared), func(c container) bool { return view.Value(c.field).Text() == c.want })
}

// Verify returns an error unless each shared container has its image in the package that is to be written.
func (p *Plan) Verify(result *model.Package) error {
	missed := p.missedIn(result)
	if len(missed) == 0 {
		return nil
	}
	return p.missedError(result, missed[0])
}

func (p *Plan) missedError(result *model.Package, c container) error {
	return fmt.Errorf("%s would have %q, not %q, since an input that it shares with another container, or a function, decides it; "+
		"give it an input of its own, or set it by hand", p.place(c), p.view(result).Value(c.field).Text(), c.want)
}

func (p *Plan) place(c container) regraft.Location { return p.outline.In(p.to).Location(c.field) }
