package krm

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Codec parses and prints files. One that keeps what it has parsed saves work.
type Codec interface {
	Parse(path, content string) (*yamldoc.File, error)
	Print(*yamldoc.File) (string, error)
}

type plainCodec struct{}

func (plainCodec) Parse(path, content string) (*yamldoc.File, error) {
	return yamldoc.Parse(path, content)
}
func (plainCodec) Print(file *yamldoc.File) (string, error) { return file.Print() }

// EditDocuments edits, in order, the documents that can take tracking marks: those of YAML files that are
// whole and not sealed. A file is parsed only if wanted is nil or accepts its content.
func EditDocuments(
	pkg *regraft.Package, wanted func(content string) bool, edit func(file string, root *yamldoc.Node) *yamldoc.Node,
) (*regraft.Package, error) {
	return editDocuments(plainCodec{}, pkg, wanted, edit)
}

func editDocuments(
	codec Codec, pkg *regraft.Package, wanted func(string) bool, edit func(string, *yamldoc.Node) *yamldoc.Node,
) (*regraft.Package, error) {
	type job struct {
		path   string
		file   regraft.File
		parsed *yamldoc.File
		err    error
	}
	var jobs []*job
	for path, file := range pkg.All() {
		if file.Mode != regraft.Symlink && IsStructured(path) && (wanted == nil || wanted(file.Content)) {
			jobs = append(jobs, &job{path: path, file: file})
		}
	}
	parallel.Compute(len(jobs), func(i int) { jobs[i].parsed, jobs[i].err = codec.Parse(jobs[i].path, jobs[i].file.Content) })
	var changed []*job
	for _, j := range jobs {
		if j.err != nil || IsSealed(j.parsed) {
			continue
		}
		docs := slices.Clone(j.parsed.Docs)
		for i, doc := range docs {
			if !doc.IsJSON() {
				docs[i] = doc.WithRoot(edit(j.path, doc.Root))
			}
		}
		if edited := j.parsed.WithDocs(docs); edited != j.parsed {
			j.parsed, changed = edited, append(changed, j)
		}
	}
	if len(changed) == 0 {
		return pkg, nil
	}
	parallel.Compute(len(changed), func(i int) { changed[i].file.Content, changed[i].err = codec.Print(changed[i].parsed) })
	put := map[string]regraft.File{}
	for _, j := range changed {
		if j.err != nil {
			return nil, j.err
		}
		put[j.path] = j.file
	}
	return pkg.Edit(put)
}
