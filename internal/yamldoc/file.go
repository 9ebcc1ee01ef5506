package yamldoc

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
)

// File is a parsed file. Its fields must not be written to.
type File struct {
	Path string
	// Docs leaves out documents that are empty or hold only comments. Their text stays all the same.
	Docs []*Doc
	Form textfile.Form
	// Reformatted counts the documents that lost their spelling in [File.Reparse].
	Reformatted int

	fileStyle *fileStyle
	trailer   string // what follows the last document
	content   string // as read; "" once it is edited
}

// fileStyle is what the documents of one file share.
type fileStyle struct {
	style             style
	json              bool
	startsWithMarker  bool // the first document has a "---" before it
	endsInBlockScalar bool // the last line belongs to a block scalar
}

// Doc is one document of a [File]. Its fields must not be written to.
type Doc struct {
	Root *Node

	body
	fileStyle *fileStyle
	preamble  string // markers and empty documents before the body
	wasFirst  bool   // the document came first in its source file
	line      int    // from 0, where its body starts
}

// body is a document between its markers.
type body struct {
	text              string // "" once it is edited
	style             *style
	root              *Entry
	foot              string
	endsInBlockScalar bool
}

// Parse reads YAML, or JSON if the path says so. A fault is a [*regraft.FileError].
// Documents that also stand in one of the known files are not parsed again.
func Parse(filePath, content string, known ...*File) (*File, error) {
	text, form, ok := textfile.Decode(content)
	if !ok {
		return nil, &regraft.FileError{Path: filePath, Err: errors.New("it is not text; save it as UTF-8")}
	}
	file := &File{Path: filePath, Form: form, content: content, fileStyle: &fileStyle{json: strings.EqualFold(path.Ext(filePath), ".json")}}
	parsed := bodiesOf(known)
	line, wasFirst := 0, true
	for text != "" {
		preamble, bodyText := nextDocument(text)
		if bodyText == "" {
			file.trailer = preamble
			break
		}
		text, line = text[len(preamble)+len(bodyText):], line+strings.Count(preamble, "\n")
		body, ok := parsed[bodyText]
		if !ok {
			var err error
			if body, err = parseBody(bodyText, file.fileStyle.json); err != nil {
				return nil, toFileError(err, filePath, line)
			}
		}
		file.add(&Doc{Root: body.root.Value, body: body, preamble: preamble, wasFirst: wasFirst, line: line})
		line, wasFirst = line+strings.Count(bodyText, "\n"), false
	}
	return file, nil
}

func bodiesOf(files []*File) map[string]body {
	var bodies map[string]body
	for _, file := range files {
		if file == nil {
			continue
		}
		if bodies == nil {
			bodies = make(map[string]body, len(file.Docs))
		}
		for _, doc := range file.Docs {
			bodies[doc.text] = doc.body
		}
	}
	return bodies
}

func (f *File) add(doc *Doc) {
	doc.fileStyle = f.fileStyle
	if len(f.Docs) == 0 {
		f.fileStyle.startsWithMarker = hasStartMarker(doc.preamble)
	}
	f.fileStyle.style, f.fileStyle.endsInBlockScalar = f.fileStyle.style.withDefaults(*doc.style), doc.endsInBlockScalar
	f.Docs = append(f.Docs, doc)
}

// nextDocument returns the first document that has content, and the text before it.
// A marker at the start of a line ends a document wherever it stands, so no parser is needed.
func nextDocument(text string) (preamble, body string) {
	start, at, hasContent := 0, 0, false
	for line := range strings.Lines(text) {
		marker := markerOf(line)
		if marker != "" && hasContent {
			break
		}
		if !hasContent {
			rest := strings.TrimLeft(line[len(marker):], " \t")
			hasContent = rest[0] != '\n' && rest[0] != '#' && line[0] != '%'
			if marker != "" && hasContent {
				start = at + len(line) - len(rest)
			} else if marker != "" || line[0] == '%' {
				start = at + len(line)
			}
		}
		at += len(line)
	}
	if !hasContent {
		return text, ""
	}
	return text[:start], text[start:at]
}

func markerOf(line string) string {
	if len(line) > 3 && (line[:3] == "---" || line[:3] == "...") && isSpace(line[3]) {
		return line[:3]
	}
	return ""
}

func hasStartMarker(preamble string) bool {
	last := ""
	for line := range strings.Lines(preamble) {
		if marker := markerOf(line); marker != "" {
			last = marker
		}
	}
	return last == "---"
}

// NewDoc returns a document that belongs to no file yet.
func NewDoc(root *Node) *Doc {
	return &Doc{Root: root, body: body{style: &style{}, root: NewEntry("", root)}, wasFirst: true}
}

// WithRoot returns the document with another value, and its own comments above and below.
func (d *Doc) WithRoot(root *Node) *Doc {
	return d.withEntry(d.root.WithValue(root))
}

func (d *Doc) withEntry(root *Entry) *Doc {
	if root == d.root {
		return d
	}
	edited := *d
	edited.Root, edited.root, edited.text = root.Value, root, ""
	return &edited
}

// InPlaceOf returns the document with the markers that stand before other, as a part of other's file.
func (d *Doc) InPlaceOf(other *Doc) *Doc {
	moved := *d
	moved.preamble, moved.wasFirst, moved.fileStyle = other.preamble, other.wasFirst, other.fileStyle
	return &moved
}

// IndentsLike reports whether nothing shows that the two documents are indented differently.
func (d *Doc) IndentsLike(other *Doc) bool {
	return d.IsJSON() == other.IsJSON() && d.style.withDefaults(*other.style) == other.style.withDefaults(*d.style)
}

