package yamldoc

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzJSON wants every valid JSON object to be read as encoding/json reads it, and to be editable.
func FuzzJSON(f *testing.F) {
	for _, text := range []string{
		`{"a": "\/b\ud83d\ude00"}`,
		`{"` + strings.Repeat("k", 2000) + `": "long"}`,
		"\t{\"a\"\n:\n\"colon on a later line\"}",
		"{\"a\": \"\x7f\u0085\u2028\ufffe\"}",
		"\r \n{}",
		"{\"Latin-1\": \"caf\xe9\"}",
		"{\r\r\n  \"a\":\r1,\r\r\n  \"line ends\": [\"converted twice\"\r]\r\r\n}\r\r\n",
		`{"a": 1e400, "b": [-0, 1E5, true, null, {}], "": "\u0000"}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || want == nil {
			return
		}
		file, err := Parse("a.json", text)
		if !utf8.ValidString(text) {
			if err == nil {
				t.Fatal("bytes that are not UTF-8 were read as a value")
			}
			return
		}
		if err != nil {
			if !strings.Contains(err.Error(), "given twice") && !strings.Contains(err.Error(), "levels deep") {
				t.Fatal(err)
			}
			return
		}
		root := file.Docs[0].Root
		for key, raw := range want {
			var value string
			if raw[0] == '"' && json.Unmarshal(raw, &value) == nil && root.Entry(key).Node().Value != value {
				t.Errorf("%q is %q, want %q", key, root.Text(key), value)
			}
		}
		edited, err := file.WithDocs([]*Doc{file.Docs[0].WithRoot(root.Set(String("yes"), "added"))}).Reparse()
		if err != nil || edited.Reformatted > 0 || !json.Valid([]byte(edited.content)) {
			t.Fatalf("could not edit the file (%v): %q", err, edited.content)
		}
	})
}

func TestDecodeReadsJSONEscapes(t *testing.T) {
	var got struct {
		Path string `yaml:"path"`
	}
	if err := Decode("a.json", `{"path": "\/a\ud83d\ude00"}`, &got); err != nil || got.Path != "/a😀" {
		t.Errorf("got %q, %v", got.Path, err)
	}
}
