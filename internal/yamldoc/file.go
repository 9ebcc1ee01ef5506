package yamldoc

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/yamlfault"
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
	start     fileStart
	trailer   string // what follows the last document
	content   string // as read; "" once it is edited
	text      string // content, decoded
}

// fileStart says whether a file writes "---" before its first document, whichever that is.
type fileStart uint8

const (
	unknownStart fileStart = iota // the file had no document
	unmarkedStart
	markedStart
)

// fileStyle is what the documents of one file share.
type fileStyle struct {
	style style
	json  bool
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
	sizeHint          int    // the length of the text as read
	style             *style
	steps             StepSet
	root              *Entry
	foot              string
	endsInBlockScalar bool
	aliases           yamlfault.Expansion
}

// Parse reads YAML, or JSON if the path says so. A fault is a [*regraft.FileError].
// Documents that also stand in one of the known files are not parsed again.
func Parse(filePath, content string, known ...*File) (*File, error) {
	text, form, ok := textfile.Decode(content)
	if !ok {
		return nil, &regraft.FileError{Path: filePath, Err: errors.New("it is not text; save it as UTF-8")}
	}
	file := &File{Path: filePath, Form: form, content: content, text: text, fileStyle: &fileStyle{json: strings.EqualFold(path.Ext(filePath), ".json")}}
	parsed := bodiesOf(known)
	line, wasFirst, aliases := 0, true, yamlfault.Expansion{}
	for text != "" {
		preamble, bodyText := nextDocument(text)
		if bodyText == "" {
			file.trailer = preamble
			break
		}
		text, line = text[len(preamble)+len(bodyText):], line+strings.Count(preamble, "\n")
		body, err := parsed.parse(bodyText, form.Unterminated && text == "")
		if aliases = aliases.Plus(body.aliases); err == nil {
			err = aliases.Check(len(content))
		}
		if err != nil {
			return nil, toFileError(err, filePath, line)
		}
		file.add(&Doc{Root: body.root.Value, body: body, preamble: preamble, wasFirst: wasFirst, line: line})
		line, wasFirst = line+strings.Count(bodyText, "\n"), false
	}
	return file, nil
}

// knownBodies holds parsed documents by their text.
type knownBodies map[string]body

func (known knownBodies) parse(text string, unterminated bool) (body, error) {
	parsed, ok := known[text]
	if ok && (!parsed.endsInBlockScalar || parsed.isUnterminated() == unterminated) {
		return parsed, nil
	}
	return parseBody(text, unterminated)
}

// isUnterminated reports whether the document's value depends on its having no final newline.
func (b body) isUnterminated() bool { return b.foot == "" && b.root.Value.EndsUnterminated() }

func bodiesOf(files []*File) knownBodies {
	var bodies knownBodies
	for _, file := range files {
		if file == nil {
			continue
		}
		if bodies == nil {
			bodies = make(knownBodies, len(file.Docs))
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
		f.start = unmarkedStart
		if hasStartMarker(doc.preamble) {
			f.start = markedStart
		}
	}
	f.fileStyle.style = f.fileStyle.style.withDefaults(*doc.style)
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
	return d.IsJSON() == other.IsJSON() && d.style.agreesWith(*other.style)
}

// IsJSON reports whether the document comes from a JSON file.
func (d *Doc) IsJSON() bool { return d.fileStyle != nil && d.fileStyle.json }

// Text returns the document without its markers. Unlike [File.Print], it does not check itself.
func (d *Doc) Text() string {
	if d.text != "" {
		return d.text
	}
	return d.print(d.fileStyle, true)
}

// SameText reports whether two documents have the same [Doc.Text].
func (d *Doc) SameText(other *Doc) bool {
	if d.text == "" {
		d, other = other, d
	}
	if other.text != "" {
		return d.text == other.text
	}
	text := d.Text()
	return text == other.printExpecting(text, other.fileStyle, true)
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

// Text returns the documents with their markers, in UTF-8 and with line feeds. Unlike [File.Print], it does not check itself.
func (f *File) Text() string {
	if f.content != "" {
		return f.text
	}
	pieces := make([]string, 0, 2*len(f.Docs)+1)
	for _, doc := range f.Docs {
		pieces = append(pieces, doc.preamble, doc.Text())
	}
	return strings.Join(append(pieces, f.trailer), "")
}

// Trailer returns what follows the last document: markers, and the comments after them.
func (f *File) Trailer() string { return f.trailer }

// Preamble returns what precedes the document: markers, and the comments before them.
func (d *Doc) Preamble() string { return d.preamble }
