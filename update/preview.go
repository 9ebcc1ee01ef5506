package update

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/textmerge"
)

// Diff returns the unified diff from Before to Package, in git's form. It is for people to read: the
// values of Secrets, passwords and the credentials in URLs are masked.
func (r *Result) Diff() string { return r.diff(func(name string) string { return name }, false) }

// Patch is [Result.Diff] for git apply, with each path below dir. Where a file's diff is masked, binary
// or has control characters, a line says only that the files differ. Git then refuses the whole patch,
// and writes no mask in place of a secret.
func (r *Result) Patch(dir string) string {
	return r.diff(func(name string) string { return path.Join(dir, name) }, true)
}

func (r *Result) diff(pathOf func(name string) string, isPatch bool) string {
	var names []string
	for _, pkg := range []*regraft.Package{r.Before, r.Package} {
		for name := range pkg.All() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var text strings.Builder
	for _, name := range slices.Compact(names) {
		before, existed := r.Before.File(name)
		after, exists := r.Package.File(name)
		if before == after && existed == exists {
			continue
		}
		header, oldName, newName := textmerge.GitHeader(pathOf(name))
		text.WriteString(header)
		switch {
		case !existed:
			oldName = "/dev/null"
			fmt.Fprintf(&text, "new file mode %s\n", gitModes[after.Mode])
		case !exists:
			newName = "/dev/null"
			fmt.Fprintf(&text, "deleted file mode %s\n", gitModes[before.Mode])
		case before.Mode != after.Mode:
			fmt.Fprintf(&text, "old mode %s\nnew mode %s\n", gitModes[before.Mode], gitModes[after.Mode])
		}
		hunks := diffContents(name, oldName, newName, before.Content, after.Content)
		if isPatch && !strings.HasPrefix(hunks, "Binary") && !isFaithful(hunks, textmerge.Unified(oldName, newName, before.Content, after.Content)) {
			fmt.Fprintf(&text, "Files %s and %s differ\n", oldName, newName)
		}
		text.WriteString(hunks)
	}
	return text.String()
}

// isFaithful reports whether the hunks that are shown are the true ones, and can be printed as they are.
func isFaithful(shown, exact string) bool {
	isUnprintable := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	return shown == exact && utf8.ValidString(shown) && !strings.ContainsFunc(strings.ReplaceAll(shown, "\r\n", "\n"), isUnprintable)
}

var gitModes = map[regraft.Mode]string{regraft.Regular: "100644", regraft.Executable: "100755", regraft.Symlink: "120000"}

func diffContents(name, oldName, newName, before, after string) string {
	if before == after {
		return ""
	}
	before, wasText := readable(before)
	after, isText := readable(after)
	if !wasText || !isText {
		return fmt.Sprintf("Binary files %s and %s differ\n", oldName, newName)
	}
	before, after, ok := maskSecrets(name, before, after)
	if hunks := textmerge.Unified(oldName, newName, redact.URL(before), redact.URL(after)); ok && hunks != "" {
		return hunks
	}
	return fmt.Sprintf("Files %s and %s differ in what may be secret\n", oldName, newName)
}

// readable returns a text as it is, unless it is in UTF-16.
func readable(content string) (string, bool) {
	text, _, isText := textfile.Decode(content)
	if strings.Contains(content, "\x00") {
		return text, isText
	}
	return content, isText
}

// Summary lists the changes with one line for each resource, and for each file that holds none:
//
//	modified  app.yaml: Deployment web (spec.replicas, spec.paused)
//	modified  db.yaml: Database db (spec.tier), by apply-setters
func (r *Result) Summary() string {
	type entry struct {
		at     regraft.Location
		kind   regraft.ChangeKind
		fields []string
		steps  []string
	}
	var entries []*entry
	byPlace := map[regraft.Location]*entry{}
	for _, change := range r.Changes {
		at := diff.HolderOf(change.Location)
		e := byPlace[at]
		if e == nil {
			e = &entry{at: at}
			entries, byPlace[at] = append(entries, e), e
		}
		if step := describeStep(change); step != "" && !slices.Contains(e.steps, step) {
			e.steps = append(e.steps, step)
		}
		switch {
		case change.Kind == regraft.Moved && change.Path != "":
			e.fields = append(e.fields, change.Base.Text+" is now "+string(change.Path))
		case change.Kind == regraft.Moved:
			e.kind, e.fields = change.Kind, append(e.fields, "from "+change.Base.Text)
		case change.Path == "":
			e.kind = change.Kind
		default:
			e.fields = append(e.fields, string(change.Path))
		}
	}
	var summary strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&summary, "%-9s %s", cmp.Or(e.kind, regraft.Modified), e.at)
		if len(e.fields) > 0 {
			fmt.Fprintf(&summary, " (%s)", prose.OneLine(prose.Abridge(slices.Compact(e.fields), 5, ", ")))
		}
		if len(e.steps) > 0 {
			summary.WriteString(", by " + prose.OneLine(strings.Join(e.steps, " and ")))
		}
		summary.WriteByte('\n')
	}
	return redact.URL(summary.String())
}

// describeStep names the function that caused a change, without its registry and version, or returns "".
func describeStep(change regraft.Change) string {
	name := cmp.Or(fnimage.Parse(change.Step).Function(), "a function")
	switch change.Cause {
	case regraft.CauseFunction:
		return name
	case regraft.CauseMandated:
		return name + " (mandated)"
	}
	return ""
}
