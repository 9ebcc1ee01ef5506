package merge_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

func oneFile(content string) *regraft.Package {
	if content == "" {
		return must(regraft.FromMap(nil))
	}
	return must(regraft.FromMap(map[string]string{"app.yaml": content}))
}

func TestUsageMarkIsNoEdit(t *testing.T) {
	bucket := func(usage, location string) string {
		if usage != "" {
			usage = "  annotations:\n    cnrm.cloud.google.com/blueprint: " + usage + "\n"
		}
		return "apiVersion: storage.cnrm.cloud.google.com/v1beta1\nkind: StorageBucket\nmetadata:\n  name: logs\n" + usage +
			"spec:\n  location: " + location + "\n"
	}
	for name, test := range map[string]struct {
		base, upstream, local, want string
		conflicts                   int
	}{
		"stays beside a new version":   {base: "web/v1", upstream: "web/v2", local: "'web/v1,krm-pkg-fn'", want: "'web/v2,krm-pkg-fn'"},
		"in its former spelling":       {base: "web/v1", upstream: "web/v2", local: "'web/v1,kpt-pkg-fn-live'", want: "'web/v2,kpt-pkg-fn-live'"},
		"in both spellings":            {base: "web/v1,kpt-fn", upstream: "web/v2,kpt-fn", local: "web/v1,kpt-fn,krm-pkg", want: "web/v2,kpt-fn,krm-pkg"},
		"in the middle":                {base: "a,kpt-fn,b", upstream: "c,b", local: "a,kpt-pkg-fn,b", want: "c,b,kpt-pkg-fn"},
		"alone":                        {local: "'krm-pkg'", want: "'krm-pkg'"},
		"upstream adds the annotation": {upstream: "web/v2", local: "'krm-pkg'", want: "'web/v2,krm-pkg'"},
		"upstream drops it":            {base: "web/v1", local: "'web/v1,krm-pkg'", want: "'krm-pkg'"},
		"upstream's own mark goes":     {base: "web/v1,kpt-fn", upstream: "web/v2", local: "web/v1,kpt-fn", want: "web/v2"},
		"upstream's own mark arrives":  {base: "web/v1", upstream: "web/v2,kpt-fn", local: "web/v1", want: "web/v2,kpt-fn"},
		"an edit beside it counts":     {base: "web/v1", upstream: "web/v2", local: "mine,krm-pkg", want: "mine,krm-pkg", conflicts: 1},
		"a lookalike counts":           {base: "web/v1", upstream: "web/v2", local: "web/v1,kpt-mine", want: "web/v1,kpt-mine", conflicts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			base, local := oneFile(bucket(test.base, "eu")), oneFile(bucket(test.local, "eu"))
			res := must(merge.Packages(base, oneFile(bucket(test.upstream, "us")), local))
			wantSame(t, oneFile(bucket(test.want, "us")), res.Package)
			deleted := must(merge.Packages(base, oneFile(""), local))
			if got := [...]int{len(res.Conflicts), len(deleted.Conflicts), len(merge.Diff(base, local))}; got != [...]int{test.conflicts, test.conflicts, test.conflicts} {
				t.Errorf("conflicts with a change, conflicts with a deletion and edits are %d, want %d of each", got, test.conflicts)
			}
		})
	}
}

func TestMarkInEmptyAnnotationsIsNoEdit(t *testing.T) {
	const head = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
	empty, marked := oneFile(head+"  annotations: {}\n"), oneFile(head+"  annotations: {cnrm.cloud.google.com/blueprint: krm-pkg}\n")
	if got := [...]int{len(merge.Diff(empty, marked)), len(merge.Diff(marked, empty)), len(merge.Diff(empty, oneFile(head)))}; got != [...]int{0, 0, 1} {
		t.Errorf("adding a mark, removing it and removing the annotations give %d changes", got)
	}
}

