// Package savedas gives tests a text as other programs save it.
package savedas

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// UTF16 returns text as Windows PowerShell writes it: in UTF-16 with a byte order mark, and with CRLF.
func UTF16(text string) string {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	saved, _ := encoder.String(strings.ReplaceAll(text, "\n", "\r\n")) // UTF-16 can hold every character
	return saved
}