// IsJSON reports whether the document comes from a JSON file.
func (d *Doc) IsJSON() bool { return d.fileStyle != nil && d.fileStyle.json }

// Text returns the document without its markers. Unlike [File.Print], it does not check itself.
func (d *Doc) Text() string {
	if d.text != "" {
		return d.text
	}
	return d.print(d.fileStyle)
}

// Line returns an entry's line, from 1, in a parsed document. A nil entry stands for the root.
func (d *Doc) Line(entry *Entry) int {
	if entry == nil {
		entry = d.root
	}
	return d.line + entry.line + 1
}

// WithDocs returns the file with other documents, which may come from any file.
func (f *File) WithDocs(docs []*Doc) *File {
	if slices.Equal(docs, f.Docs) {
		return f
	}
	edited := *f
	edited.Docs, edited.content = docs, ""
	return &edited
}

// WithForm returns the file as it would be if it were saved in another way.
func (f *File) WithForm(form textfile.Form) *File {
	if form == f.Form {
		return f
	}
	edited := *f
	edited.Form, edited.content = form, ""
	return &edited
}

// WithPath returns the file under another name of the same format.
func (f *File) WithPath(filePath string) *File {
	moved := *f
	moved.Path = filePath
	return &moved
}

// IsJSON reports whether the file is written as JSON.
func (f *File) IsJSON() bool { return f.fileStyle.json }

// Trailer returns what follows the last document: markers, and the comments after them.
func (f *File) Trailer() string { return f.trailer }

// Preamble returns what precedes the document: markers, and the comments before them.
func (d *Doc) Preamble() string { return d.preamble }

// Print returns the file's content, after checking that it reads as the documents' values.
func (f *File) Print() (string, error) {
	printed, err := f.Reparse()
	if err != nil {
		return "", err
	}
	return printed.content, nil
}

// Reparse prints the file and parses the text. The result has correct line numbers, and printing it is free.
func (f *File) Reparse() (*File, error) {
	if f.content != "" {
		return f, nil
	}
	printed := &File{Path: f.Path, Form: f.Form, trailer: f.trailer, fileStyle: &fileStyle{json: f.fileStyle.json}}
	var out strings.Builder
	line := 0
	for i, doc := range f.Docs {
		body, reformatted, err := doc.printAndVerify(f.fileStyle)
		if err != nil {
			return nil, &regraft.FileError{Path: f.Path, Line: line + 1, Err: err}
		}
		if reformatted {
			printed.Reformatted++
		}
		preamble := doc.preambleAt(i, f.fileStyle, body)
		line += strings.Count(preamble, "\n")
		printed.add(&Doc{Root: body.root.Value, body: body, preamble: preamble, wasFirst: i == 0, line: line})
		line += strings.Count(body.text, "\n")
		out.WriteString(preamble)
		out.WriteString(body.text)
	}
	if first, _, _ := strings.Cut(f.trailer, "\n"); len(f.Docs) > 0 && f.trailer != "" && markerOf(first+"\n") == "" {
		out.WriteString("---\n") // or its comments could run on from a block scalar
	}
	out.WriteString(f.trailer)
	// The newline that ends a block scalar is a part of its value.
	if printed.fileStyle.endsInBlockScalar && !f.fileStyle.endsInBlockScalar && f.trailer == "" {
		printed.Form.Unterminated = false
	}
	printed.content = printed.Form.Encode(out.String())
	return printed, nil
}

// preambleAt returns the markers that the document needs at position i of a file.
func (d *Doc) preambleAt(i int, target *fileStyle, body body) string {
	preamble := d.preamble
	if !strings.HasSuffix(preamble, "\n") && preamble != "" && body.text != d.text {
		preamble = strings.TrimRight(preamble, " \t") + "\n"
	}
	switch {
	case i == 0 && !d.wasFirst && !target.startsWithMarker && preamble == "---\n":
		return ""
	case i == 0 && d.fileStyle != target && target.startsWithMarker && preamble == "":
		return "---\n"
	case i == 0 || !d.wasFirst && preamble != "":
		return preamble
	case markerOf(preamble) == "" && preamble != "" && preamble[0] == '%':
		return "...\n" + preamble
	case markerOf(preamble) == "":
		return "---\n" + preamble
	}
	return preamble
}

// printAndVerify prints the document in the target style, and parses the text again. If the value came
// out wrong, the document is reformatted: the spelling is given up rather than the value.
func (d *Doc) printAndVerify(target *fileStyle) (parsed body, reformatted bool, err error) {
	if d.text != "" && (d.fileStyle == target || d.IsJSON() == target.json && d.style.withDefaults(target.style) == target.style.withDefaults(*d.style)) {
		return d.body, false, nil
	}
	if parsed, err = parseExpecting(d.print(target), d.Root, target.json); err == nil {
		return parsed, false, nil
	}
	bare, err := FromYAML(d.Root.YAML())
	if err == nil {
		parsed, err = parseExpecting(NewDoc(bare).print(target), d.Root, target.json)
	}
	if err != nil {
		return body{}, false, fmt.Errorf("the document cannot be written with the value it should have (%w); simplify its YAML and try again", err)
	}
	return parsed, true, nil
}

func parseExpecting(text string, want *Node, isJSON bool) (body, error) {
	if preamble, rest := nextDocument(text); preamble != "" || rest != text {
		return body{}, errors.New("it would hold a document marker")
	}
	parsed, err := parseBody(text, isJSON)
	if err == nil && !parsed.root.Value.Equal(want) {
		err = errors.New("it would read differently")
	}
	return parsed, err
}
