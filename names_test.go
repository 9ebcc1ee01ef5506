package regraft_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/regraft/regraft"
)

func TestNamesStartNoLine(t *testing.T) {
	for _, name := range []string{"a\nb", "a\rb", "a\u2028b", "a\x1b[Eb"} {
		for _, value := range []any{
			regraft.Location{File: name},
			regraft.Location{Path: regraft.FieldPath("").Key(name)},
			regraft.ResourceID{Kind: name},
			regraft.ResourceID{Namespace: name},
			regraft.Ref{Version: name},
			regraft.Violation{Rule: name},
			&regraft.FileError{Path: name, Err: io.EOF},
		} {
			if text := fmt.Sprint(value); strings.ContainsAny(text, "\n\r\u2028\x1b") {
				t.Errorf("%T prints as %q", value, text)
			}
		}
	}
}

func TestLocationShowsNoCredentials(t *testing.T) {
	const word = "not-for-reports"
	at := regraft.Location{Path: regraft.FieldPath("repos").Item("name=https://user:" + word + "@example.com")}
	encoded, err := json.Marshal(at)
	if text := at.String() + string(encoded); err != nil || strings.Contains(text, word) {
		t.Errorf("got %s, %v", text, err)
	}
}
