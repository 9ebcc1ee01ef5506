package yamldoc

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/internal/testing/testenv"
)

var spellings = []string{
	"a: 1\n",
	"# head\n\na:   1   # tail\n\n  # odd\nb:\n    c: x\n    # foot\n\n# end\n",
	"a:\n- x\n-   y: 1\n    z: 2\n- - p\n  - q\n-\n  k: v\n- # note\n  k: v\n-\n",
	"a: |\n  one\n\n  two\n\nb: >-   # c\n     x\n     y\nc: |+\n  k\n\n\nd: |2\n    deep\n  less\ne: |\nf: 1\n",
	"a: plain\n  goes on\n\n  and on # c\nb: 'it''s\n  two'\nc: \"q\\\"\\\n  x\"\nd:\n  # why\n  later\n",
	"a: &x {k: v,  l: [1,2 , 3], m, n: }\nb: *x\nc: &y\n  p: 1\nd:\n  <<: *y\ne: !!str 1\nf: !t &z\n- 1\ng: &n\nh: *n\n",
	"a: [ # open\n  1, # one\n  # two\n  2,\n  # last\n]\nb: [k: v, {x: y}]\nc: { }\n",
	"? a\n: 1\n? b\n&k c: 2\nd: *k\n\"e f\" : 3\n",
	"  a: 1\n  b:\n  - 2\n",
	"{\n\t\"a\": [\n\t\t1\n\t],\n\t\"b\":{\"c\":null}\n}\n",
	"--- {a: 1}\n--- !!map\na: 1\n...\n%YAML 1.2\n---\n# only\n---\n- x\n---\n",
	"ключ: значение # 注\n名: [é, \"😀\"]\n",
}

// checkLossless prints each document from its tree, which Print spares an unchanged one.
func checkLossless(t *testing.T, file *File) {
	t.Helper()
	for _, doc := range file.Docs {
		if got := doc.print(file.fileStyle, true); got != doc.text {
			t.Errorf("%s: printed\n%s\nbut read\n%s", file.Path, got, doc.text)
		}
		// The printer copies what has no edit, so each depth takes its turn at being the last one with edits.
		for _, depth := range []int{1, 2, 3, MaxDepth} {
			if got := doc.WithRoot(asIfEdited(doc.Root, depth)).print(file.fileStyle, true); got != doc.text {
				t.Errorf("%s, edited to depth %d: printed\n%s\nbut read\n%s", file.Path, depth, got, doc.text)
			}
		}
	}
}

// asIfEdited returns the tree with its block collections marked as edited, down to a depth.
func asIfEdited(n *Node, depth int) *Node {
	if depth == 0 || !n.isBlockAsRead() {
		return n
	}
	edited := *n.mapValues(func(value *Node) *Node { return asIfEdited(value, depth-1) })
	edited.setEntries(edited.Entries())
	return &edited
}

func TestTreesPrintAsTheyWereRead(t *testing.T) {
	for _, text := range spellings {
		file, err := Parse("a.yaml", text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		checkLossless(t, file)
	}
}

func TestRealFilesPrintAsTheyWereRead(t *testing.T) {
	parsed := 0
	err := filepath.WalkDir(testenv.Shared(t, "data"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".yaml") && !strings.HasSuffix(path, ".json") && !strings.HasSuffix(path, "Kptfile") {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if file, err := Parse(path, string(content)); err == nil {
			parsed++
			checkLossless(t, file)
		} else if strings.Contains(err.Error(), "safely") {
			t.Error(err)
		}
		return nil
	})
	if err != nil || parsed == 0 {
		t.Fatalf("parsed %d files: %v", parsed, err)
	}
}

// nonSpecificTag matches the tag "!", but no other tag.
var nonSpecificTag = regexp.MustCompile(`(^|[\s\[{,])!(<!>)?(\s|$)`)

// FuzzSplice moves the value of one text into another. The result must not have been reformatted, must
// read the same to go-yaml, and must become the first text again when the value is taken out.
func FuzzSplice(f *testing.F) {
	for i, text := range spellings {
		f.Add(text, spellings[(i+1)%len(spellings)])
		f.Add(spellings[1], strings.TrimSuffix(text, "\n"))
	}
	f.Add(spellings[0], `{"\/only JSON": "\/", "pair": "\ud83d\ude00", "raw": "`+"\x7f\u0085"+`"}`)
	f.Fuzz(func(t *testing.T, hostText, guestText string) {
		host, hostErr := Parse("a.yaml", hostText)
		guest, guestErr := Parse("b.yaml", guestText)
		if hostErr != nil || guestErr != nil || len(host.Docs) == 0 || len(guest.Docs) == 0 {
			return
		}
		checkLossless(t, host)
		first, value := host.Docs[0], guest.Docs[0].Root
		if !first.Root.Is(Mapping) || first.Root.IsEmpty() || first.Root.Entry("guest") != nil {
			return
		}
		edited := first.WithRoot(first.Root.Set(value, "guest"))
		spliced, err := host.WithDocs(slices.Concat([]*Doc{edited}, host.Docs[1:])).Reparse()
		if err != nil || spliced.Reformatted > 0 {
			t.Fatalf("could not splice (%v), and printed %q", err, edited.Text())
		}
		// go-yaml's tree does not show the tag "!", so for that the measure is go-yaml's own reading of the guest.
		if nonSpecificTag.MatchString(guestText) {
			value = readWithLibrary(t, guest)
		}
		if got := readWithLibrary(t, spliced).Get("guest"); !got.Equal(value) {
			t.Errorf("the value became %s in %q", got.Canonical(), spliced.content)
		}
		// A block scalar that no longer ends the file changes its header, and brackets their spacing.
		if first.Root.IsBlock() && !first.Root.EndsUnterminated() {
			if got, want := edited.WithRoot(edited.Root.Delete("guest")).Text(), first.Text(); got != want {
				t.Errorf("without the value the document is %q, want %q", got, want)
			}
		}
		if first.Root.IsBlock() && spliced.Docs[0].AddsComments(edited) || first.AddsComments(spliced.Docs[0]) {
			t.Errorf("the comments changed in %q", spliced.content)
		}
	})
}

// readWithLibrary returns the first document as go-yaml reads it from the final bytes.
func readWithLibrary(t *testing.T, file *File) *Node {
	t.Helper()
	if doc := file.Docs[0]; doc.preamble != "" || len(file.Docs) > 1 || file.trailer != "" || isJSONCollection(doc.text) {
		return doc.Root // go-yaml refuses some markers and some JSON
	}
	var tree yaml.Node
	if err := yaml.Unmarshal([]byte(file.content), &tree); err != nil {
		t.Fatalf("printed %q: %v", file.content, err)
	}
	root, err := FromYAML(&tree)
	if err != nil {
		t.Fatal(err)
	}
	return root
}
