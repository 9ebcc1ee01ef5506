package promote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Edit is the package as a person would edit it to promote the images, before it is rendered again.
type Edit struct {
	Content *regraft.Package
	// ChangesInputs says that some image only follows once the functions have run.
	ChangesInputs bool
	Warnings      []string
}

// EditFields writes each image into its container, for a package whose functions are not to run.
func (p *Plan) EditFields() (edit Edit, err error) {
	stale := p.stale()
	for _, c := range stale {
		if unrender.HasSetter(c.field.Before) {
			edit.Warnings = append(edit.Warnings, fmt.Sprintf("%s has a setter, which is left as it is and will undo this in the next render", p.place(c)))
		}
	}
	edited, err := p.writeImages(p.to, stale)
	if err != nil {
		return Edit{}, err
	}
	edit.Content = edited.Content
	return edit, nil
}

func (p *Plan) stale() []container {
	return slices.DeleteFunc(slices.Clone(p.shared), func(c container) bool { return !c.isStale() })
}

// EditFieldsAndInputs writes each image into its container or, where a function would overwrite that, into the
// function's inputs. It finds those by trial renders, so it needs to know nothing of the function.
func (p *Plan) EditFieldsAndInputs(ctx context.Context, unrendered *unrender.Result) (Edit, error) {
	s := &search{Plan: p, functions: unrendered, inputs: map[*diff.Field]diff.Slot{}}
	stale := p.stale()
	withImages, err := p.writeImages(unrendered.Unrendered, stale)
	if err != nil {
		return Edit{}, err
	}
	trial, err := unrendered.RenderPlainly(ctx, withImages)
	if err != nil {
		return Edit{}, err
	}
	overwritten, inUnrendered := p.missedIn(trial.Package), p.view(unrendered.Unrendered)
	var literal, derived []container
	for _, c := range stale {
		// A function may set an image and yet pass over the wanted one, as set-image does once it has renamed it.
		if slices.Contains(overwritten, c) || !inUnrendered.Value(c.field).Equal(c.field.Before.Value) {
			derived = append(derived, c)
		} else {
			literal = append(literal, c)
		}
	}
	if len(derived) > 0 {
		if err := s.start(ctx, literal); err != nil {
			return Edit{}, err
		}
	}
	needsRender := false
	for _, c := range derived {
		err := s.steer(ctx, c)
		if err := unrendered.Interruption(ctx); err != nil {
			return Edit{}, err
		}
		if err != nil && slices.Contains(overwritten, c) {
			return Edit{}, err
		}
		// A hand edit that the functions do not yield would outlast the change of their inputs.
		if isHandEdit := s.view(s.first).Value(c.field).Text() != c.field.Before.Value.Value; isHandEdit || err != nil {
			literal = append(literal, c)
		}
		needsRender = needsRender || err == nil
	}
	edited, err := p.writeImages(p.to, literal)
	if err != nil {
		return Edit{}, err
	}
	if len(s.inputs) == 0 {
		return Edit{Content: edited.Content, ChangesInputs: needsRender}, nil
	}
	content, err := s.settings.InPaired(edited, diff.PairRendered(s.settings.Before, edited), nil).Write(s.inputs)
	return Edit{Content: content, ChangesInputs: true, Warnings: s.warnings}, err
}

// search looks for the inputs with which functions yield the wanted images.
type search struct {
	*Plan
	functions *unrender.Result
	// settings outlines the unrendered package, and inputs holds the new values that were found in it so far.
	settings *diff.Comparison
	inputs   map[*diff.Field]diff.Slot
	// first is the render with no new input, and current the one with those found so far.
	first    *model.Package
	current  *unrender.Rendering
	warnings []string
}

func (s *search) start(ctx context.Context, literal []container) error {
	pkg, err := s.writeImages(s.functions.Unrendered, literal)
	if err != nil {
		return err
	}
	var resources []*model.Resource
	for name := range pkg.Content.All() {
		resources = append(resources, pkg.File(name).Resources()...)
	}
	s.settings = diff.Outline(pkg, resources, diff.Values())
	if s.current, err = s.render(ctx, nil); err != nil {
		return err
	}
	s.first = s.current.Package
	return nil
}

// render renders the package with the inputs found so far, and then some more.
func (s *search) render(ctx context.Context, more map[*diff.Field]diff.Slot) (*unrender.Rendering, error) {
	values := maps.Clone(s.inputs)
	maps.Copy(values, more)
	content, err := s.settings.In(s.settings.Before).Write(values)
	if err != nil {
		return nil, err
	}
	return s.functions.RenderPlainly(ctx, s.to.Cache().Read(content))
}

