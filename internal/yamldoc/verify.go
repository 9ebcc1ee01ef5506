package yamldoc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// Print returns the file's content, after checking that it reads as the documents' values.
func (f *File) Print() (string, error) {
	printed, err := f.Reparse()
	if err != nil {
		return "", err
	}
	return printed.content, nil
}

// Reparse prints the file and parses the text. The result has correct line numbers, and printing it is free.
// Documents that also stand in one of the known files are not parsed again.
func (f *File) Reparse(known ...*File) (*File, error) {
	if f.content != "" {
		return f, nil
	}
	printed := &File{Path: f.Path, Form: f.Form, trailer: f.trailer, fileStyle: &fileStyle{json: f.fileStyle.json}}
	pieces := make([]string, 0, 2*len(f.Docs)+2)
	line, bodies := 0, bodiesOf(known)
	for i, doc := range f.Docs {
		body, reformatted, err := doc.printAndVerify(bodies, f.fileStyle, f.Form.Unterminated && f.trailer == "" && i == len(f.Docs)-1)
		if err != nil {
			return nil, &regraft.FileError{Path: f.Path, Line: line + 1, Err: err}
		}
		if reformatted {
			printed.Reformatted++
		}
		preamble := doc.preambleAt(i, f.start, body)
		line += strings.Count(preamble, "\n")
		printed.add(&Doc{Root: body.root.Value, body: body, preamble: preamble, wasFirst: i == 0, line: line})
		line += strings.Count(body.text, "\n")
		pieces = append(pieces, preamble, body.text)
	}
	if first, _, _ := strings.Cut(f.trailer, "\n"); len(f.Docs) > 0 && f.trailer != "" && markerOf(first+"\n") == "" {
		pieces = append(pieces, "---\n") // or its comments could run on from a block scalar
	}
	// The newline that ends a block scalar is a part of its value.
	if n := len(printed.Docs); n > 0 && f.trailer == "" && printed.Docs[n-1].endsInBlockScalar {
		printed.Form.Unterminated = printed.Docs[n-1].isUnterminated()
	}
	// A lone piece is not copied.
	printed.text = strings.Join(slices.DeleteFunc(append(pieces, f.trailer), func(piece string) bool { return piece == "" }), "")
	printed.content = printed.Form.Encode(printed.text)
	return printed, nil
}

// preambleAt returns the markers that the document needs at position i of a file.
func (d *Doc) preambleAt(i int, start fileStart, body body) string {
	preamble := d.preamble
	// What stood on the marker's line stays there, unless it has become a block collection or a comment.
	root := body.root
	if !strings.HasSuffix(preamble, "\n") && preamble != "" && (root.head != "" || root.Value.IsBlock() && root.Value.props().text == "") {
		preamble = strings.TrimRight(preamble, " \t") + "\n"
	}
	switch {
	case i == 0 && preamble == "---\n" && (start == unmarkedStart || start == unknownStart && !d.wasFirst):
		return ""
	case i == 0 && preamble == "" && start == markedStart:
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

// tabIndentation matches a comment line or a blank line that is indented with a tab. go-yaml accepts one only
// after some other lines, so an edit can make it a fault.
var tabIndentation = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)

// printAndVerify prints the document in the target style, and parses the text again. If the value came
// out wrong, the document is reformatted: the spelling is given up rather than the value.
func (d *Doc) printAndVerify(known knownBodies, target *fileStyle, unterminated bool) (parsed body, reformatted bool, err error) {
	unterminated = unterminated && d.foot == "" && d.Root.EndsUnterminated()
	if d.text != "" && d.isUnterminated() == unterminated && d.hasStyle(target) {
		return d.body, false, nil
	}
	text := d.print(target, unterminated)
	if parsed, err = known.parseExpecting(text, d.Root, unterminated); err != nil {
		parsed, err = known.parseExpecting(tabIndentation.ReplaceAllString(text, "$1"), d.Root, unterminated)
	}
	if err == nil {
		return parsed, false, nil
	}
	bare, err := FromYAML(d.Root.YAML())
	if err == nil {
		parsed, err = known.parseExpecting(NewDoc(bare).print(target, false), d.Root, false)
	}
	if err != nil {
		return body{}, false, fmt.Errorf("the document cannot be written with the value it should have (%w); simplify its YAML and try again", err)
	}
	return parsed, true, nil
}

// hasStyle reports whether nothing shows that the document is written otherwise than the target file.
func (d *Doc) hasStyle(target *fileStyle) bool {
	return d.fileStyle == target || d.IsJSON() == target.json && d.style.agreesWith(target.style)
}

func (known knownBodies) parseExpecting(text string, want *Node, unterminated bool) (body, error) {
	if preamble, rest := nextDocument(text); preamble != "" || rest != text {
		return body{}, errors.New("it would hold a document marker")
	}
	parsed, err := known.parse(text, unterminated)
	if err == nil && !parsed.root.Value.Equal(want) {
		err = errors.New("it would read differently")
	}
	return parsed, err
}
