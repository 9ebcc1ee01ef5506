package bulk

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/suggest"
	"github.com/regraft/regraft/update"
)

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// matches reports whether a name or a glob stands for the package. A malformed glob matches nothing.
func (id packageID) matches(pattern string) bool {
	byPath, _ := path.Match(pattern, id.Package)
	byFullName, _ := path.Match(pattern, id.fullName())
	return byPath || byFullName || id.isNamed(pattern)
}

// nameMatcher returns a test for the members that names or globs stand for.
func nameMatcher(patterns []string) func(*member) bool {
	names := map[string]bool{}
	var globs []string
	for _, name := range patterns {
		names[name] = true
		if isGlob(name) {
			globs = append(globs, name)
		}
	}
	return func(m *member) bool {
		return names[m.Package] || names[m.fullName()] || slices.ContainsFunc(globs, m.matches)
	}
}

func packageNames(entries []update.Entry, withRepository bool) []string {
	names := mapped(entries, func(entry update.Entry) string {
		if withRepository {
			return idOf(&entry.RevisionInfo).fullName()
		}
		return entry.Package
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// maxComparisons bounds the search for near matches, which compares each wrong name with each package.
const maxComparisons = 200_000

// nearMatches ends a message about a name that matches nothing.
func (r *run) nearMatches(wanted string, names []string) string {
	hint := ""
	if _, err := path.Match(wanted, ""); isGlob(wanted) && err != nil {
		hint = `; it is a malformed glob, so check its "[" and "]"`
	} else if strings.Contains(wanted, "*") {
		hint = `; "*" does not cross "/"`
	}
	if len(names) == 0 || r.comparisons.Add(int64(len(names))) > maxComparisons+int64(len(names)) {
		return hint
	}
	return hint + "; the nearest names are " + suggest.Nearest(wanted, names)
}

// missingError explains an entry of spec.targetPackages.list that fits nothing.
func (r *run) missingError(m *member) error {
	switch m.divergence {
	case update.OnlyOnMain:
		return fmt.Errorf("%w: %s", regraft.ErrNotFound, onlyOnMain)
	case update.SubpackageOnMain:
		return fmt.Errorf("%w: %s", regraft.ErrNotFound, insidePackage)
	}
	m.explainMissing.Do(func() {
		m.missingErr = fmt.Errorf("%w: there is no such package or revision%s", regraft.ErrNotFound, r.nearMatches(m.Package, r.packageNames))
	})
	return m.missingErr
}

// checkVersionNames refuses a name in spec.versions that no package has. After a typo there, the package that was
// meant to stay behind would take another version. A glob may rightly match nothing yet.
func (r *run) checkVersionNames(entries []update.Entry) error {
	if len(r.Spec.Versions) == 0 || r.step == Undo {
		return nil
	}
	known := map[string]bool{}
	for i := range entries {
		known[entries[i].Package], known[idOf(&entries[i].RevisionInfo).fullName()] = true, true
	}
	var faults []error
	for i, entry := range r.Spec.Versions {
		for _, name := range entry.Packages {
			if !known[name] && !isGlob(name) {
				faults = append(faults, fmt.Errorf("spec.versions[%d] names the package %q, which is %w; correct or remove the name%s",
					i, name, regraft.ErrNotFound, r.nearMatches(name, r.packageNames)))
			}
		}
	}
	if len(faults) > 0 {
		faults = append(faults, r.incomplete) // the package may be one that could not be listed
	}
	return errors.Join(faults...)
}

// warnOfUnknownNames warns of each name in the spec that is no target, which is usually a typo.
func (r *run) warnOfUnknownNames() {
	known, targets := map[string]bool{}, mapped(r.members, func(m *member) string { return m.name })
	for _, m := range r.members {
		known[m.Package], known[m.fullName()] = true, true
	}
	check := func(field string, names []string, takesGlobs bool) {
		for _, name := range names {
			matches := func(m *member) bool { return m.matches(name) }
			switch {
			case known[name] || takesGlobs && isGlob(name) && slices.ContainsFunc(r.members, matches):
			case isGlob(name) && !takesGlobs:
				r.warnings = append(r.warnings, fmt.Sprintf("%s names %q, but takes no globs; list the packages", field, name))
			default:
				r.warnings = append(r.warnings, fmt.Sprintf("%s names %q, which is no target%s", field, name, r.nearMatches(name, targets)))
			}
		}
	}
	for _, wave := range r.Spec.Waves {
		check("the wave "+wave.Name, wave.Packages, true)
	}
	for i, entry := range r.Spec.Versions {
		check(fmt.Sprintf("spec.versions[%d]", i), entry.Packages, true)
	}
	for _, decision := range r.Spec.Decisions {
		check("the decision on "+decision.ID, decision.Packages, false)
	}
	check("publishEditsOf", r.Spec.PublishEditsOf, false)
}

// functionSet holds function images without their tags. It is safe for concurrent use.
type functionSet struct {
	mutex sync.Mutex
	names map[string]bool
}

// add notes the functions in the pipelines of a package and its subpackages.
func (s *functionSet) add(content *regraft.Package) {
	var steps []regraft.Function
	for name, file := range content.All() {
		if !krm.IsKptfile(name) {
			continue
		}
		alone, _ := regraft.FromMap(map[string]string{regraft.KptfileName: file.Content})
		if kptfile, err := alone.Kptfile(); err == nil {
			steps = slices.Concat(steps, kptfile.Pipeline.Mutators, kptfile.Pipeline.Validators)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, step := range steps {
		if step.Image != "" {
			s.names[fnimage.Parse(step.Image).Function()] = true
		}
	}
}

// unknownFunctionWarnings warns if the packages are up to date only because none has the spec's function.
func (r *run) unknownFunctionWarnings() []string {
	function, counts := r.Spec.TargetFunction, r.counts
	hasIt := counts.Pending + counts.Conflicted + counts.Drafted + counts.Held + counts.Published + counts.Waiting
	if function == nil || r.step == Undo || counts.UpToDate == 0 || hasIt > 0 {
		return nil
	}
	wanted := fnimage.Parse(function.Image).Function()
	isUsed := func(name string) bool { return r.functions.names[name] }
	if isUsed(wanted) || slices.ContainsFunc(fnimage.Copies(r.Spec.Mirrors, wanted), isUsed) {
		return nil
	}
	warning := fmt.Sprintf("spec.targetFunction names %q, which no package has in a pipeline", function.Image)
	return []string{warning + r.nearMatches(wanted, slices.Collect(maps.Keys(r.functions.names)))}
}