func (s *search) imageIn(rendering *unrender.Rendering, c container) string {
	return s.view(rendering.Package).Value(c.field).Text()
}

// valueOf returns an input as it is with those found so far.
func (s *search) valueOf(f *diff.Field) diff.Slot {
	if slot, isSet := s.inputs[f]; isSet {
		return slot
	}
	return f.Before
}

// steer changes inputs so that the functions give a container its image. It looks in the functions' configuration
// first, and then in the other resources, from which a function may copy a value.
func (s *search) steer(ctx context.Context, c container) error {
	if s.imageIn(s.current, c) == c.want {
		return nil
	}
	for _, inConfiguration := range []bool{true, false} {
		values := s.solve(ctx, c, s.findFeeders(ctx, c, inConfiguration))
		if len(values) == 0 {
			continue
		}
		next, err := s.render(ctx, values)
		if err != nil {
			return fmt.Errorf("with the inputs for %s: %w", c.want, err)
		}
		if s.imageIn(next, c) != c.want {
			continue
		}
		missedBefore := s.missedIn(s.current.Package)
		for _, other := range s.missedIn(next.Package) {
			if !slices.Contains(missedBefore, other) {
				return s.missedError(next.Package, other)
			}
		}
		if err := s.checkSideEffects(ctx, c, values); err != nil {
			return err
		}
		maps.Copy(s.inputs, values)
		s.current = next
		return nil
	}
	at, step := s.view(s.current.Package).Location(c.field), "a function"
	for _, trace := range []unrender.Trace{s.current.OwnTrace, s.current.MandatedTrace} {
		if write, isWritten := trace.Last(at); isWritten {
			step = prose.OneLine(write.Step)
		}
	}
	return fmt.Errorf("%s is set by %s, and no value of its inputs was found that yields %q; change the inputs by hand, and render",
		s.place(c), step, c.want)
}

// checkSideEffects looks at what else each new input changes. A version may well show in a label or another image,
// which is worth a warning. Any other input, such as the name of an environment, must not cross over from the sibling.
func (s *search) checkSideEffects(ctx context.Context, c container, values map[*diff.Field]diff.Slot) error {
	for input := range s.settings.All() {
		slot, isChanged := values[input]
		if !isChanged {
			continue
		}
		alone, err := s.render(ctx, map[*diff.Field]diff.Slot{input: slot})
		if err != nil {
			return fmt.Errorf("with the inputs for %s: %w", c.want, err)
		}
		places := s.otherChanges(alone.Package, input)
		if len(places) == 0 {
			continue
		}
		at, others := s.settings.In(s.settings.Before).Location(input), prose.Abridge(places, 5, "; ")
		if slot.Value.Is(yamldoc.Scalar) && !carriesVersion(slot.Value.Value, c.want) {
			return fmt.Errorf("%s can become %q only through the input %s, which also sets %s; give the image an input of its own",
				s.place(c), c.want, at, others)
		}
		s.warnings = append(s.warnings, fmt.Sprintf("the input %s also sets %s", at, others))
	}
	return nil
}

// otherChanges returns the places at which a render departs from the current one, but for an input and the shared images.
func (s *search) otherChanges(next *model.Package, input *diff.Field) (places []string) {
	now := s.current.Package
	inNow := s.view(now)
	expected := []regraft.Location{s.settings.InPaired(now, diff.PairRendered(s.settings.Before, now), nil).Location(input)}
	for _, c := range s.shared {
		expected = append(expected, inNow.Location(c.field))
	}
	comparison := diff.Compare(now, next, diff.Rendered())
	before := comparison.In(now)
	for _, f := range comparison.Leaves() {
		at := before.Location(f)
		if !slices.ContainsFunc(expected, func(e regraft.Location) bool {
			return e.File == at.File && e.Resource == at.Resource && e.Path.Contains(at.Path)
		}) {
			places = append(places, at.String())
		}
	}
	return places
}

// carriesVersion reports whether an input holds the tag or digest of an image, or a numbered part of it.
func carriesVersion(input, image string) bool {
	_, version := splitImage(image)
	version = strings.TrimLeft(version, ":@")
	return version != "" && (strings.HasSuffix(input, version) || strings.Contains(version, input) && strings.ContainsAny(input, "0123456789"))
}
