package update

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks"
)

// conflictPlaces says where a conflict is that no merge or render raises: one that a caller's strategy or
// an eval task reported, one over a lost input, and one that only an earlier release's rules raised.
type conflictPlaces struct {
	subjects []string
	// found has the places of a record's Fields that are unedited.
	found []place
	// upstream is the package whose values are upstream's side.
	upstream *regraft.Package
	// siblings are more keys of the same mapping, which exclude the field and are decided with it.
	siblings []string
	isStrict bool
}

// findByFields finds a conflict whose record names its fields. It is open while any of them is unedited.
func (f *finder) findByFields(ctx context.Context, rec conflictRecord) (openConflict, bool, error) {
	upstream, err := f.upstreamOfTask(ctx, rec.Task)
	if err != nil {
		return openConflict{}, false, err
	}
	places := f.locator(nil, upstream, false).find(slices.Collect(maps.Keys(rec.Fields)))
	if len(places) == 0 {
		return openConflict{}, false, errNotFoundAgain
	}
	places = slices.DeleteFunc(places, func(p place) bool {
		return p.fingerprint() != rec.Fields[p.subject] || rec.Kind != regraft.InputLost && p.agrees()
	})
	if len(places) == 0 {
		return openConflict{}, false, nil
	}
	c := openConflict{places: &conflictPlaces{found: places, upstream: upstream}}
	var locations []regraft.Location
	var local, theirs []regraft.Value
	for _, p := range places {
		c.places.subjects = append(c.places.subjects, p.subject)
		locations, local, theirs = append(locations, p.location()), append(local, p.value(localSide)), append(theirs, p.value(upstreamSide))
	}
	if rec.Kind == regraft.InputLost {
		if isRendered := f.setRenderedValues(ctx, c.places, places, theirs); isRendered && slices.Equal(local, theirs) {
			return openConflict{}, false, nil // an input feeds the fields again
		}
	}
	c.Conflict = regraft.Conflict{
		Subject: rec.Subject, Kind: rec.Kind, Location: locations[0], Kept: regraft.Local, Task: rec.Task, Step: rec.Step, Input: rec.Input,
		Local: unrender.ListValues(locations, local), Upstream: unrender.ListValues(locations, theirs),
	}
	return c, true, nil
}

// setRenderedValues replaces upstream's values with what taking them and rendering gives, and reports whether the functions could run.
func (f *finder) setRenderedValues(ctx context.Context, taken *conflictPlaces, places []place, values []regraft.Value) bool {
	content, err := taken.takeUpstream(f.in.cache, f.in.local.Content)
	if err != nil {
		return false
	}
	in := f.in
	in.local.Content = content
	out, err := f.engine.renderAgain(ctx, in)
	if err != nil {
		return false
	}
	for i, p := range places {
		if p.field != nil {
			values[i] = p.field.Describe(p.outline.In(in.cache.Read(out.content)).Value(p.field))
		}
	}
	return true
}

// upstreamOfTask returns the package's upstream or, for an index above 0, what that eval task makes of the package.
func (f *finder) upstreamOfTask(ctx context.Context, index int) (*regraft.Package, error) {
	list := f.in.local.Tasks
	switch {
	case index == 0:
		return f.in.target.Content, nil
	case index >= len(list) || list[index].Type != tasks.TypeEval:
		return nil, errNotFoundAgain
	}
	return f.engine.runEval(ctx, f.in.local.Revision, list[index])
}

// findBySubject finds the place of a conflict that no merge or render raises now, and tells by its
// fingerprint whether that is because the place was edited.
func (f *finder) findBySubject(ctx context.Context, rec conflictRecord) (openConflict, bool, error) {
	in, err := f.inputsSince(ctx, rec)
	if err != nil && rec.Kind != regraft.Overwritten {
		return openConflict{}, false, err
	}
	locator := f.locator(in.base.Content, in.target.Content, rec.Kind != regraft.Overwritten)
	places := locator.find([]string{rec.Subject})
	if len(places) == 0 {
		if rec.Kind == regraft.Overwritten {
			return openConflict{}, false, nil // its subject comes from local's field, which is gone
		}
		return openConflict{}, false, errNotFoundAgain
	}
	p := places[0]
	c := openConflict{places: &conflictPlaces{subjects: []string{rec.Subject}, upstream: in.target.Content, isStrict: locator.isStrict}}
	for _, c.places.siblings = range p.exclusiveGroups(rec.Kind) {
		c.Conflict = regraft.Conflict{
			Subject: rec.Subject, Kind: rec.Kind, Location: p.location(), Kept: regraft.Local,
			Base: p.value(baseSide, c.places.siblings...), Local: p.value(localSide, c.places.siblings...), Upstream: p.value(upstreamSide, c.places.siblings...),
		}
		if fingerprintOf(c.Conflict) != rec.Seen && !p.hasSealedHunk(rec.Seen) && p.fingerprintWithUsageMark(c.Conflict) != rec.Seen {
			continue
		}
		if rec.Kind == regraft.Overwritten {
			return f.confirmOverwritten(ctx, c, p)
		}
		return c, c.Local != c.Upstream, nil
	}
	return openConflict{}, false, nil
}

// fingerprintWithUsageMark returns the fingerprint that the first release gave a conflict over a whole
// resource. That release took kpt's usage mark for a part of the local value.
func (p place) fingerprintWithUsageMark(c regraft.Conflict) string {
	if p.field != nil && p.field.Parent == nil {
		if local := p.views[localSide].Slot(p.field); local.Resource != nil && local.Value != nil {
			c.Local = p.field.Describe(local.Resource.Marks.RestoreUsage(local.Value))
		}
	}
	return fingerprintOf(c)
}

