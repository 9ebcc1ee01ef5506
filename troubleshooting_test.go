package regraft_test

import (
	"go/scanner"
	"go/token"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// stringLiterals returns the values of the string literals in Go code, each on a line of its own.
// Literals that are added to each other share a line.
func stringLiterals(code string) string {
	var values strings.Builder
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	for {
		switch _, kind, literal := tokens.Scan(); kind {
		case token.EOF:
			return values.String()
		case token.STRING:
			values.WriteString(must(strconv.Unquote(literal)))
		case token.ADD:
		default:
			values.WriteByte('\n')
		}
	}
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	notProduct := regexp.MustCompile(`_test\.go$|testdata/|^internal/testing/|^examples/`)
	var messages strings.Builder
	for name, code := range filesWhere(t, `\.go$`) {
		if !notProduct.MatchString(name) {
			messages.WriteString(stringLiterals(code))
		}
	}
	page, _, _ := strings.Cut(string(must(os.ReadFile("docs/guides/troubleshooting.md"))), "## Surprises without an error")
	firstCells := regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(page, -1)
	if len(firstCells) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, cell := range firstCells {
		for quote := range strings.SplitSeq(cell[1], "`, `") {
			if !strings.Contains(messages.String(), quote) {
				t.Errorf("no message of the product holds %q", quote)
			}
		}
	}
}
