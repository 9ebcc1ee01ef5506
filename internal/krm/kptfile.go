package krm

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

// ConflictPrefix and a conflict's ID name the Kptfile annotation that holds its record.
const ConflictPrefix = "regraft/conflict-"

// IsRecord reports whether a Kptfile annotation is one in which regraft keeps the state of one
// copy of a package: its open conflicts, lasting decisions, bulk upgrade and the range of versions that
// it follows. Those are never merged.
func IsRecord(annotation string) bool {
	name, isOurs := strings.CutPrefix(annotation, "regraft/")
	return isOurs && (name == "follow" ||
		strings.HasPrefix(name, "conflict") || strings.HasPrefix(name, "always") || strings.HasPrefix(name, "upgrade"))
}

// EditKptfile returns the package with the Kptfile in dir edited. The root's dir is "" or ".".
func EditKptfile(pkg *regraft.Package, dir string, edit func(root *yamldoc.Node) *yamldoc.Node) (*regraft.Package, error) {
	return EditKptfileWith(plainCodec{}, pkg, dir, edit)
}

// EditKptfileWith is [EditKptfile] through a codec.
func EditKptfileWith(codec Codec, pkg *regraft.Package, dir string, edit func(root *yamldoc.Node) *yamldoc.Node) (*regraft.Package, error) {
	filePath := path.Join(dir, regraft.KptfileName)
	file, ok := pkg.File(filePath)
	if !ok || file.Mode == regraft.Symlink {
		return nil, &regraft.FileError{Path: filePath, Err: regraft.ErrNoKptfile}
	}
	parsed, err := codec.Parse(filePath, file.Content)
	if err != nil {
		return nil, err
	}
	if len(parsed.Docs) != 1 || !parsed.Docs[0].Root.Is(yamldoc.Mapping) {
		return nil, &regraft.FileError{Path: filePath, Err: errors.New(
			"it must hold exactly one document, of kind Kptfile; move anything else to another file")}
	}
	doc := parsed.Docs[0]
	edited := parsed.WithDocs([]*yamldoc.Doc{doc.WithRoot(edit(doc.Root))})
	if edited == parsed {
		return pkg, nil
	}
	if file.Content, err = codec.Print(edited); err != nil {
		return nil, err
	}
	return pkg.Edit(map[string]regraft.File{filePath: file})
}

// SetUpstream returns a Kptfile that follows ref and is locked to lock, without their credentials.
// Other fields of the two blocks, such as updateStrategy, stay. A zero lock removes upstreamLock.
func SetUpstream(root *yamldoc.Node, ref regraft.Ref, lock regraft.Lock) *yamldoc.Node {
	root = setGitBlock(root, "upstream", "metadata", ref)
	if lock.IsZero() {
		return root.Delete("upstreamLock")
	}
	return setString(setGitBlock(root, "upstreamLock", "upstream", lock.Ref), lock.Commit, "upstreamLock", "git", "commit")
}

func setGitBlock(root *yamldoc.Node, block, after string, ref regraft.Ref) *yamldoc.Node {
	if root.Index(block) < 0 && root.Index(after) >= 0 {
		root = root.Insert(root.Index(after)+1, yamldoc.NewEntry(block, yamldoc.NewMapping()))
	}
	root = setString(root, "git", block, "type")
	root = setString(root, redact.URL(ref.Repo), block, "git", "repo")
	if written := root.Get(block, "git", "directory"); written == nil || (regraft.Ref{Directory: written.Text()}).Dir() != ref.Dir() {
		root = setString(root, "/"+ref.Dir(), block, "git", "directory")
	}
	return setString(root, ref.Version, block, "git", "ref")
}

// setString keeps the quotes of the value that is there, and a value that reads the same.
func setString(root *yamldoc.Node, value string, path ...string) *yamldoc.Node {
	old := root.Get(path...)
	if old.Is(yamldoc.Scalar) && old.Text() == value {
		return root
	}
	return root.Set(old.UpdateTo(yamldoc.String(value)), path...)
}

// WithRecordsOf returns pkg with the records that other has, and no others.
func WithRecordsOf(pkg, other *regraft.Package) (*regraft.Package, error) {
	have, want := recordsOf(pkg), recordsOf(other)
	if _, ok := pkg.File(regraft.KptfileName); !ok || maps.Equal(have, want) {
		return pkg, nil
	}
	return EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		var changes []Annotation
		for _, key := range slices.Sorted(maps.Keys(want)) {
			changes = append(changes, TextAnnotation(key, want[key]))
		}
		for key := range have {
			if _, wanted := want[key]; !wanted {
				changes = append(changes, Annotation{Key: key})
			}
		}
		return Annotate(root, changes...)
	})
}

func recordsOf(pkg *regraft.Package) map[string]string {
	if file, _ := pkg.File(regraft.KptfileName); !MayMention(file.Content, "regraft/") {
		return nil
	}
	kptfile, err := pkg.Kptfile()
	if err != nil {
		return nil
	}
	maps.DeleteFunc(kptfile.Annotations, func(key, _ string) bool { return !IsRecord(key) })
	return kptfile.Annotations
}
