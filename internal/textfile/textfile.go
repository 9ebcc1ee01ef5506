// Package textfile separates what a file says from how it was saved: its encoding, byte order mark,
// line ends and final newline.
package textfile

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/regraft/regraft/internal/textmerge"
)

const (
	utf8BOM    = "\xef\xbb\xbf"
	utf16LEBOM = "\xff\xfe"
	utf16BEBOM = "\xfe\xff"
)

// Form is how a text was saved. The zero Form is UTF-8 with line feeds and a final newline.
type Form struct {
	bom     string
	lineEnd string // the commonest line end, or "" for a line feed
	mixed   string // the whole text, if its line ends differ
	// Unterminated says that the last line has no line end.
	Unterminated bool
}

// Decode returns content as UTF-8 in which every line ends in a line feed.
// It reports false for content that is not text.
func Decode(content string) (text string, form Form, ok bool) {
	text = content
	for _, mark := range [...]string{utf8BOM, utf16LEBOM, utf16BEBOM} {
		if rest, found := strings.CutPrefix(content, mark); found {
			text, form.bom = rest, mark
		}
	}
	if utf16 := form.utf16(); utf16 != nil {
		// The decoder replaces what it cannot read, so only a round trip shows that nothing was lost.
		decoded, _ := utf16.NewDecoder().String(text)
		if encoded, _ := utf16.NewEncoder().String(decoded); encoded != text {
			return "", Form{}, false
		}
		text = decoded
	}
	if strings.IndexByte(text, 0) >= 0 {
		return "", Form{}, false
	}
	if strings.IndexByte(text, '\r') >= 0 {
		text = form.normalizeLineEnds(text)
	}
	if text != "" && text[len(text)-1] != '\n' {
		text, form.Unterminated = text+"\n", true
	}
	return text, form, true
}

// Plain returns a text as UTF-8 with line feeds and no byte order mark, so that it can be searched or split
// into lines. It returns any other content as it is.
func Plain(content string) string {
	text, form, ok := Decode(content)
	if !ok {
		return content
	}
	return Form{Unterminated: form.Unterminated}.Encode(text)
}

func (f *Form) normalizeLineEnds(text string) string {
	crlf, all := strings.Count(text, "\r\n"), strings.Count(text, "\n")
	if all == 0 {
		f.lineEnd = "\r"
		return strings.ReplaceAll(text, "\r", "\n")
	}
	if 2*crlf > all {
		f.lineEnd = "\r\n"
	}
	if crlf > 0 && crlf < all {
		f.mixed = text
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func (f Form) utf16() encoding.Encoding {
	switch f.bom {
	case utf16LEBOM:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case utf16BEBOM:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// Encode saves text in this form. Where line ends were mixed, each surviving line keeps its line end.
func (f Form) Encode(text string) string {
	switch {
	case f.mixed != "":
		text = f.restoreLineEnds(text)
	case f.lineEnd != "":
		text = strings.ReplaceAll(text, "\n", f.lineEnd)
	}
	if f.Unterminated {
		text = trimLineEnd(text, f.lineEnd)
	}
	if utf16 := f.utf16(); utf16 != nil {
		text, _ = utf16.NewEncoder().String(text) // UTF-16 can hold every character
	}
	return f.bom + text
}

func trimLineEnd(text, lineEnd string) string {
	if trimmed, ok := strings.CutSuffix(text, lineEnd); ok && lineEnd != "" {
		return trimmed
	}
	return strings.TrimSuffix(text, "\n")
}

func (f Form) restoreLineEnds(text string) string {
	saved, lines := textmerge.Lines(f.mixed), textmerge.Lines(text)
	partners := textmerge.Match(lines, textmerge.Lines(strings.ReplaceAll(f.mixed, "\r\n", "\n")))
	for i, j := range partners {
		if j >= 0 {
			lines[i] = saved[j]
		} else if f.lineEnd != "" {
			lines[i] = strings.Replace(lines[i], "\n", f.lineEnd, 1)
		}
	}
	return strings.Join(lines, "")
}

// Merge returns local's form, but upstream's for each trait that local left as it was in base.
func Merge(base, upstream, local Form) Form {
	if local.bom == base.bom {
		local.bom = upstream.bom
	}
	if local.lineEnd == base.lineEnd && local.mixed == base.mixed {
		local.lineEnd, local.mixed = upstream.lineEnd, upstream.mixed
	}
	return MergeEnds(base, upstream, local)
}

// MergeEnds is like [Merge], but keeps local's encoding and line ends. It merges what a merge by lines
// finds in the first and the last line: a UTF-8 byte order mark, and the final newline.
func MergeEnds(base, upstream, local Form) Form {
	if local.bom == base.bom && local.utf16() == nil && upstream.utf16() == nil {
		local.bom = upstream.bom
	}
	if local.Unterminated == base.Unterminated {
		local.Unterminated = upstream.Unterminated
	}
	return local
}
