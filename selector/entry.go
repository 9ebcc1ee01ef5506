package selector

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
)

// Entry is one version of a package in a repository. Without a version it describes the package
// as a whole, as Carvel's PackageMetadata does.
type Entry struct {
	Package string `json:"package"`
	Release
	// Revision is integers joined by dots. Of two entries for one version, the one with the higher
	// revision counts: 2.0 is above 2, and none is lowest.
	Revision string `json:"revision,omitempty"`
	// Definition is all else that the repository says, as JSON. It is compared as data.
	Definition string `json:"definition,omitempty"`
}

func (e Entry) validate() error {
	isNotNumber := func(part string) bool { return !isNumber(part) }
	switch {
	case e.Package == "":
		return fmt.Errorf("its entry for version %q names no package", e.Version)
	case e.Revision != "" && slices.ContainsFunc(strings.Split(e.Revision, "."), isNotNumber):
		return fmt.Errorf("%s %s has the revision %q; write integers joined by dots, such as 2 or 2.1", e.Package, e.Version, e.Revision)
	case e.Definition != "" && !json.Valid([]byte(e.Definition)):
		return fmt.Errorf("the definition of %s %s is not JSON", e.Package, e.Version)
	}
	return nil
}

func (e Entry) clone() Entry {
	e.Requires = maps.Clone(e.Requires)
	return e
}

// canonicalRevision is the same for revisions that compare as equal, such as 1 and 01.
func (e Entry) canonicalRevision() string {
	if e.Revision == "" {
		return ""
	}
	parts := strings.Split(e.Revision, ".")
	for i, part := range parts {
		parts[i] = cmp.Or(strings.TrimLeft(part, "0"), "0")
	}
	return strings.Join(parts, ".")
}

// firstDifference returns "" for identical entries. A field of the definition is named first,
// since that is the one that the publisher wrote.
func firstDifference(a, b Entry) regraft.FieldPath {
	if a.Definition != b.Definition {
		if field, differs := firstDifferenceIn("", decodeJSON(a.Definition), decodeJSON(b.Definition)); differs {
			return cmp.Or(field, "definition")
		}
	}
	switch {
	case a.Withdrawn != b.Withdrawn:
		return "withdrawn"
	case a.UpgradeFrom.text != b.UpgradeFrom.text:
		return "upgradeFrom"
	case !maps.EqualFunc(a.Requires, b.Requires, func(a, b Constraint) bool { return a.text == b.text }):
		return "requires"
	}
	return ""
}

func decodeJSON(valid string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(valid))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // fails only for an empty text, which stands for null
	return value
}

func firstDifferenceIn(path regraft.FieldPath, a, b any) (regraft.FieldPath, bool) {
	switch a := a.(type) {
	case map[string]any:
		b, isMap := b.(map[string]any)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if field, differs := firstDifferenceIn(path.Key(key), a[key], b[key]); differs && isMap {
				return field, true
			}
		}
		return path, !isMap
	case []any:
		b, isList := b.([]any)
		for i := range min(len(a), len(b)) {
			if field, differs := firstDifferenceIn(path.Item(strconv.Itoa(i)), a[i], b[i]); differs {
				return field, true
			}
		}
		return path, !isList || len(a) != len(b)
	}
	return path, a != b
}
