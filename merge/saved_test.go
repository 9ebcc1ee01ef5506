package merge_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/merge"
)

var savedForms = map[string]func(string) string{
	"crlf": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"bom":  func(text string) string { return "\ufeff" + text },
	"mixed": func(text string) string {
		return strings.Replace(text, "\n", "\r\n", strings.Count(text, "\n")/2)
	},
	"utf-16": func(text string) string {
		encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
		return must(encoder.String(strings.ReplaceAll(text, "\n", "\r\n")))
	},
}

// resave applies save to the plain text of each text file.
func resave(pkg *regraft.Package, save func(string) string) *regraft.Package {
	files := map[string]regraft.File{}
	for path, file := range pkg.All() {
		if text, form, isText := textfile.Decode(file.Content); isText && utf8.ValidString(text) && !strings.Contains(text, "ENC[") {
			if form.Unterminated {
				text = strings.TrimSuffix(text, "\n")
			}
			file.Content = save(text)
		}
		files[path] = file
	}
	return must(regraft.NewPackage(files))
}

func plain(text string) string { return text }

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	eachCase(t, func(t *testing.T, c mergeCase) {
		clean, cleanErr := merge.Packages(c.base, c.upstream, c.local)
		for name, save := range savedForms {
			for side, packages := range map[string][3]*regraft.Package{
				"local":    {c.base, c.upstream, resave(c.local, save)},
				"upstream": {c.base, resave(c.upstream, save), c.local},
				"all":      {resave(c.base, save), resave(c.upstream, save), resave(c.local, save)},
			} {
				t.Run(name+" in "+side, func(t *testing.T) {
					res, err := merge.Packages(packages[0], packages[1], packages[2])
					if err != nil || cleanErr != nil {
						if err == nil || cleanErr == nil || err.Error() != cleanErr.Error() {
							t.Fatalf("got error %v, and %v for the clean files", err, cleanErr)
						}
						return
					}
					wantSame(t, resave(clean.Package, plain), resave(res.Package, plain))
					if len(res.Conflicts) != len(clean.Conflicts) {
						t.Fatalf("got conflicts %v, want %v", res.Conflicts, clean.Conflicts)
					}
					for i, conflict := range res.Conflicts {
						if want := clean.Conflicts[i]; conflict.Location != want.Location || conflict.ID != want.ID {
							t.Errorf("got conflict %s at %v, want %s at %v", conflict.ID, conflict.Location, want.ID, want.Location)
						}
					}
				})
			}
		}
	})
}

func TestLocalKeepsHowItWasSaved(t *testing.T) {
	for name, save := range savedForms {
		for _, path := range []string{"values.yaml", "VALUES.YML", "notes.txt"} {
			t.Run(name+" "+path, func(t *testing.T) {
				res := must(merge.Packages(files(path, "a: 1\nb: 1\n"), files(path, "a: 1\nb: 2\n"), files(path, save("a: ü\nb: 1\n"))))
				wantSame(t, files(path, save("a: ü\nb: 2\n")), res.Package)
			})
		}
	}
}
