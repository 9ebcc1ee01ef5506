package yamldoc

import "testing"

func TestSameTextAgreesWithText(t *testing.T) {
	var docs []*Doc
	for _, text := range []string{"a: [1]\n", "a: [1]\nb: 2\n", "a: [1]\nb: 3\n", "a: [1] # c\nb: 2\n", "a: [1]\nb: 2\n# end\n"} {
		file, err := Parse("a.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		doc := file.Docs[0]
		docs = append(docs, doc, doc.WithRoot(doc.Root.Delete("b")), doc.WithRoot(doc.Root.Set(String("x"), "b")))
	}
	for _, a := range docs {
		for _, b := range docs {
			if got := a.SameText(b); got != (a.Text() == b.Text()) {
				t.Errorf("%q and %q: got %t", a.Text(), b.Text(), got)
			}
		}
	}
}
