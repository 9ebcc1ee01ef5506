package pkgupdate

import (
	"fmt"
	"maps"
	"path"
	"strings"
)

// shape is a package that can be made in any size, to see how the commands grow with it.
//
// Three words in its files say who edits what: upstream changes "theirs", the user changes "ours", and both change "shared".
type shape struct {
	name  string
	size  int
	files func(n int) map[string]string
	// upstream and local, unless nil, make that side's other edits.
	upstream, local func(name, content string) (string, string)
}

var (
	upstreamWords = strings.NewReplacer("theirs", "upstream", "shared", "released")
	localWords    = strings.NewReplacer("ours", "local", "shared", "customised")
)

// edit returns the files as a side leaves them. An edit deletes a file by giving it no name.
func edit(files map[string]string, words *strings.Replacer, other func(name, content string) (string, string)) map[string]string {
	edited := map[string]string{}
	for name, content := range files {
		if other != nil {
			name, content = other(name, content)
		}
		edited[name] = words.Replace(content)
	}
	delete(edited, "")
	return edited
}

// repeat joins n copies of a text. In each, "@" is the number of the copy, and "?" is one of the words in turn.
func repeat(n int, text string, words ...string) string {
	var joined strings.Builder
	for i := range n {
		joined.WriteString(numbered(i, text, words...))
	}
	return joined.String()
}

func numbered(i int, text string, words ...string) string {
	if len(words) > 0 {
		text = strings.ReplaceAll(text, "?", words[i%len(words)])
	}
	return strings.ReplaceAll(text, "@", fmt.Sprint(i))
}

// Neighbours differ, so that a merge by lines fails and the merge by structure has all the work.
var (
	mixed       = []string{"theirs", "ours", "same", "same"}
	conflicting = []string{"shared"}
)

func object(kind, name string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n"
}

// oneFile is a file with a head, and then n copies of an entry.
func oneFile(name, head, entry string, words []string) func(int) map[string]string {
	return enclosed(name, head, entry, "", words)
}

// enclosed is oneFile with a tail.
func enclosed(name, head, entry, tail string, words []string) func(int) map[string]string {
	return func(n int) map[string]string {
		return map[string]string{"Kptfile": kptfile, name: head + repeat(n, entry, words...) + tail}
	}
}

// manyFiles is n numbered copies of some files.
func manyFiles(copied map[string]string, words []string) func(int) map[string]string {
	return func(n int) map[string]string {
		files := map[string]string{"Kptfile": kptfile}
		for i := range n {
			for name, content := range copied {
				files[numbered(i, name)] = numbered(i, content, words...)
			}
		}
		return files
	}
}

func nestedSubpackages(n int) map[string]string {
	files, dir := map[string]string{"Kptfile": kptfile}, ""
	for i := range n {
		dir = path.Join(dir, "s")
		files[dir+"/Kptfile"], files[dir+"/settings.yaml"] = numbered(i, subpackageKptfile), numbered(i, editedSettings)
	}
	return files
}

func withSetters(n int) map[string]string {
	return map[string]string{
		"Kptfile": kptfile + "pipeline:\n  mutators:\n  - image: apply-setters:v0.2\n    configPath: setters.yaml\n",
		"setters.yaml": object("ConfigMap", "setters") + "  annotations:\n    config.kubernetes.io/local-config: \"true\"\ndata:\n" +
			repeat(n, "  setter-@: ?-@\n", mixed...),
		"settings.yaml": settingsHead + repeat(n, "  key-@: ?-@ # kpt-set: ${setter-@}\n", mixed...),
	}
}

func rendered(files func(int) map[string]string) func(int) map[string]string {
	return func(n int) map[string]string {
		all := files(n)
		maps.Copy(all, map[string]string{"Kptfile": kptfile + "pipeline:\n  mutators:\n" +
			"  - image: set-namespace:v0.4.1\n    configMap: {namespace: shop}\n  - image: set-labels:v0.2\n    configMap: {team: shop}\n"})
		return all
	}
}

func replacing(old, next string) func(name, content string) (string, string) {
	return func(name, content string) (string, string) {
		return strings.ReplaceAll(name, old, next), strings.ReplaceAll(content, old, next)
	}
}

func deleting(suffix string) func(name, content string) (string, string) {
	return func(name, content string) (string, string) {
		if strings.HasSuffix(name, suffix) {
			return "", ""
		}
		return name, content
	}
}

