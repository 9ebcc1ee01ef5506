package merge_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
)

// fileMap is a package's text by path. Its methods return changed copies.
type fileMap map[string]string

func (t fileMap) put(path, text string) fileMap {
	changed := maps.Clone(t)
	changed[path] = text
	return changed
}

func (t fileMap) edit(path, old, text string) fileMap {
	if !strings.Contains(t[path], old) {
		panic(path + " lacks " + old)
	}
	return t.put(path, strings.Replace(t[path], old, text, 1))
}

// move renames a file or a directory. An empty new name deletes it.
func (t fileMap) move(from, to string) fileMap {
	changed := fileMap{}
	for path, text := range t {
		if rest, ok := strings.CutPrefix(path, from); !ok || rest != "" && rest[0] != '/' {
			changed[path] = text
		} else if to != "" {
			changed[to+rest] = text
		}
	}
	return changed
}

func (t fileMap) pkg() *regraft.Package { return must(regraft.FromMap(t)) }

func subKptfile(name string) string {
	return "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: " + name +
		"\npipeline:\n  mutators:\n  - image: set-namespace:v0.4.1\n    configMap:\n      namespace: example\n"
}

func object(kind, name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata:\n  name: %s\nspec:\n  size: small\n  zone: a\n", kind, name)
}

var shop = fileMap{
	"Kptfile": subKptfile("shop"), "web.yaml": object("Web", "web"),
	"db/Kptfile": subKptfile("db"), "db/db.yaml": object("Database", "db"), "db/user.yaml": object("User", "admin"), "db/README.md": "one\n",
}

func setInput(t fileMap) fileMap { return t.edit("db/Kptfile", "example", "ledger") }
func editLocal(t fileMap) fileMap {
	return setInput(t).edit("db/db.yaml", "small", "large").put("db/own.yaml", object("Own", "own")).put("db/own.txt", "mine\n")
}

func editUpstream(t fileMap) fileMap {
	return t.edit("db/db.yaml", "zone: a", "zone: b").edit("db/Kptfile", "v0.4.1", "v0.4.5").
		put("db/backup.yaml", object("Backup", "nightly")).put("db/README.md", "two\n")
}

