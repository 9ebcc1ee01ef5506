package diff_test

import (
	"slices"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
)

func TestEditsToDeleted(t *testing.T) {
	value := func(text string) regraft.Value { return regraft.Value{Text: text, Present: true} }
	secret := func(text string) regraft.Value { return regraft.Value{Text: text, Present: true, Secret: true} }
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
	yaml, text := regraft.Location{File: "c.yaml"}, regraft.Location{File: "README.md"}
	for name, test := range map[string]struct {
		conflict regraft.Conflict
		editor   regraft.Side
		want     []string
	}{
		"renamed and edited upstream": {
			regraft.Conflict{Kind: regraft.DeletedLocally, Location: yaml, Base: value(head + "a\nx: 1"), Upstream: value(head + "b\nx: 2")},
			regraft.Upstream, []string{"metadata.name: a -> b", "x: 1 -> 2"},
		},
		"text edited locally": {
			regraft.Conflict{Kind: regraft.DeletedUpstream, Location: text, Base: value("a\nb"), Local: value("a\nc")},
			regraft.Local, []string{"line 2: b -> c"},
		},
		"part of a Secret": {
			regraft.Conflict{Kind: regraft.DeletedLocally, Location: yaml, Base: secret("p: x\nq: y"), Upstream: secret("p: x\nq: z")},
			regraft.Upstream, []string{"q: (secret) -> (secret)"},
		},
		"a subpackage": {
			regraft.Conflict{
				Kind: regraft.DeletedUpstream, Location: regraft.Location{File: "db/Kptfile"},
				Base: value("the subpackage"), Local: value("the subpackage, with changes to\ndb/db.yaml"),
			},
			regraft.Local, nil,
		},
		"one line": {
			regraft.Conflict{Kind: regraft.DeletedLocally, Location: yaml, Base: value("1"), Upstream: value("2")},
			regraft.Upstream, nil,
		},
	} {
		if editor, got := diff.EditsToDeleted(test.conflict); editor != test.editor || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %s %q, want %s %q", name, editor, got, test.editor, test.want)
		}
	}
}