var (
	settingsHead      = object("ConfigMap", "settings") + "data:\n"
	editedSettings    = object("ConfigMap", "item-@") + "data:\n  a: theirs-@\n  b: ours-@\n  c: c-@\n  d: d-@\n  e: e-@\n  f: f-@\n"
	subpackageKptfile = strings.Replace(kptfile, "web", "part-@", 1)
	podHead           = object("Pod", "web") + "spec:\n  containers:\n  - name: web\n    image: web\n"
	application       = "---\n" + object("Service", "app-@") + "spec:\n  selector: {app: app-@}\n  ports:\n  - port: 80\n" +
		"---\n" + object("ConfigMap", "app-@") + "data:\n  a: ?\n" +
		"---\n" + strings.Replace(object("Deployment", "app-@"), "v1", "apps/v1", 1) + `spec:
  selector:
    matchLabels: {app: app-@}
  template:
    metadata:
      labels: {app: app-@}
    spec:
      containers:
      - name: main
        image: server:theirs
        workingDir: /ours
        envFrom:
        - configMapRef: {name: app-@}
`
	settingsFiles = manyFiles(map[string]string{"item-@.yaml": editedSettings}, nil)
)

var shapes = []shape{
	{name: "keys", size: 60_000, files: oneFile("a.yaml", settingsHead, "  key-@: ?\n", mixed)},
	{name: "renamed-keys", size: 10_000, files: oneFile("a.yaml", "", "old-@:\n  a: ours\n  b: b-@\n  c: c-@\n", nil), upstream: replacing("old-", "new-")},
	{name: "keyed-items", size: 60_000, files: oneFile("a.yaml", podHead+"    env:\n", "    - name: KEY_@\n      value: ?\n", mixed)},
	{name: "plain-items", size: 60_000, files: oneFile("a.yaml", "hosts:\n", "- ?-@\n", mixed)},
	{name: "unkeyed-items", size: 20_000, files: oneFile("a.yaml", "rules:\n", "- from: a-@\n  to: b-@\n  via: ?\n", mixed)},
	{name: "arguments", size: 20_000, files: oneFile("a.yaml", podHead+"    args:\n", "    - --flag-@=?\n", mixed)},
	{name: "flow-items", size: 60_000, files: enclosed("a.yaml", "hosts: &hosts [", "?-@, ", "last]\n", mixed)},
	{name: "json-keys", size: 60_000, files: enclosed("a.json", "{", `"key-@":"?",`, `"last":1}`, mixed)},
	{name: "anchors", size: 10_000, files: oneFile("a.yaml", "", "key-@: &a@ ?\nalias-@: *a@\n", mixed)},
	{name: "comments", size: 30_000, files: oneFile("a.yaml", settingsHead, "  # about @: ?\n  key-@: ? # ?\n", mixed)},
	{name: "block-text", size: 60_000, files: oneFile("a.yaml", settingsHead+"  text: |\n", "    line @ ?\n", []string{"theirs", "same", "ours", "same"})},
	{name: "plain-text", size: 60_000, files: oneFile("a.txt", "", "line @ ?\n", []string{"theirs", "same", "ours", "same"})},
	{name: "conflicts", size: 10_000, files: oneFile("a.yaml", settingsHead, "  key-@: ?\n", conflicting)},
	{name: "conflicting-items", size: 10_000, files: oneFile("a.yaml", podHead+"    env:\n", "    - name: KEY_@\n      value: ?\n", conflicting)},
	{name: "conflicting-lines", size: 10_000, files: oneFile("a.txt", "", "line @ ?\nbetween @\n", conflicting)},
	{name: "conflicting-files", size: 3_000, files: manyFiles(map[string]string{"item-@.yaml": editedSettings + "  g: ?\n"}, conflicting)},
	{name: "resources", size: 5_000, files: oneFile("a.yaml", "", "---\n"+editedSettings, nil)},
	{name: "list-of-resources", size: 5_000, files: oneFile("a.yaml", "apiVersion: v1\nkind: List\nitems:\n",
		"- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: item-@\n  data:\n    a: theirs\n    b: ours\n", nil)},
	{name: "applications", size: 2_000, files: oneFile("a.yaml", "", application, mixed)},
	{name: "rendered-applications", size: 1_000, files: rendered(manyFiles(map[string]string{"app-@.yaml": application}, mixed))},
	{name: "renamed-resources", size: 3_000, files: oneFile("a.yaml", "", "---\n"+editedSettings, nil), upstream: replacing("item-", "part-")},
	{name: "files", size: 3_000, files: settingsFiles},
	{name: "moved-files", size: 3_000, files: manyFiles(map[string]string{"old/@.yaml": editedSettings}, nil), upstream: replacing("old/", "new/")},
	{name: "moved-texts", size: 3_000, files: manyFiles(map[string]string{"old/@.txt": editedSettings}, nil), upstream: replacing("old/", "new/")},
	{name: "deleted-files", size: 3_000, files: settingsFiles, upstream: deleting("0.yaml"), local: deleting("1.yaml")},
	{name: "nested-subpackages", size: 150, files: nestedSubpackages},
	{name: "sibling-subpackages", size: 1_000, files: manyFiles(map[string]string{"part-@/Kptfile": subpackageKptfile, "part-@/a.yaml": editedSettings}, nil)},
	{name: "setters", size: 5_000, files: withSetters},
}

