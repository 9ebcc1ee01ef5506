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

	home    *home
	trailer string // what follows the last document
	content string // as read; "" once it is edited
}

// home is what the documents of one file share.
type home struct {
	style       style
	json        bool
	opensMarked bool // the first document has a "---" before it
	endsInBlock bool // the last line belongs to a block scalar
}

// Doc is one document of a [File]. Its fields must not be written to.
type Doc struct {
	Root *Node

	body
	home   *home
	lead   string // markers and empty documents before it
	wasTop bool   // it came first in its file
	line   int    // from 0, where its body starts
}

// body is a document between its markers.
type body struct {
	text        string // "" once it is edited
	style       *style
	root        *Entry
	foot        string
	endsInBlock bool
}

// Parse reads YAML, or JSON if the path says so. A fault is a [*regraft.FileError].
// Documents that also stand in one of the known files are not parsed again.
func Parse(filePath, content string, known ...*File) (*File, error) {
	text, form, ok := textfile.Decode(content)
	if !ok {
		return nil, &regraft.FileError{Path: filePath, Err: errors.New("it is not text; save it as UTF-8")}
	}
	file := &File{Path: filePath, Form: form, content: content, home: &home{json: strings.EqualFold(path.Ext(filePath), ".json")}}
	parsed := bodiesOf(known)
	line, wasTop := 0, true
	for text != "" {
		lead, bodyText := nextDocument(text)
		if bodyText == "" {
			file.trailer = lead
			break
		}
		text, line = text[len(lead)+len(bodyText):], line+strings.Count(lead, "\n")
		body, ok := parsed[bodyText]
		if !ok {
			var err error
			if body, err = parseBody(bodyText, file.home.json); err != nil {
				return nil, locate(err, filePath, line)
			}
		}
		file.add(&Doc{Root: body.root.Value, body: body, lead: lead, wasTop: wasTop, line: line})
		line, wasTop = line+strings.Count(bodyText, "\n"), false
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
	doc.home = f.home
	if len(f.Docs) == 0 {
		f.home.opensMarked = hasStartMarker(doc.lead)
	}
	f.home.style, f.home.endsInBlock = f.home.style.or(*doc.style), doc.endsInBlock
	f.Docs = append(f.Docs, doc)
}

// nextDocument returns the first document that has content, and the text before it.
// A marker at the start of a line ends a document wherever it stands, so no parser is needed.
func nextDocument(text string) (lead, body string) {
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

func hasStartMarker(lead string) bool {
	last := ""
	for line := range strings.Lines(lead) {
		if marker := markerOf(line); marker != "" {
			last = marker
		}
	}
	return last == "---"
}

// NewDoc returns a document that belongs to no file yet.
func NewDoc(root *Node) *Doc {
	return &Doc{Root: root, body: body{style: &style{}, root: NewEntry("", root)}, wasTop: true}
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
	moved.lead, moved.wasTop, moved.home = other.lead, other.wasTop, other.home
	return &moved
}

// IndentsLike reports whether nothing shows that the two documents are indented differently.
func (d *Doc) IndentsLike(other *Doc) bool {
	return d.IsJSON() == other.IsJSON() && d.style.or(*other.style) == other.style.or(*d.style)
}

// IsJSON reports whether the document comes from a JSON file.
func (d *Doc) IsJSON() bool { return d.home != nil && d.home.json }

// Text returns the document without its markers. Unlike [File.Print], it does not check itself.
func (d *Doc) Text() string {
	if d.text != "" {
		return d.text
	}
	return d.print(d.home)
}

// Line returns the line, from 1, of an entry of a document that was parsed, or for nil of its value.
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
func (f *File) IsJSON() bool { return f.home.json }

// Trailer returns what follows the last document: markers, and the comments after them.
func (f *File) Trailer() string { return f.trailer }

// Lead returns what precedes the document: markers, and the comments before them.
func (d *Doc) Lead() string { return d.lead }

// Print returns the file's content, after checking that it reads as the documents' values.
func (f *File) Print() (string, error) {
	printed, err := f.Reparse()
	if err != nil {
		return "", err
	}
	return printed.content, nil
}

// Reparse returns the file as it reads once it is printed. Its lines are right, and printing it is free.
func (f *File) Reparse() (*File, error) {
	if f.content != "" {
		return f, nil
	}
	printed := &File{Path: f.Path, Form: f.Form, trailer: f.trailer, home: &home{json: f.home.json}}
	var out strings.Builder
	line := 0
	for i, doc := range f.Docs {
		body, reformatted, err := doc.verifiedIn(f.home)
		if err != nil {
			return nil, &regraft.FileError{Path: f.Path, Line: line + 1, Err: err}
		}
		if reformatted {
			printed.Reformatted++
		}
		lead := doc.leadAt(i, f.home, body)
		line += strings.Count(lead, "\n")
		printed.add(&Doc{Root: body.root.Value, body: body, lead: lead, wasTop: i == 0, line: line})
		line += strings.Count(body.text, "\n")
		out.WriteString(lead)
		out.WriteString(body.text)
	}
	if first, _, _ := strings.Cut(f.trailer, "\n"); len(f.Docs) > 0 && f.trailer != "" && markerOf(first+"\n") == "" {
		out.WriteString("---\n") // or its comments could run on from a block scalar
	}
	out.WriteString(f.trailer)
	// The newline that ends a block scalar is a part of its value.
	if printed.home.endsInBlock && !f.home.endsInBlock && f.trailer == "" {
		printed.Form.Unterminated = false
	}
	printed.content = printed.Form.Encode(out.String())
	return printed, nil
}

// leadAt returns the markers that the document needs at position i of a file.
func (d *Doc) leadAt(i int, home *home, body body) string {
	lead := d.lead
	if !strings.HasSuffix(lead, "\n") && lead != "" && body.text != d.text {
		lead = strings.TrimRight(lead, " \t") + "\n"
	}
	switch {
	case i == 0 && !d.wasTop && !home.opensMarked && lead == "---\n":
		return ""
	case i == 0 && d.home != home && home.opensMarked && lead == "":
		return "---\n"
	case i == 0 || !d.wasTop && lead != "":
		return lead
	case markerOf(lead) == "" && lead != "" && lead[0] == '%':
		return "...\n" + lead
	case markerOf(lead) == "":
		return "---\n" + lead
	}
	return lead
}

// verifiedIn prints the document for a file, and parses that again. If splicing went wrong, it
// gives up the spelling rather than the value.
func (d *Doc) verifiedIn(home *home) (parsed body, reformatted bool, err error) {
	if d.text != "" && (d.home == home || d.IsJSON() == home.json && d.style.or(home.style) == home.style.or(*d.style)) {
		return d.body, false, nil
	}
	if parsed, err = parseAs(d.print(home), d.Root, home.json); err == nil {
		return parsed, false, nil
	}
	bare, err := FromYAML(d.Root.YAML())
	if err == nil {
		parsed, err = parseAs(NewDoc(bare).print(home), d.Root, home.json)
	}
	if err != nil {
		return body{}, false, fmt.Errorf("the document cannot be written with the value it should have (%w); simplify its YAML and try again", err)
	}
	return parsed, true, nil
}

func parseAs(text string, want *Node, isJSON bool) (body, error) {
	if lead, rest := nextDocument(text); lead != "" || rest != text {
		return body{}, errors.New("it would hold a document marker")
	}
	parsed, err := parseBody(text, isJSON)
	if err == nil && !parsed.root.Value.Equal(want) {
		err = errors.New("it would read differently")
	}
	return parsed, err
}
