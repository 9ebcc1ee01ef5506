// Package kustomize builds the kustomizations of a package in memory, with kustomize's own library,
// and finds out what each of their entries matches.
//
// Left to itself, that library downloads files, runs git and prints warnings. So a [Tree] is read first,
// is built only if it needs nothing from outside the package, and is given to the library rewritten.
package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/internal/yamlfault"
)

// Role is what a file is to a kustomization.
type Role int

// The roles. The zero Role is that of a file which the kustomization does not read.
const (
	// Manifest is a file of resources.
	Manifest Role = iota + 1
	// Instruction is a kustomization, a patch or any other file that is not itself applied to a cluster.
	Instruction
)

// Tree is a kustomization with all that it includes.
type Tree struct {
	// File is the path of the kustomization.
	File string
	// Files has every path that a build reads, or would read if it were there.
	Files map[string]Role
	// Obstacle says why the tree cannot be built here although it may be right, or is empty.
	Obstacle string
	// Faults is empty unless the tree is sure not to build.
	Faults []Fault

	pkg *model.Package
	// parts are the kustomizations, with the tree's own first.
	parts []*part
}

// Fault is a place that keeps a kustomization from building.
type Fault struct {
	File string
	// Line is that of a syntax error, or else 0.
	Line int
	// Holder, unless nil, is the file's document, and Steps lead to the place in it.
	Holder *model.Resource
	Steps  []string
	Cause  string
}

// part is one kustomization file.
type part struct {
	document *model.Resource
	spec     types.Kustomization
}

func (p *part) resolve(name string) string { return path.Join(path.Dir(p.document.Path), name) }

// Roots returns the kustomizations of a package that are no components, and that no other includes.
func Roots(pkg *model.Package) (roots []*Tree) {
	included := map[string]bool{}
	for name := range pkg.Content.All() {
		if !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
			continue
		}
		// Flux has a kind of this name too, and its files are often called so.
		if documents := pkg.File(name).Documents(); len(documents) > 0 && strings.Contains(documents[0].Value().Text("apiVersion"), "fluxcd") {
			continue
		}
		tree := Read(pkg, name)
		for file := range tree.Files {
			included[file] = included[file] || file != name
		}
		roots = append(roots, tree)
	}
	return slices.DeleteFunc(roots, func(tree *Tree) bool { return included[tree.File] })
}

// Read returns the tree of the kustomization at a path, or nil if there is no such file.
func Read(pkg *model.Package, file string) *Tree {
	if _, isThere := pkg.Content.File(file); !isThere {
		return nil
	}
	t := &Tree{File: file, Files: map[string]Role{}, pkg: pkg}
	t.readKustomization(file)
	for _, name := range t.Paths() {
		if err := t.checkAliases(name); err != nil {
			t.Obstacle = fmt.Sprintf("%s: %v", name, err)
			break
		}
	}
	return t
}

// checkAliases holds a file to the limits, since kustomize writes every alias out.
func (t *Tree) checkAliases(name string) error {
	if t.Files[name] == Manifest && t.pkg.File(name).YAML() != nil {
		return nil // it was parsed, and so is within the limits
	}
	file, _ := t.pkg.Content.File(name)
	return checkAliasesInText(file.Content)
}

// checkAliasesInText also looks into strings, which may be patches or transformers that stand in place.
func checkAliasesInText(text string) error {
	err := yamlfault.CheckAliases(text)
	if err != nil || !strings.Contains(text, "*") {
		return err
	}
	var visit func(*yamldoc.Node)
	visit = func(value *yamldoc.Node) {
		for _, entry := range value.Entries() {
			if err != nil || entry.Value.Alias() != "" {
				continue
			}
			if entry.Value.IsString() {
				err = checkAliasesInText(entry.Value.Value)
			}
			visit(entry.Value)
		}
	}
	for _, document := range parseInline(text) {
		visit(document.Value())
	}
	return err
}

// IsComponent reports whether the tree has a meaning only inside another.
func (t *Tree) IsComponent() bool {
	return len(t.parts) > 0 && t.parts[0].spec.Kind == types.ComponentKind
}