func mergeFileMaps(t *testing.T, base, upstream, local fileMap, opts ...merge.Option) *merge.Result {
	t.Helper()
	res, err := merge.Packages(base.pkg(), upstream.pkg(), must(krm.Mark(local.pkg())), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func wantFiles(t *testing.T, what string, res *merge.Result, want fileMap) {
	t.Helper()
	if diff := cmp.Diff(want, fileMap(unmarked(res.Package).Map())); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEverythingFollowsAMovedSubpackage(t *testing.T) {
	base := shop.put("db/cache/Kptfile", subKptfile("cache")).put("db/cache/cache.yaml", object("Cache", "cache"))
	upstream := editUpstream(base).put("db/cache/new.txt", "new\n")
	local := editLocal(base).edit("db/cache/Kptfile", "example", "fast")
	want := editLocal(upstream).edit("db/cache/Kptfile", "example", "fast")
	for name, test := range map[string]struct {
		upstream, local, want fileMap
		warning               string
	}{
		"upstream renames":  {upstream.move("db", "database"), local, want.move("db", "database"), ""},
		"local renames":     {upstream, local.move("db", "apps/ledger"), want.move("db", "apps/ledger"), ""},
		"both alike":        {upstream.move("db", "data"), local.move("db", "data"), want.move("db", "data"), ""},
		"both differently":  {upstream.move("db", "data"), local.move("db", "ledger"), want.move("db", "ledger"), "from db to data"},
		"into itself":       {upstream.move("db", "db/main"), local, want.move("db", "db/main"), ""},
		"a child moves out": {upstream.move("db/cache", "cache"), local, want.move("db/cache", "cache"), ""},
		"a child stays": {
			upstream.move("db", "data").move("data/cache", "db/cache"), local, want.move("db", "data").move("data/cache", "db/cache"), "",
		},
		"upstream the parent, local the child": {
			upstream.move("db", "data"), local.move("db/cache", "db/redis"), want.move("db/cache", "db/redis").move("db", "data"), "",
		},
		"local the parent, upstream the child": {
			upstream.move("db/cache", "db/redis"), local.move("db", "data"), want.move("db/cache", "db/redis").move("db", "data"), "",
		},
		"local reuses the old directory": {
			upstream, local.move("db", "ledger").put("db/moved.txt", "x"), want.move("db", "ledger").put("db/moved.txt", "x"), "",
		},
	} {
		res := mergeFileMaps(t, base, test.upstream, test.local)
		wantFiles(t, name, res, test.want)
		warnings := strings.Join(res.Warnings, "\n")
		if len(res.Conflicts) > 0 || !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
			t.Errorf("%s: got the conflicts %v and the warnings %q", name, res.Conflicts, warnings)
		}
		for _, change := range res.Changes {
			if _, exists := test.want[change.File]; !exists {
				t.Errorf("%s: a change is at %s, which is not in the result", name, change.File)
			}
		}
	}
}

func TestAMoveOfASubpackageIsReported(t *testing.T) {
	var moved []string
	for _, change := range mergeFileMaps(t, shop, shop.move("db", "data"), shop).Changes {
		moved = append(moved, fmt.Sprint(change.Kind, " ", change.Base, " ", change.File))
	}
	want := []string{"moved db/Kptfile data/Kptfile", "moved db/README.md data/README.md", "moved db/db.yaml data/db.yaml", "moved db/user.yaml data/user.yaml"}
	if !slices.Equal(moved, want) {
		t.Errorf("got %q", moved)
	}
}

func TestConflictsAndErrorsInARenamedSubpackage(t *testing.T) {
	upstream, local := editUpstream(shop), shop.put("db/README.md", "own\n")
	inPlace := mergeFileMaps(t, shop, upstream, local).Conflicts[0]
	var asked string
	renamed := mergeFileMaps(t, shop, upstream, local.move("db", "ledger"), merge.OnConflict(func(c regraft.Conflict) (regraft.Side, error) {
		asked = c.File
		return "", nil
	})).Conflicts[0]
	if renamed.ID != inPlace.ID || renamed.File != "ledger/README.md" || asked != renamed.File {
		t.Errorf("got %+v, and the policy saw %s; want the id %s", renamed, asked, inPlace.ID)
	}
	_, err := merge.Packages(shop.pkg(), upstream.pkg(), shop.put("db/db.yaml", "a: [\n").move("db", "ledger").pkg())
	if fault, ok := errors.AsType[*regraft.FileError](err); !ok || fault.Path != "ledger/db.yaml" {
		t.Errorf("a broken file gives %v", err)
	}
}

func TestCopiesOfOneSubpackageAreToldApartByName(t *testing.T) {
	base := fileMap{"Kptfile": subKptfile("fleet")}
	for _, site := range []string{"east", "west"} {
		base = base.put("sites/"+site+"/Kptfile", subKptfile("site")).put("sites/"+site+"/db.yaml", object("Database", "db"))
	}
	local := base.edit("sites/west/Kptfile", "example", "west")
	res := mergeFileMaps(t, base, base.move("sites", "regions"), local)
	wantFiles(t, "the same names", res, local.move("sites", "regions"))

	res = mergeFileMaps(t, base, base.move("sites/east", "a").move("sites/west", "b"), local)
	if len(res.Conflicts) != 1 || res.Conflicts[0].File != "sites/west/Kptfile" {
		t.Errorf("with no name to go by, got the conflicts %v", res.Conflicts)
	}
}

func TestADeletedSubpackageIsDecidedAsAWhole(t *testing.T) {
	gone, added := shop.move("db", ""), shop.put("db/backup.yaml", object("Backup", "nightly"))
	dissolved := shop.move("db/Kptfile", "").move("db/db.yaml", "db.yaml").move("db/user.yaml", "user.yaml").move("db", "")
	unrelated := gone.put("mail/Kptfile", subKptfile("mail")).put("mail/mail.yaml", object("Mail", "mail")).put("mail/README.md", "one\n")
	inTheWay := setInput(shop).put("data/db.yaml", object("Other", "other"))
	for name, test := range map[string]struct {
		upstream, local fileMap
		// names is what the conflict must name. With none, there must be no conflict.
		names []string
		// kept is the result for local, and taken for upstream. Nil means that side as it is.
		kept, taken fileMap
	}{
		"local deletes, upstream adds a resource": {upstream: added, local: gone, names: []string{"db/backup.yaml: Backup nightly"}},
		"local deletes, upstream adds a file":     {upstream: shop.put("db/new.txt", "x"), local: gone, names: []string{"db/new.txt"}},
		"local deletes, upstream edits":           {upstream: editUpstream(shop), local: gone, names: []string{"Database db", "README.md", "Kptfile"}},
		"local deletes, upstream moves and adds":  {upstream: added.move("db", "data"), local: gone, names: []string{"data/backup.yaml"}},
		"local deletes, upstream moves one in":    {upstream: shop.move("web.yaml", "db/web.yaml"), local: gone, names: []string{"Web web"}},
		"local deletes, upstream only moves":      {upstream: shop.move("db", "data"), local: gone},
		"local deletes, upstream only comments":   {upstream: shop.edit("db/db.yaml", "small", "small # note"), local: gone},
		"local deletes all but a stray file": {
			upstream: added, local: gone.put("db/.keep", ""), names: []string{"Backup"}, taken: added.put("db/.keep", ""),
		},
		"local takes the resources out": {
			upstream: added.edit("db/db.yaml", "small", "huge"), local: dissolved, names: []string{"Backup"},
			kept:  dissolved.edit("db.yaml", "small", "huge"),
			taken: added.edit("db/db.yaml", "small", "huge").move("db/db.yaml", "db.yaml").move("db/user.yaml", "user.yaml"),
		},
		"local removes only the Kptfile": {upstream: added, local: shop.move("db/Kptfile", ""), kept: added.move("db/Kptfile", "")},

		"upstream deletes, local sets an input": {upstream: gone, local: setInput(shop), names: []string{"db/Kptfile", "Database db", "User admin"}},
		"upstream deletes, local edits":         {upstream: gone, local: editLocal(shop), names: []string{"Own own", "own.txt", "Database db"}},
		"upstream deletes, local adds":          {upstream: gone, local: added, names: []string{"Backup nightly"}},
		"upstream deletes, local renames":       {upstream: gone, local: setInput(shop).move("db", "ledger"), names: []string{"Database db"}},
		"upstream deletes, no edit":             {upstream: gone, local: shop, kept: gone},
		"upstream replaces it with another": {
			upstream: unrelated, local: setInput(shop), names: []string{"Database db"},
			kept: setInput(shop).put("mail/Kptfile", subKptfile("mail")).put("mail/mail.yaml", object("Mail", "mail")).put("mail/README.md", "one\n"),
		},
		"upstream dissolves it, edits follow": {
			upstream: dissolved, local: shop.edit("db/db.yaml", "small", "large"), kept: dissolved.edit("db.yaml", "small", "large"),
		},
		"upstream dissolves it, an input cannot": {upstream: dissolved, local: setInput(shop), names: []string{"Database db", "User admin"}},
		"upstream moves it onto a local file": {
			upstream: shop.move("db", "data"), local: inTheWay, names: []string{"Database db"},
			kept:  inTheWay.put("data/Kptfile", subKptfile("db")).put("data/README.md", "one\n"),
			taken: shop.move("db", "data").put("data/db.yaml", object("Other", "other")+"---\n"+object("Database", "db")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			orElse := func(want, side fileMap) fileMap {
				if want == nil {
					return side
				}
				return want
			}
			res := mergeFileMaps(t, shop, test.upstream, test.local)
			wantFiles(t, "by default", res, orElse(test.kept, test.local))
			if len(res.Conflicts) != min(len(test.names), 1) {
				t.Fatalf("got the conflicts %+v", res.Conflicts)
			}
			for _, conflict := range res.Conflicts {
				for _, name := range test.names {
					if !strings.Contains(conflict.Local.Text+conflict.Upstream.Text, name) {
						t.Errorf("%+v does not name %s", conflict, name)
					}
				}
				taken := mergeFileMaps(t, shop, test.upstream, test.local, merge.WithDecisions(map[string]regraft.Side{conflict.ID: regraft.Upstream}))
				wantFiles(t, "for upstream", taken, orElse(test.taken, test.upstream))
			}
		})
	}
}