// definition is a CustomResourceDefinition of about size bytes. Edits in two of its descriptions lie far apart.
func definition(first, last string) func(size int) map[string]string {
	return func(size int) map[string]string {
		var text strings.Builder
		text.WriteString(strings.Replace(object("CustomResourceDefinition", "shops.example.com"), "v1", "apiextensions.k8s.io/v1", 1) +
			"spec:\n  group: example.com\n  names:\n    kind: Shop\n    plural: shops\n  scope: Namespaced\n" +
			"  versions:\n  - name: v1\n    served: true\n    storage: true\n    schema:\n      openAPIV3Schema:\n        type: object\n        properties:\n")
		var writeProperty func(name, note string, depth int)
		writeProperty = func(name, note string, depth int) {
			indent := strings.Repeat("    ", depth) + "          "
			fmt.Fprintf(&text, "%s%s:\n%[1]s  description: Field %[3]d of a shop is %[4]s.\n", indent, name, text.Len(), note)
			if depth == 3 {
				text.WriteString(indent + "  type: string\n")
				return
			}
			text.WriteString(indent + "  type: object\n" + indent + "  properties:\n")
			for i := range 6 {
				writeProperty(fmt.Sprint("field", i), note, depth+1)
				note = "optional"
			}
		}
		writeProperty("first", first, 0)
		for i := 0; text.Len() < size; i++ {
			writeProperty(fmt.Sprint("part", i), "optional", 0)
		}
		writeProperty("last", last, 0)
		return map[string]string{"Kptfile": kptfile, "a.yaml": text.String()}
	}
}

// filled is a file of about size bytes: a head, copies of an entry, and a tail.
func filled(name, head, entry, tail string, words []string) func(size int) map[string]string {
	return func(size int) map[string]string {
		var text strings.Builder
		text.WriteString(head)
		for i := 0; text.Len() < size; i++ {
			text.WriteString(numbered(i, entry, words...))
		}
		return map[string]string{"Kptfile": kptfile, name: text.String() + tail}
	}
}

// largeFiles are shapes whose size is that of their one file. All but the first two are made to need much memory.
var largeFiles = []shape{
	{name: "crd", size: 6e6, files: definition("theirs", "ours")},
	{name: "untouched-crd", size: 6e6, files: definition("theirs", "optional")},
	{name: "crd-with-anchor", size: 2e6, files: definition("theirs", "ours"), upstream: withAnchor, local: withAnchor},
	{name: "resources", size: 1e6, files: filled("a.yaml", "", "---\n"+editedSettings, "", nil)},
	{name: "keys", size: 1e6, files: filled("a.yaml", settingsHead, "  key-@: ?\n", "", mixed)},
	{name: "conflicts", size: 2e5, files: filled("a.yaml", "", "k@: ?\n", "", conflicting)},
	{name: "json", size: 5e5, files: filled("a.json", `{"a":"theirs",`, `"key-@":{"type":"string"},`, `"b":"ours"}`, nil)},
	{name: "tiny-items", size: 2e5, files: filled("a.yaml", "a: theirs\nb: ours\nc:\n", "- 1\n", "", nil)},
	{name: "tiny-flow-items", size: 2e5, files: filled("a.yaml", "a: &a [theirs,", "1,", "ours]\n", nil)},
	{name: "tiny-flow-maps", size: 2e5, files: filled("a.yaml", "a: &a [theirs,", "{a},", "ours]\n", nil)},
	{name: "tiny-documents", size: 2e5, files: filled("a.yaml", "a: theirs\nb: ours\n", "---\n@\n", "", nil)},
	{name: "tiny-lines", size: 1e6, files: filled("a.txt", "theirs\n", "\n", "ours\n", nil)},
}

var withAnchor = replacing("group: ", "group: &group ")
