package merge_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

// In these cases the two sides of a conflict stand at different places. A merge of the result must find the
// conflict again, and taking upstream there must remove local's side.
func TestConflictAtTwoPlacesCanBeSettledLater(t *testing.T) {
	for name, want := range map[string]struct{ line, has, lacks string }{
		"list-moves-between-old-lists":             {"a: ours", "a: two", "a: ours"},
		"list-move-of-a-resource-deleted-upstream": {"apiVersion: v1", "name: keep", "name: app"},
		"merge-key-overridden-locally":             {"x: 5", "x: 2", "x: 5"},
		"merge-key-overridden-upstream":            {"s:", "<<: *d\n  x: 2", "x: 1"},
		"merge-key-brings-back-a-deleted-key":      {"s:", "x: 1", "<<:\n    y: 1\n\n"},
		"binding-renamed-with-another-role":        {"roleRef:", "name: edit", "intern"},
		"string-gets-a-yaml-key-twice":             {"log:", "level: info", "level: debug"},
		"string-gets-a-json-key-twice":             {`"c": 4`, `"c": 3`, `"c": 4`},
		"text-file-gets-a-property-twice":          {"level = debug", "level=info", "debug"},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadCase(t, "../testdata/cases/"+name+".txtar")
			first := must(merge.Packages(c.base, c.upstream, c.local))
			conflict := first.Conflicts[0]
			if line := strings.Split(first.Package.Map()[conflict.File], "\n")[conflict.Line-1]; !strings.Contains(line, want.line) {
				t.Errorf("the conflict is at %q, want %q", line, want.line)
			}
			decisions := merge.WithDecisions(map[string]regraft.Side{conflict.ID: regraft.Upstream})
			for _, local := range []*regraft.Package{c.local, first.Package} {
				res := must(merge.Packages(c.base, c.upstream, local, decisions))
				if len(res.Conflicts) != 1 || !res.Conflicts[0].Settled || len(res.Warnings) > 0 {
					t.Errorf("got conflicts %v and warnings %q, want one settled conflict", res.Conflicts, res.Warnings)
				}
				if got := listing("result", res.Package); !strings.Contains(got, want.has) || strings.Contains(got, want.lacks) {
					t.Errorf("want %q and no %q in:\n%s", want.has, want.lacks, got)
				}
			}
		})
	}
}