// OnlyLists reports whether the tree does nothing but list manifests, so that a build would change none.
func (t *Tree) OnlyLists() bool {
	transforms := func(field *yamldoc.Entry) bool {
		return !slices.Contains([]string{"apiVersion", "kind", "metadata", "resources", "bases"}, field.Key)
	}
	return !slices.ContainsFunc(t.parts, func(p *part) bool { return slices.ContainsFunc(p.document.Value().Fields(), transforms) })
}

// Paths returns the keys of Files in order.
func (t *Tree) Paths() []string { return slices.Sorted(maps.Keys(t.Files)) }

func (t *Tree) fail(fault Fault) { t.Faults = append(t.Faults, fault) }

// faultError names the first few faults, each with its file.
func (t *Tree) faultError() error {
	const shown = 10
	causes := make([]string, len(t.Faults))
	for i, fault := range t.Faults {
		causes[i] = (&regraft.FileError{Path: fault.File, Line: fault.Line, Err: errors.New(fault.Cause)}).Error()
	}
	return &BuildError{prose.Abridge(causes, shown, "; ")}
}

func (t *Tree) obstruct(p *part, format string, args ...any) {
	if t.Obstacle == "" {
		t.Obstacle = p.document.Path + " " + redact.URL(fmt.Sprintf(format, args...))
	}
}

func (t *Tree) readKustomization(file string) {
	if t.Files[file] != 0 {
		return
	}
	t.Files[file] = Instruction
	if fault, isBroken := errors.AsType[*regraft.FileError](t.pkg.File(file).Fault); isBroken {
		t.fail(Fault{File: file, Line: fault.Line, Cause: fault.Err.Error()})
		return
	}
	documents := t.pkg.File(file).Documents()
	if len(documents) == 0 || !documents[0].Value().Is(yamldoc.Mapping) {
		t.fail(Fault{File: file, Cause: "it cannot be read as a kustomization"})
		return
	}
	p := &part{document: documents[0]}
	if err := p.spec.Unmarshal([]byte(p.document.Value().String())); err != nil {
		t.fail(Fault{File: file, Cause: describeError(err)})
		return
	}
	t.parts = append(t.parts, p)
	t.readManifests(p, "resources", p.spec.Resources)
	t.readManifests(p, "bases", p.spec.Bases) //nolint:staticcheck // packages still use the field
	t.readManifests(p, "components", p.spec.Components)
	t.readInstructions(p)
}

func (t *Tree) readManifests(p *part, key string, names []string) {
	for i, name := range names {
		nested := slices.IndexFunc(konfig.RecognizedKustomizationFileNames(), func(base string) bool {
			_, isThere := t.pkg.Content.File(path.Join(p.resolve(name), base))
			return isThere
		})
		switch {
		case mayBeRepository(name):
			t.obstruct(p, "takes %s from outside the package", name)
		case nested >= 0 && !path.IsAbs(name):
			t.readKustomization(path.Join(p.resolve(name), konfig.RecognizedKustomizationFileNames()[nested]))
		default:
			t.need(p, name, Manifest, key, strconv.Itoa(i))
		}
	}
}

// mayBeRepository is true of every name that kustomize would try to clone.
func mayBeRepository(name string) bool {
	return strings.ContainsAny(name, ":@") || strings.HasPrefix(strings.ToLower(name), "github.com")
}

// need notes a file that the kustomization names at steps.
func (t *Tree) need(p *part, name string, role Role, steps ...string) {
	resolved := p.resolve(name)
	file, isThere := t.pkg.Content.File(resolved)
	if strings.Contains(name, ":") || path.IsAbs(name) || resolved == ".." || strings.HasPrefix(resolved, "../") || file.Mode == regraft.Symlink {
		t.obstruct(p, "takes %s from outside the package", name)
		return
	}
	if !isThere {
		t.fail(Fault{File: p.document.Path, Holder: p.document, Steps: steps, Cause: "it names " + name + ", which is not there"})
	}
	t.Files[resolved] = max(t.Files[resolved], role)
}

