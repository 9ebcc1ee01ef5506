package kustomize

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

// sourceField carries a resource's file and position through a build. Unlike an annotation, a field at
// the top survives a patch that replaces all annotations.
const sourceField = "regraftSource"

// top is where the package lies in the file system of a build.
const top = "/package/"

// Object is a resource as a build leaves it.
type Object struct {
	Value *yamldoc.Node
	// Source is the resource of the package that the object was made from, and nil for a generated one.
	Source *model.Resource
}

// BuildError is kustomize's refusal to build a tree. Its text quotes no patch and no secret.
type BuildError struct{ cause string }

func (e *BuildError) Error() string { return e.cause }

// Build returns what kustomize makes of the tree. Equal trees are built once in a batch.
func (t *Tree) Build(ctx context.Context) ([]Object, error) {
	return t.build(ctx, false, func(p *part) types.Kustomization { return p.withoutDeprecated(p.patches(t.pkg)) })
}

type buildKey struct {
	digest  [sha256.Size]byte
	isProbe bool
}

// output holds kustomize's error too, so that a batch keeps a failure as it does a result.
type output struct {
	values []*yamldoc.Node
	err    error
}

func (t *Tree) build(ctx context.Context, isProbe bool, rewrite func(*part) types.Kustomization) ([]Object, error) {
	switch {
	case t.Obstacle != "":
		return nil, errors.New(t.Obstacle)
	case len(t.Faults) > 0:
		return nil, t.faultError()
	}
	digest, inputSize := t.digest()
	const bytesPerInputByte = 50
	size := func(output) int { return bytesPerInputByte * inputSize }
	out, err := batch.OnceSized(ctx, buildKey{digest, isProbe}, size, func() (output, error) {
		files, err := t.fileSystem(rewrite)
		if err != nil {
			return output{}, err
		}
		return run(files, path.Dir(top+t.File)), ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	objects, resourcesIn := make([]Object, len(out.values)), map[string][]*model.Resource{}
	for i, value := range out.values {
		objects[i].Value = value.Delete(sourceField)
		position, file, _ := strings.Cut(value.Text(sourceField), " ")
		if resourcesIn[file] == nil {
			resourcesIn[file] = t.pkg.File(file).Resources()
		}
		if at, err := strconv.Atoi(position); err == nil && at >= 0 && at < len(resourcesIn[file]) {
			objects[i].Source = resourcesIn[file][at]
		}
	}
	return objects, out.err
}

func (t *Tree) digest() (digest [sha256.Size]byte, size int) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", t.File)
	for _, name := range t.Paths() {
		file, _ := t.pkg.Content.File(name)
		fmt.Fprintf(hash, "%q %d %s", name, len(file.Content), file.Content)
		size += len(file.Content)
	}
	return [sha256.Size]byte(hash.Sum(nil)), size
}

func (t *Tree) fileSystem(rewrite func(*part) types.Kustomization) (filesys.FileSystem, error) {
	contents := map[string]string{}
	for name, role := range t.Files {
		file, _ := t.pkg.Content.File(name)
		contents[name] = file.Content
		if role == Manifest && t.pkg.File(name).YAML() != nil {
			contents[name] = withSources(t.pkg.File(name).Resources())
		}
	}
	for _, p := range t.parts {
		text, err := json.Marshal(rewrite(p))
		if err != nil {
			return nil, err
		}
		contents[p.document.Path] = string(text)
	}
	files := escapedFS{filesys.MakeFsInMemory()}
	for name, content := range contents {
		if err := files.WriteFile(top+name, []byte(content)); err != nil {
			return nil, fmt.Errorf("kustomize cannot hold the file %s in memory", name)
		}
	}
	return files, nil
}

func withSources(resources []*model.Resource) string {
	var text strings.Builder
	for i, r := range resources {
		value := r.Value()
		if value.IsNull() {
			continue
		}
		if value.Is(yamldoc.Mapping) {
			value = value.Set(yamldoc.String(strconv.Itoa(i)+" "+r.Path), sourceField)
		}
		text.WriteString("---\n" + value.String() + "\n")
	}
	return text.String()
}

// running lets one build run at a time, since kustomize keeps its schemas in globals.
var running sync.Mutex

func run(files filesys.FileSystem, dir string) (out output) {
	running.Lock()
	defer running.Unlock()
	defer func() {
		if recover() != nil {
			out = output{err: &BuildError{"kustomize crashes on it"}}
		}
	}()
	options := krusty.MakeDefaultOptions()
	// The file system holds only files of the package, and many users build with this setting.
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(files, dir)
	if err != nil {
		return output{err: &BuildError{describeError(err)}}
	}
	for _, resource := range built.Resources() {
		value, err := yamldoc.FromYAML(resource.YNode())
		if err != nil {
			return output{err: fmt.Errorf("its output cannot be read: %w", err)}
		}
		out.values = append(out.values, value)
	}
	return out
}

// quotedContent finds where kustomize's errors quote a patch, a resource or a literal, any of which may hold a secret.
var quotedContent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)\\[patch: .*|(\\n|`|\\{|map\\[|literal sources? |env source |key name ).*")
})

func describeError(err error) string {
	text := strings.ReplaceAll(err.Error(), top, "")
	// An error in a base comes wrapped in one for each level above it.
	if at := strings.LastIndex(text, "recursed accumulation of path"); at >= 0 {
		text = "in" + text[at+len("recursed accumulation of path"):]
	}
	return redact.URL(quotedContent().ReplaceAllString(text, "..."))
}

// withoutDeprecated returns the kustomization with the given patches, and in a form that has the same
// resources as a result but no field that kustomize warns of, or that changes its globals.
//
//nolint:staticcheck // the deprecated fields are the point
func (p *part) withoutDeprecated(patches []patch) types.Kustomization {
	spec := p.spec
	spec.ConfigMapGenerator, spec.SecretGenerator = slices.Clone(spec.ConfigMapGenerator), slices.Clone(spec.SecretGenerator)
	spec.Resources, spec.Images = slices.Clip(spec.Resources), slices.Clip(spec.Images)
	spec.FixKustomization()
	spec.Patches, spec.Transformers = nil, nil
	for _, patch := range patches {
		if patch.isLate {
			spec.Transformers = append(spec.Transformers, patch.asTransformer(len(spec.Transformers)))
		} else {
			spec.Patches = append(spec.Patches, patch.Patch)
		}
	}
	spec.Transformers = append(spec.Transformers, p.spec.Transformers...)
	if len(spec.CommonLabels) > 0 {
		spec.Labels = append(slices.Clip(spec.Labels), types.Label{Pairs: spec.CommonLabels, IncludeSelectors: true})
	}
	spec.CommonLabels, spec.PatchesStrategicMerge, spec.PatchesJson6902 = nil, nil, nil
	spec.Vars, spec.OpenAPI, spec.SortOptions, spec.Validators, spec.BuildMetadata = nil, nil, nil, nil, nil
	// Kustomize refuses a file that is left with nothing in it.
	spec.MetaData = &types.ObjectMeta{Name: "kustomization"}
	return spec
}