func TestOmittedSymlinkIsNoEdit(t *testing.T) {
	pkg := func(content string, mode regraft.Mode) *regraft.Package {
		return must(regraft.NewPackage(map[string]regraft.File{"app.yaml": {Content: content, Mode: mode}}))
	}
	base, none, file := pkg("../a.yaml", regraft.Symlink), oneFile(""), oneFile("replicas: 1\n")
	for _, test := range []struct{ upstream, want *regraft.Package }{{pkg("../b.yaml", regraft.Symlink), none}, {none, none}, {file, file}} {
		res := must(merge.Packages(base, test.upstream, none))
		wantSame(t, test.want, res.Package)
		if len(res.Conflicts) > 0 {
			t.Errorf("got the conflicts %v", res.Conflicts)
		}
	}
}

func TestMirrors(t *testing.T) {
	mirrors := merge.WithMirrors(
		regraft.Mirror{From: "gcr.io", To: "corp:5000/gcr"}, regraft.Mirror{From: "gcr.io/team", To: "corp:5000/team/"},
		regraft.Mirror{From: "docker.io", To: "corp:5000/hub"}, regraft.Mirror{From: "quay.io/db", To: "corp:5000/db"},
	)
	for _, test := range []struct {
		base, upstream, local, want string
		conflicts                   int
	}{
		{"gcr.io/a:1", "gcr.io/a:2", "corp:5000/gcr/a:1", "corp:5000/gcr/a:2", 0},
		{"gcr.io/a:1", "gcr.io/a:2@sha256:abc", "corp:5000/gcr/a:1", "corp:5000/gcr/a:2@sha256:abc", 0},
		{"gcr.io/team/a:1", "gcr.io/team/a:2", "corp:5000/team/a:1", "corp:5000/team/a:2", 0},
		{"quay.io/db:1", "quay.io/db:2", "corp:5000/db:1", "corp:5000/db:2", 0},
		{"nginx:1", "nginx:2", "corp:5000/hub/library/nginx:1", "corp:5000/hub/library/nginx:2", 0},
		{"nginx:1", "nginx:2", "corp:5000/hub/nginx:1", "corp:5000/hub/nginx:2", 0},
		{"acme/a:1", "acme/a:2", "corp:5000/hub/acme/a:1", "corp:5000/hub/acme/a:2", 0},
		{"--proxy=gcr.io/a:1", "--proxy=gcr.io/a:2", "--proxy=corp:5000/gcr/a:1", "--proxy=corp:5000/gcr/a:2", 0},
		{"gcr.io/a:1", "gcr.io/b:1", "corp:5000/gcr/a:1", "corp:5000/gcr/b:1", 0},
		{"gcr.io/a:1", "gcr.io/a:2", "corp:5000/gcr/a:2", "corp:5000/gcr/a:2", 0},
		{"gcr.io/a:1", "gcr.io/a:2", "gcr.io/a:1", "gcr.io/a:2", 0},
		// The policy takes upstream's side of these.
		{"gcr.io/a:1", "gcr.io/a:2", "corp:5000/gcr/a:patched", "corp:5000/gcr/a:2", 1},
		{"gcr.io/a:1", "ghcr.io/a:2", "corp:5000/gcr/a:1", "ghcr.io/a:2", 1},
		{"gcr.io/a:1", "gcr.io/a:2", "corp:5000/gcr/fork:1", "gcr.io/a:2", 1},
		{"quay.io/dbx:1", "quay.io/dbx:2", "corp:5000/dbx:1", "quay.io/dbx:2", 1},
		{"nginx:1", "none", "corp:5000/hub/nginx:1", "none", 1},
	} {
		image := func(name string) *regraft.Package { return oneFile("image: " + name + "\n") }
		res := must(merge.Packages(image(test.base), image(test.upstream), image(test.local), mirrors, merge.OnConflict(merge.TakeUpstream)))
		if !res.Package.Equal(image(test.want)) || len(res.Conflicts) != test.conflicts {
			t.Errorf("%v: got %q with %d conflicts", test, res.Package.Map(), len(res.Conflicts))
		}
	}

	for _, text := range []string{"gcr.io", "=corp", "https://gcr.io=corp", "gcr.io=corp/a:1", "gcr.io=me:hunter2@corp"} {
		from, to, _ := strings.Cut(text, "=")
		if err := (regraft.Mirror{From: from, To: to}).Validate(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got the error %v", text, err)
		}
	}
}