//nolint:staticcheck // packages still use the deprecated fields
func (t *Tree) readInstructions(p *part) {
	spec := p.spec
	if len(spec.HelmCharts)+len(spec.HelmChartInflationGenerator)+len(spec.Generators) > 0 {
		t.obstruct(p, "needs Helm or a generator plugin")
	}
	for _, patch := range p.patches(t.pkg) {
		if patch.Path != "" {
			t.need(p, patch.Path, Instruction, patch.steps...)
		}
	}
	for i, replacement := range spec.Replacements {
		if replacement.Path != "" {
			t.need(p, replacement.Path, Instruction, "replacements", strconv.Itoa(i))
		}
	}
	for _, name := range spec.Configurations {
		t.need(p, name, Instruction, "configurations")
	}
	for _, name := range spec.Crds {
		t.need(p, name, Instruction, "crds")
	}
	for i, generator := range spec.ConfigMapGenerator {
		t.readGenerator(p, generator.KvPairSources, "configMapGenerator", strconv.Itoa(i))
	}
	for i, generator := range spec.SecretGenerator {
		t.readGenerator(p, generator.KvPairSources, "secretGenerator", strconv.Itoa(i))
	}
	for _, transformer := range spec.Transformers {
		t.readTransformer(p, transformer)
	}
}

func (t *Tree) readGenerator(p *part, sources types.KvPairSources, steps ...string) {
	for _, source := range sources.FileSources {
		t.need(p, source[strings.IndexByte(source, '=')+1:], Instruction, steps...)
	}
	for _, name := range slices.Concat(sources.EnvSources, []string{sources.EnvSource}) {
		if name == "" {
			continue
		}
		t.need(p, name, Instruction, steps...)
		// Kustomize's own error quotes the line, which may be secret, and does not name the file.
		if file, _ := t.pkg.Content.File(p.resolve(name)); !utf8.ValidString(file.Content) {
			t.fail(Fault{File: p.document.Path, Holder: p.document, Steps: steps, Cause: "it names " + name + ", which must be saved as UTF-8"})
		}
	}
}

// readTransformer accepts only kustomize's own transformers, each configured in a file or in place.
func (t *Tree) readTransformer(p *part, nameOrText string) {
	configs := parseInline(nameOrText)
	if !strings.Contains(nameOrText, "\n") && !mayBeRepository(nameOrText) {
		if configs = t.pkg.File(p.resolve(nameOrText)).Documents(); configs != nil {
			t.need(p, nameOrText, Instruction, "transformers")
		}
	}
	if configs == nil {
		t.obstruct(p, "has a transformer that is no file of the package")
	}
	for _, config := range configs {
		if config.Value().Text("apiVersion") != konfig.BuiltinPluginApiVersion || !strings.HasSuffix(config.Value().Text("kind"), "Transformer") {
			t.obstruct(p, "needs a transformer plugin")
		}
		t.needPathsIn(p, "", config.Value())
	}
}

// needPathsIn notes the files that a transformer's configuration may name. Field paths look the same, and name none.
func (t *Tree) needPathsIn(p *part, key string, value *yamldoc.Node) {
	for _, entry := range value.Entries() {
		if value.Is(yamldoc.Mapping) {
			key = entry.Key
		}
		t.needPathsIn(p, key, entry.Value)
	}
	if value.IsString() && strings.Contains(strings.ToLower(key), "path") {
		if _, isFile := t.pkg.Content.File(p.resolve(value.Value)); isFile || strings.Contains(value.Value, ":/") {
			t.need(p, value.Value, Instruction, "transformers")
		}
	}
}

// parseInline returns the documents of a text that stands in a kustomization.
func parseInline(text string) []*model.Resource {
	const name = "inline.yaml"
	pkg, err := regraft.FromMap(map[string]string{name: text})
	if err != nil {
		return nil
	}
	return model.Read(pkg).File(name).Documents()
}
