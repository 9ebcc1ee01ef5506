package pkgupdate

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/regraft/regraft/internal/testing/gittest"
)

// Each archive in testdata/released is a session with the first release. Its members are steps, by name:
//
//	release DIR VERSION FILE   tags a blueprint, which keeps its other files
//	write FILE, append FILE    in the working directory
//	replace FILE OLD NEW
//	exit N: ARGS               runs the command; the member holds its JSON, if it printed any
//
// REPO stands for the repository, and WORK for the working directory. The archives are never recorded again.
func TestJSONKeepsTheFieldsOfTheFirstRelease(t *testing.T) {
	paths := must(filepath.Glob("testdata/released/*.txtar"))
	if len(paths) == 0 {
		t.Fatal("found no sessions")
	}
	for _, path := range paths {
		steps := must(txtar.ParseFile(path)).Files
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			t.Chdir(t.TempDir())
			u, blueprints := user{t, gittest.New(t)}, map[string]map[string]string{}
			for _, step := range steps {
				u.takesStep(step, blueprints)
			}
		})
	}
}

func (u user) takesStep(step txtar.File, blueprints map[string]map[string]string) {
	words, text := strings.Fields(step.Name), string(step.Data)
	switch words[0] {
	case "release":
		dir := words[1]
		if blueprints[dir] == nil {
			blueprints[dir] = map[string]string{}
		}
		blueprints[dir][words[3]] = text
		u.repo.Release(dir, words[2], blueprints[dir])
	case "write":
		u.writes(words[1], text)
	case "append":
		u.writes(words[1], u.reads(words[1])+text)
	case "replace":
		u.edits(words[1], words[2], words[3])
	default:
		output := u.runs(strings.Join(words[2:], " "), must(strconv.Atoi(strings.TrimSuffix(words[1], ":"))))
		if text == "" {
			return
		}
		var want, got any
		must(0, json.Unmarshal(step.Data, &want))
		inJSON := func(path string) string { return strings.Trim(string(must(json.Marshal(path))), `"`) }
		output = strings.NewReplacer(inJSON(u.repo.Dir), "REPO", inJSON(must(os.Getwd())), "WORK").Replace(output)
		must(0, json.Unmarshal([]byte(output), &got))
		for _, broken := range brokenFields("", want, got) {
			u.Errorf("%s: %s", step.Name, broken)
		}
	}
}

// proseFields are for people, so their wording may change and their lists may grow.
var proseFields = []string{"error", "reason", "message", "warnings"}

// dropChangesOfConflicts takes out of a package's changes those that a conflict settled for upstream made.
// The first release listed them only as conflicts, and now every value that changes is a change.
func dropChangesOfConflicts(report map[string]any) {
	changes, _ := report["changes"].([]any)
	conflicts, _ := report["conflicts"].([]any)
	for _, listed := range conflicts {
		if conflict, _ := listed.(map[string]any); conflict["kept"] == "upstream" && changes != nil {
			changes = slices.DeleteFunc(changes, func(listed any) bool {
				change := listed.(map[string]any)
				return change["file"] == conflict["file"] && change["path"] == conflict["path"]
			})
			report["changes"] = changes
		}
	}
}

// brokenFields lists where got lacks or changes what want holds. Objects may have gained fields.
func brokenFields(path string, want, got any) (broken []string) {
	isProse := slices.Contains(proseFields, path[strings.LastIndex(path, ".")+1:])
	switch want := want.(type) {
	case map[string]any:
		if got, isObject := got.(map[string]any); isObject {
			dropChangesOfConflicts(got)
			for key, value := range want {
				if _, isThere := got[key]; !isThere {
					broken = append(broken, path+"."+key+" is gone")
					continue
				}
				broken = append(broken, brokenFields(path+"."+key, value, got[key])...)
			}
			return broken
		}
	case []any:
		got, isList := got.([]any)
		if isList && isProse {
			return nil
		}
		if isList && len(got) == len(want) {
			for i := range want {
				broken = append(broken, brokenFields(fmt.Sprintf("%s[%d]", path, i), want[i], got[i])...)
			}
			return broken
		}
	default:
		if text, _ := got.(string); want == got || isProse && text != "" {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", path, want, got)}
}
