package yamldoc

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
	}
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

// FuzzSplice moves the values of one text into another, and wants them to read the same there.
func FuzzSplice(f *testing.F) {
	for i, text := range spellings {
		f.Add(text, spellings[(i+1)%len(spellings)])
	}
	f.Fuzz(func(t *testing.T, hostText, guestText string) {
		host, err := Parse("a.yaml", hostText)
		if err != nil || len(host.Docs) == 0 {
			return
		}
		guest, err := Parse("b.yaml", guestText)
		if err != nil || len(guest.Docs) == 0 {
			return
		}
		docs := append([]*Doc{host.Docs[0].WithRoot(host.Docs[0].Root.Set(guest.Docs[0].Root, "a", "guest"))}, guest.Docs...)
		docs = append(docs, host.Docs...)
		printed, err := host.WithDocs(docs).Print()
		if err != nil {
			return // refusing is safe
		}
		again, err := Parse("a.yaml", printed)
		if err != nil || len(again.Docs) != len(docs) {
			t.Fatalf("printed %q: %v", printed, err)
		}
		for i, doc := range docs {
			if !again.Docs[i].Root.Equal(doc.Root) {
				t.Fatalf("document %d changed its value in %q", i, printed)
			}
		}
	})
}
