package regraft_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/update/bulk"
)

// filesWhere returns the text of the module's files whose paths match.
func filesWhere(t *testing.T, pattern string) map[string]string {
	found, wanted := map[string]string{}, regexp.MustCompile(pattern)
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if wanted.MatchString(name) {
			found[name] = string(must(os.ReadFile(name)))
		}
		return err
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found no file like %s: %v", pattern, err)
	}
	return found
}

func snippets(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestGoSnippetsComeFromExamples(t *testing.T) {
	var examples strings.Builder
	for _, code := range filesWhere(t, `(^examples/.*|example[a-z_]*_test|carvel_test)\.go$`) {
		examples.WriteString(oneLine(code))
	}
	for name, page := range filesWhere(t, `\.md$`) {
		for _, snippet := range snippets(page, "go") {
			if !strings.Contains(examples.String(), oneLine(snippet)) {
				t.Errorf("%s has a snippet that is in no example:\n%s", name, snippet)
			}
		}
	}
}

func TestDocumentsInTheManualAreValid(t *testing.T) {
	pages := filesWhere(t, `\.md$`)
	if _, err := guardrail.Parse("docs/reference/guardrails.md", snippets(pages["docs/reference/guardrails.md"], "yaml")[0]); err != nil {
		t.Error(err)
	}
	if _, err := bulk.Parse("docs/guides/fleet.md", []byte(strings.Join(snippets(pages["docs/guides/fleet.md"], "yaml"), ""))); err != nil {
		t.Error(err)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	pages := filesWhere(t, `\.md$`)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, ""), -1) {
			target, anchor := name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			_, err := os.Stat(target)
			isThere := err == nil && anchor == ""
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				isThere = isThere || strings.ToLower(strings.ReplaceAll(title[1], " ", "-")) == anchor
			}
			if !isThere {
				t.Errorf("%s links to %s, which is not there", name, match[0])
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	readme := string(must(os.ReadFile("README.md")))
	_, contents, _ := strings.Cut(readme, "## Documentation")
	for name := range filesWhere(t, `^docs/.*\.md$`) {
		if !strings.Contains(contents, "]("+name+")") {
			t.Errorf("the README's table of pages lacks %s", name)
		}
	}
}