// confirmOverwritten renders the package as it is, as the release did that recorded the conflict. If the
// field stays as it is, someone has set the input.
func (f *finder) confirmOverwritten(ctx context.Context, c openConflict, p place) (openConflict, bool, error) {
	out, err := f.engine.renderer.Render(ctx, regraft.RenderRequest{Package: f.in.local.Content, SkipValidators: true, Trace: true})
	if fnfault.IsCutShort(err) {
		return c, true, err
	} else if err != nil || p.field == nil {
		return c, true, ctx.Err()
	}
	view := p.outline.In(f.in.cache.Read(out.Package))
	write, _ := unrender.NewTrace(out.Writes).Last(view.Location(p.field))
	c.Step, c.Input = write.Step, write.Input
	upstream := []regraft.Value{c.Upstream}
	f.setRenderedValues(ctx, c.places, []place{p}, upstream)
	c.Upstream = upstream[0]
	return c, !view.Value(p.field).Equal(p.views[localSide].Value(p.field)), nil
}

// recordByLocation returns a record that names the conflict's field, if the upstream or an eval task has
// the conflict's upstream value there. Otherwise nothing could settle it for upstream, and rec stays as it is.
func (f *finder) recordByLocation(ctx context.Context, c regraft.Conflict, rec conflictRecord) conflictRecord {
	sources := []int{0}
	for index, task := range slices.Backward(f.in.local.Tasks) {
		if task.Type == tasks.TypeEval {
			sources = append(sources, index)
		}
	}
	for _, index := range sources {
		upstream, err := f.upstreamOfTask(ctx, index)
		if err != nil {
			continue
		}
		for _, p := range f.locator(nil, upstream, false).findAt(c.Location) {
			if saysTheSame(p.value(upstreamSide), c.Upstream) {
				rec.Fields, rec.Task, rec.Step, rec.Input = map[string]string{p.subject: p.fingerprint()}, index, c.Step, c.Input
				return rec
			}
		}
	}
	return rec
}

// saysTheSame compares two values as text, and failing that as YAML.
func saysTheSame(a, b regraft.Value) bool {
	if a.Present != b.Present || strings.TrimSpace(a.Text) == strings.TrimSpace(b.Text) {
		return a.Present == b.Present
	}
	parse := func(value regraft.Value) *yamldoc.Node {
		if file, err := yamldoc.Parse("value.yaml", value.Text); err == nil && len(file.Docs) == 1 {
			return file.Docs[0].Root
		}
		return nil
	}
	first, second := parse(a), parse(b)
	return first != nil && (first.Equal(second) || first.Is(yamldoc.Scalar) && first.Value == b.Text)
}

func (f *finder) fingerprintFields(subjects []string) map[string]string {
	fields := map[string]string{}
	for _, p := range f.locator(nil, f.in.target.Content, false).find(subjects) {
		fields[p.subject] = p.fingerprint()
	}
	// A field that neither package has is one that a function now adds.
	for _, subject := range subjects {
		if fields[subject] == "" {
			fields[subject] = fingerprint("")
		}
	}
	return fields
}

// locatorKey is what a finder's locators differ in.
type locatorKey struct {
	base, upstream *regraft.Package
	isStrict       bool
}

func (f *finder) locator(base, upstream *regraft.Package, isStrict bool) *locator {
	key := locatorKey{base, upstream, isStrict}
	if f.locators[key] == nil {
		f.locators[key] = newLocator(f.in.cache, base, upstream, f.in.local.Content, isStrict)
	}
	return f.locators[key]
}

// fieldsIn returns a record's Fields for a later state of the package, in which a name that is part of a
// subject may have changed. A field whose resource is gone is left out.
func (c *conflictPlaces) fieldsIn(later *model.Package) map[string]string {
	fields, views := map[string]string{}, map[*diff.Comparison]*diff.View{}
	for _, p := range c.found {
		if p.field == nil || p.outline.Before != p.sides[localSide] {
			fields[p.subject] = p.fingerprint()
			continue
		}
		if views[p.outline] == nil {
			views[p.outline] = p.outline.InPaired(later, diff.PairRendered(p.outline.Before, later), nil)
		}
		if view := views[p.outline]; view.Value(p.field) != nil {
			fields[view.Subject(p.field)] = p.fingerprint()
		}
	}
	return fields
}

// takeUpstream returns content with upstream's values at the places.
func (c *conflictPlaces) takeUpstream(cache *model.Cache, content *regraft.Package) (_ *regraft.Package, err error) {
	// The places of one outline are written together. Each write makes a new package, in which the rest are found anew.
	for subjects := slices.Clone(c.subjects); len(subjects) > 0; {
		places := newLocator(cache, nil, c.upstream, content, c.isStrict).find(subjects)
		if len(places) == 0 {
			break
		}
		if i := slices.IndexFunc(places, func(p place) bool { return !p.hasUpstreamResource() }); i >= 0 {
			return nil, fmt.Errorf("%s: upstream's value is %w, so edit the field by hand and then choose local", places[i].location(), regraft.ErrNotFound)
		}
		first, values, written := places[0], map[*diff.Field]diff.Slot{}, map[string]bool{}
		for _, p := range places {
			if p.subject == first.subject || p.field != nil && p.outline == first.outline {
				written[p.subject] = true
				p.addUpstreamValue(values, c.siblings)
			}
		}
		subjects = slices.DeleteFunc(subjects, func(subject string) bool { return written[subject] })
		if first.field == nil {
			content, err = first.withUpstreamFile()
		} else {
			content, err = first.views[localSide].Write(values)
		}
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}
