package yamldoc

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/testenv"
)

var ordinarySpellings = []string{
	"a: 1\nb:\n  c: true\n  d: ~\n  e:\n  f: 2001-01-01\n  g: 1e3\n  h: no\n  url: http://x/#y # z\n",
	"a:\n- x\n-   y: 1\n    z: -2\n- - p\n  - q\n-\n  k: v\n- # note\n  k: v\n-\nb: --flag\n",
	"a: |\n  one\n\n  \ttwo\n\nb: >-   # c\n     x\n     y\nc: |+\n  k\n\n\nd: |2\n    deep\n  less\ne: |-\n\n  f\n   \n",
	"a: plain\n  goes on\n\n  - and on # c\nb: 'it''s\n  two'\nc: \"q\\\"\\\n  x\"\nd:\n  # why\n  later\n",
	"a: [1,2 , 'x', {k: v, \"l\": []}]\nb: [ # open\n  1, # one\n  # two\n  2,\n]\nc: { }\n",
	"# head\n\n'a b': 1\n\"c\\td\":\n    e: x\n    # foot\n\n# end\n",
	"  ключ: значение # 注\n  名:\n  - [é, \"😀\"]\n",
}

// loadAll makes a tree what the scanner would have made with no lazy collections.
func loadAll(n *Node) {
	n.entries, n.lazy = n.Entries(), nil
	if len(n.entries) == 0 {
		n.entries = nil
	}
	for _, entry := range n.entries {
		loadAll(entry.Value)
	}
}

// checkAgreesWithLibrary reports whether a document is ordinary. If so, every field of its tree must be
// what go-yaml leads to, whether or not collections were lazy.
func checkAgreesWithLibrary(t *testing.T, text string, unterminated bool) bool {
	t.Helper()
	for _, limit := range []int{0, len(text) / 2} {
		got, err := parseOrdinary(text, unterminated, limit)
		if err != nil {
			return false
		}
		want, err := parseWithLibrary(text, unterminated)
		if err != nil {
			t.Fatalf("%q counts as ordinary, and go-yaml says: %v", text, err)
		}
		loadAll(got.root.Value)
		loadAll(want.root.Value)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%q (unterminated: %t, lazy up to %d) is read as\n%s\nand by go-yaml as\n%s",
				text, unterminated, limit, describe(got.root), describe(want.root))
		}
	}
	return true
}

func describe(e *Entry) string {
	text := fmt.Sprintf("line %d: %q %s %q\n", e.line, e.Key, e.Value.tag, e.Value.Value)
	for _, child := range e.Value.Entries() {
		text += indentLines(describe(child), defaultStep)
	}
	return text
}

// checkFileAgreesWithLibrary returns how many documents a text has, and how many of those are ordinary.
func checkFileAgreesWithLibrary(t *testing.T, text string) (documents, ordinary int) {
	t.Helper()
	terminated := strings.TrimSuffix(text, "\n") + "\n"
	for rest := terminated; ; documents++ {
		preamble, document := nextDocument(rest)
		if document == "" {
			return documents, ordinary
		}
		rest = rest[len(preamble)+len(document):]
		if checkAgreesWithLibrary(t, document, rest == "" && text != terminated) {
			ordinary++
		}
	}
}

func TestOrdinaryYAMLIsReadAsGoYAMLReadsIt(t *testing.T) {
	for _, text := range ordinarySpellings {
		if !checkAgreesWithLibrary(t, text, false) || !checkAgreesWithLibrary(t, text, true) {
			t.Errorf("%q is not read as ordinary YAML", text)
		}
	}
}

func TestRealFilesAreReadAsGoYAMLReadsThem(t *testing.T) {
	documents, ordinary := 0, 0
	err := filepath.WalkDir(testenv.Shared(t, "data"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".yaml") && !strings.HasSuffix(path, "Kptfile") {
			return err
		}
		content, err := os.ReadFile(path)
		all, fast := checkFileAgreesWithLibrary(t, string(content))
		documents, ordinary = documents+all, ordinary+fast
		return err
	})
	if t.Logf("%d of %d documents are ordinary", ordinary, documents); err != nil || ordinary <= documents*9/10 {
		t.Errorf("too few are, or: %v", err)
	}
}

// Byte by byte, a fuzzer seldom makes text that is nearly YAML. This test edits the samples with YAML's own tokens.
func TestNearlyOrdinaryYAMLIsReadAsGoYAMLReadsIt(t *testing.T) {
	tokens := []string{
		"", " ", "  ", "\n", "\n\n", "\n ", "\n  ", "\n    ", "\t", "-", "- ", ":", ": ", ":\n", "#", " #", "# c\n", "?", "? ", ",", "[", "]", "{", "}",
		"'", "\"", "\\", "|", "|-", ">", "|\n", "+", "1", "k", "k: v", "~", "&a ", "*a", "!", "<<", "---", "...", "%", "null", "\u0085", "\r", "=",
	}
	random, ordinary := rand.New(rand.NewPCG(1, 2)), 0
	for range *editedTexts {
		text := ordinarySpellings[random.IntN(len(ordinarySpellings))]
		for range 1 + random.IntN(4) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + tokens[random.IntN(len(tokens))] + text[min(at+random.IntN(4)*random.IntN(4), len(text)):]
		}
		_, count := checkFileAgreesWithLibrary(t, text)
		ordinary += count
	}
	if ordinary < *editedTexts/10 {
		t.Errorf("only %d edited texts were ordinary", ordinary)
	}
}

var editedTexts = flag.Int("edited-texts", 20_000, "how many edited samples to compare with go-yaml")

func FuzzOrdinary(f *testing.F) {
	for _, text := range slices.Concat(ordinarySpellings, spellings) {
		f.Add(text)
		f.Add(strings.TrimSuffix(text, "\n"))
	}
	f.Fuzz(func(t *testing.T, text string) { checkFileAgreesWithLibrary(t, text) })
}
