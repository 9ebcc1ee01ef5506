package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

const catalog = "ghcr.io/kptdev/krm-functions-catalog/"

// shop returns a blueprint with these mutators, whose container web has a comment after its image.
func shop(comment string, mutators ...string) files {
	pipeline := ""
	for _, mutator := range mutators {
		pipeline += "  - {image: " + catalog + mutator + "}\n"
	}
	if pipeline != "" {
		pipeline = "pipeline:\n  mutators:\n" + pipeline
	}
	return files{
		"Kptfile": kptfile("shop") + pipeline,
		"cm.yaml": configMap("settings", `debug: "false"`),
		"app.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: example
spec:
  replicas: 1
  template:
    spec:
      initContainers:
      - name: migrate
        image: "example.com/migrate:1.0"
      containers:
      - name: web
        image: example.com/web:1.0` + comment + `
      - name: proxy
        image: example.com/proxy:1.0
`,
	}
}

type replacement struct{ file, old, new string }

// customised returns a rendered copy of a blueprint's first release, with edits.
func customised(b blueprints, edits []replacement) update.Revision {
	rev := b.clone("v1")
	for _, e := range edits {
		rev = edit(rev, e.file, e.old, e.new)
	}
	return revisionOf(must(b.Render(ctx, rev)))
}

func changedLines(res *update.Result) (lines []string) {
	for line := range strings.Lines(res.Diff()) {
		if strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "+++") {
			lines = append(lines, strings.TrimSpace(line[1:]))
		}
	}
	return lines
}

func TestPromote(t *testing.T) {
	const (
		digest  = "sha256:abababababababababababababababababababababababababababababababab"
		setters = "apply-setters:v0.2.0, configMap: {repo: example.com/web, tag: '1.0', other: '1.0'}"
		pattern = " # kpt-set: ${repo}:${tag}"
		tagged  = "set-image:v0.1.1, configMap: {name: example.com/web, newTag: '1.5'}"
	)
	settersLine := func(repo, tag string) string {
		return fmt.Sprintf("- {image: %sapply-setters:v0.2.0, configMap: {repo: %s, tag: '%s', other: '1.0'}}", catalog, repo, tag)
	}
	setImageLine := func(config string) string {
		return "- {image: " + catalog + "set-image:v0.1.1, configMap: {name: example.com/web, " + config + "}}"
	}
	labelled := func(blueprint files, value, setter string) files {
		return blueprint.with("app.yaml", "  namespace: example\n", "  namespace: example\n  labels:\n    from: '"+value+"' # kpt-set: ${"+setter+"}\n")
	}
	newTag, newWeb := []replacement{{"Kptfile", "tag: '1.0'", "tag: '1.10'"}}, replacement{"app.yaml", "web:1.0", "web:1.1"}
	for name, test := range map[string]struct {
		blueprint files
		dev, prod []replacement
		// byHand edits prod after its render.
		byHand           []replacement
		want             []string
		warning, refusal string
	}{
		"only images": {
			blueprint: shop(" # the shop"),
			dev:       []replacement{newWeb, {"app.yaml", "migrate:1.0", "migrate@" + digest}, {"cm.yaml", "false", "true"}},
			prod:      []replacement{{"app.yaml", "replicas: 1", "replicas: 9"}},
			want:      []string{`image: "example.com/migrate@` + digest + `"`, "image: example.com/web:1.1 # the shop"},
		},
		"other names and namespaces": {
			blueprint: shop("", "set-namespace:v0.4.1, configMap: {namespace: example}", "ensure-name-substring:v0.2.0, configMap: {prepend: x-}"),
			dev:       []replacement{newWeb, {"Kptfile", "namespace: example", "namespace: dev"}, {"Kptfile", "x-", "dev-"}},
			prod:      []replacement{{"Kptfile", "namespace: example", "namespace: prod"}, {"Kptfile", "x-", "prod-"}},
			want:      []string{"image: example.com/web:1.1"},
		},
		"a setter": {
			blueprint: shop(pattern, setters), dev: newTag,
			want: []string{settersLine("example.com/web", "1.10"), "image: example.com/web:1.10" + pattern},
		},
		"two setters, a port and a digest": {
			blueprint: shop(pattern, setters),
			dev:       []replacement{{"Kptfile", "repo: example.com/web, tag: '1.0'", "repo: 'host:5000/web', tag: '2@" + digest + "'"}},
			prod:      []replacement{{"Kptfile", "repo: example.com/web, tag: '1.0'", "repo: 'example.com/web', tag: '0.9'"}},
			want:      []string{settersLine("'host:5000/web'", "2@"+digest), "image: host:5000/web:2@" + digest + pattern},
		},
		"a hand edit against the setter": {
			blueprint: shop(pattern, setters), dev: newTag, byHand: []replacement{{"app.yaml", "web:1.0", "web:hotfix"}},
			want: []string{settersLine("example.com/web", "1.10"), "image: example.com/web:1.10" + pattern},
		},
		"a version that is also a label": {
			blueprint: labelled(shop(pattern, setters), "1.0", "tag"), dev: newTag, warning: "metadata.labels.from",
			want: []string{settersLine("example.com/web", "1.10"), "from: '1.10' # kpt-set: ${tag}", "image: example.com/web:1.10" + pattern},
		},
		"an environment's name does not cross over": {
			blueprint: labelled(shop(" # kpt-set: ${env}/web:1.0", "apply-setters:v0.2.0, configMap: {env: example.com}"), "example.com", "env"),
			dev:       []replacement{{"Kptfile", "env: example.com", "env: dev"}}, refusal: "also sets",
		},
		"one setter for containers that differ in dev": {
			blueprint: shop(pattern, setters).with("app.yaml", "proxy:1.0", "proxy:1.0 # kpt-set: example.com/proxy:${tag}"),
			dev:       []replacement{{"app.yaml", "web:1.0" + pattern, "web:1.1"}}, refusal: "containers[name=proxy].image",
		},
		"an image that does not fit the pattern": {
			blueprint: shop(" # kpt-set: example.com/web:${tag}", setters),
			dev:       []replacement{{"app.yaml", "example.com/web:1.0 # kpt-set: example.com/web:${tag}", "other/web:2"}}, refusal: "no value of its inputs",
		},
		"set-image's tag": {
			blueprint: shop("", tagged), dev: []replacement{{"Kptfile", "1.5", "1.6"}},
			want: []string{setImageLine("newTag: '1.6'"), "image: example.com/web:1.6"},
		},
		"set-image's tag beside a new name": {
			blueprint: shop("", strings.Replace(tagged, "newTag", "newName: mirror/web, newTag", 1)),
			dev:       []replacement{{"Kptfile", "1.5", "1.6"}, {"app.yaml", "web:1.5", "web:1.6"}},
			want:      []string{setImageLine("newName: mirror/web, newTag: '1.6'"), "image: mirror/web:1.6"},
		},
		"set-image's digest in place of its tag": {
			blueprint: shop("", tagged), dev: []replacement{{"Kptfile", "newTag: '1.5'", "digest: '" + digest + "'"}},
			want: []string{setImageLine("digest: " + digest), "image: example.com/web@" + digest},
		},
		"set-image's tag in place of its digest": {
			blueprint: shop("", tagged), prod: []replacement{{"Kptfile", "newTag: '1.5'", "digest: '" + digest + "'"}},
			want: []string{setImageLine(`newTag: "1.5"`), "image: example.com/web:1.5"},
		},
		"a value that a function copies": {
			blueprint: func() files {
				blueprint := shop("", "apply-replacements:v0.1.1, configPath: copy.yaml").with("cm.yaml", "debug:", "version: '1.0'\n  debug:")
				blueprint["copy.yaml"] = `apiVersion: fn.kpt.dev/v1alpha1
kind: ApplyReplacements
metadata: {name: copy}
replacements:
- source: {kind: ConfigMap, name: settings, fieldPath: data.version}
  targets:
  - {select: {kind: Deployment}, fieldPaths: ["spec.template.spec.containers.[name=web].image"], options: {delimiter: ":", index: 1}}
`
				return blueprint
			}(),
			dev:  []replacement{{"cm.yaml", "1.0", "1.1"}, {"cm.yaml", "false", "true"}},
			want: []string{"image: 'example.com/web:1.1'", "version: '1.1'"},
		},
		"an input that awaits a render stays unrendered": {
			blueprint: shop("", "set-namespace:v0.4.1, configMap: {namespace: example}"), dev: []replacement{newWeb},
			byHand: []replacement{{"Kptfile", "namespace: example", "namespace: later"}}, want: []string{"image: example.com/web:1.1"},
		},
		"such an input where a render is needed": {
			blueprint: shop(pattern, setters, "set-namespace:v0.4.1, configMap: {namespace: example}"), dev: newTag,
			byHand: []replacement{{"Kptfile", "namespace: example", "namespace: later"}}, refusal: "render the package first",
		},
		"an anchor, whose alias keeps the image that dev has": {
			blueprint: shop("").with("app.yaml", "image: example.com/web", "image: &web example.com/web").with("app.yaml", "example.com/proxy:1.0", "*web"),
			dev:       []replacement{newWeb, {"app.yaml", "*web", "example.com/web:1.0"}},
			want:      []string{"image: &web example.com/web:1.1", "image: example.com/web:1.0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBlueprints(t, test.blueprint).rendering()
			dev, prod := customised(b, test.dev), customised(b, test.prod)
			for _, e := range test.byHand {
				prod = edit(prod, e.file, e.old, e.new)
			}
			promotion, err := b.Promote(ctx, dev, prod)
			if test.refusal != "" {
				wantText(t, fmt.Sprint(err), test.refusal)
				return
			} else if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, "the new lines", changedLines(promotion.Result), test.want)
			wantConflicts(t, promotion.Conflicts)
			wantReproducible(t, promotion.Result)
			if warnings := strings.Join(promotion.Warnings, "\n"); !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
				t.Errorf("got the warnings %q, want %q", warnings, test.warning)
			}
			wantEqual(t, "a second promotion", must(b.Promote(ctx, dev, revisionOf(promotion.Result))).Outcome(), update.Unchanged)
		})
	}
}

func TestPromoteReportsContainersOfOneSide(t *testing.T) {
	b := newBlueprints(t, shop(""))
	dev := edit(edit(b.clone("v1"), "app.yaml", "name: proxy", "name: debugger"), "app.yaml", "proxy:1.0", "proxy:2.0")
	promotion := must(b.Promote(ctx, dev, b.clone("v1")))
	paths := func(containers []regraft.Location) (paths []regraft.FieldPath) {
		for _, at := range containers {
			paths = append(paths, at.Path)
		}
		return paths
	}
	wantEqual(t, "the outcome", promotion.Outcome(), update.Unchanged)
	wantEqual(t, "only in dev", paths(promotion.OnlyInFrom), []regraft.FieldPath{"spec.template.spec.containers[name=debugger]"})
	wantEqual(t, "only in prod", paths(promotion.OnlyInTo), []regraft.FieldPath{"spec.template.spec.containers[name=proxy]"})
}

// A copy keeps the tracking mark of its original, and so do two subpackages of one blueprint.
func TestPromoteTellsCopiesApart(t *testing.T) {
	blueprint := shop("", "set-namespace:v0.4.1, configMap: {namespace: example}", "ensure-name-substring:v0.2.0, configMap: {prepend: x-}")
	blueprint["sub/Kptfile"], blueprint["sub/app.yaml"] = kptfile("sub"), blueprint["app.yaml"]
	b := newBlueprints(t, blueprint).rendering()
	inEnvironment := func(name string, edits ...replacement) update.Revision {
		return customised(b, append(edits, replacement{"Kptfile", "namespace: example", "namespace: " + name}, replacement{"Kptfile", "x-", name + "-"}))
	}
	dev, prod := inEnvironment("dev", replacement{"sub/app.yaml", "web:1.0", "web:sub"}), inEnvironment("prod")
	promoted := must(b.Promote(ctx, dev, prod)).Package
	wantFile(t, promoted, "sub/app.yaml", "web:sub")
	wantFile(t, promoted, "app.yaml", "web:1.0")

	original := dev.Content.Map()["app.yaml"]
	canary := strings.NewReplacer("-web\n", "-web-canary\n", "web:1.0", "web:nightly").Replace(original)
	dev = edit(dev, "app.yaml", original, canary+"---\n"+strings.Replace(original, "web:1.0", "web:1.1", 1))
	promotion := must(b.Promote(ctx, dev, prod))
	wantFile(t, promotion.Package, "app.yaml", "web:1.0")
	wantText(t, fmt.Sprint(promotion.Warnings), "cannot tell which resource")

	dev = edit(dev, "app.yaml", " # kpt-merge: example/web", "")
	dev = edit(dev, "app.yaml", "internal.kpt.dev/upstream-identifier", "copy-of")
	promotion = must(b.Promote(ctx, dev, prod))
	wantFile(t, promotion.Package, "app.yaml", "web:1.1")
	wantEqual(t, "the containers of the canary", len(promotion.OnlyInFrom), 3)
}

func TestPromoteNeedsACommonBlueprint(t *testing.T) {
	b := newBlueprints(t, shop(""))
	b.Release("stranger", "v1", shop(""))
	b.Release("region", "v1", b.clone("v1").Content.Map())
	dev := edit(b.clone("v1"), "app.yaml", "web:1.0", "web:1.1")

	site := revisionOf(must(b.Clone(ctx, b.ref("region", "v1"), "site")))
	wantFile(t, must(b.Promote(ctx, dev, site)).Package, "app.yaml", "web:1.1")
	stranger := revisionOf(must(b.Clone(ctx, b.ref("stranger", "v1"), "other")))
	wantText(t, fmt.Sprint(failure(b.Promote(ctx, dev, stranger))), "no siblings")
}

func TestPromotionFromAPackageThatIsNotRendered(t *testing.T) {
	b := newBlueprints(t, shop(" # kpt-set: example.com/web:${tag}", `apply-setters:v0.2.0, configMap: {tag: "1.0"}`)).rendering()
	prod := customised(b, nil)
	dev := edit(prod, "Kptfile", `tag: "1.0"`, `tag: "1.1"`)
	wantError(t, failure(b.Promote(ctx, dev, prod)), nil, "not rendered", "containers[name=web].image", "render it first")

	// An image that an earlier input gave cannot be told from a hand edit.
	dev = edit(revisionOf(must(b.Render(ctx, dev))), "Kptfile", `tag: "1.1"`, `tag: "1.2"`)
	res := must(b.Promote(ctx, dev, prod))
	wantFile(t, res.Package, "app.yaml", "web:1.1")
	wantText(t, fmt.Sprint(res.Warnings), "taken as written", "web:1.2")
}
