package porchtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update/gitrepo"
)

const (
	contextFile = "package-context.yaml"
	localConfig = "  annotations:\n    config.kubernetes.io/local-config: \"true\"\n"
	contextHead = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kptfile.kpt.dev\n" + localConfig + "data:\n"
)

// runTask returns the content that a new revision's task makes.
func (s *server) runTask(ctx context.Context, rev *revision) (*regraft.Package, error) {
	switch task := rev.Tasks[0]; {
	case task.Init != nil:
		kptfile := "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: " + path.Base(rev.Package) + "\n" + localConfig
		if task.Init.Description != "" {
			kptfile += "info:\n  description: " + task.Init.Description + "\n"
		}
		return regraft.FromMap(map[string]string{
			regraft.KptfileName: kptfile, contextFile: contextHead + "  name: example\n", "README.md": "# " + rev.Package + "\n",
		})
	case task.Clone != nil:
		return s.clone(ctx, rev, task.Clone.Upstream)
	case task.Edit != nil:
		source, err := s.input(rev, task.Edit.Source)
		switch {
		case err != nil:
			return nil, fmt.Errorf("failed to fetch package %q: %w", task.Edit.Source.Name, err)
		case source.repo != rev.repo || source.Package != rev.Package:
			return nil, fmt.Errorf("source revision must be from same package %s/%s", rev.repo.Name, rev.Package)
		case !source.isPublished():
			return nil, errors.New("source revision must be published")
		}
		return source.Content, nil
	case task.Upgrade != nil:
		return s.upgrade(rev, *task.Upgrade)
	default:
		return nil, fmt.Errorf("task of type %q not supported", task.Type)
	}
}

func (s *server) input(of *revision, ref tasks.NameRef) (*revision, error) {
	rev, err := s.revision(objectKey{of.repo.Namespace, ref.Name})
	if err != nil || len(rev.repo.matchingRevisions(rev.Package, rev.Workspace)) > 1 {
		return nil, fmt.Errorf("cannot find package revision %q", ref.Name)
	}
	return rev, nil
}

func (s *server) clone(ctx context.Context, rev *revision, from tasks.Upstream) (*regraft.Package, error) {
	content, lock, err := s.fetch(ctx, rev, from)
	if err != nil {
		return nil, err
	}
	files := content.Map()
	if rev.repo.Spec.Deployment {
		files[contextFile] = fmt.Sprintf("%s  name: %s\n  package-path: %[2]s\n", contextHead, rev.Package)
	}
	return adopt(files, rev.Package, lock)
}

func (s *server) fetch(ctx context.Context, rev *revision, from tasks.Upstream) (*regraft.Package, regraft.Lock, error) {
	ref, inGit := from.Ref()
	if !inGit {
		upstream, err := s.input(rev, from.Revision)
		if err != nil {
			return nil, regraft.Lock{}, fmt.Errorf("failed to fetch package revision %q: %w", from.Revision.Name, err)
		}
		return upstream.Content, upstream.self(), nil
	}
	source := gitrepo.NewSource()
	lock, err := source.Resolve(ctx, ref)
	if err != nil {
		return nil, lock, err
	}
	content, err := source.Fetch(ctx, lock)
	return content, regraft.Lock{Ref: ref, Commit: lock.Commit}, err
}

// upgrade lets upstream win each conflict, and does not ask whether the old upstream is the real base.
func (s *server) upgrade(rev *revision, task tasks.Upgrade) (*regraft.Package, error) {
	var inputs [3]*revision
	for i, ref := range []tasks.NameRef{task.OldUpstream, task.NewUpstream, task.Local} {
		input, err := s.input(rev, ref)
		if err != nil {
			return nil, fmt.Errorf("error fetching revision for %s %q: %w", []string{"old upstream", "target upstream", "local revision"}[i], ref.Name, err)
		}
		if isTopLevel(rev.Package) && input.repo == rev.repo && input.Package == rev.Package && !input.isPublished() {
			return nil, fmt.Errorf("all source PackageRevisions of upgrade task must be published, %q is not", ref.Name)
		}
		inputs[i] = input
	}
	files, err := combine(inputs[0].Content, inputs[1].Content, inputs[2].Content, task.Strategy)
	if err != nil {
		return nil, fmt.Errorf("error updating the package %q to revision %q: %w", rev.Package, task.NewUpstream.Name, err)
	}
	return adopt(files, "", inputs[1].self())
}

func combine(base, upstream, local *regraft.Package, strategy string) (map[string]string, error) {
	files, own := upstream.Map(), local.Map()
	switch strategy {
	case "fast-forward":
		if slices.ContainsFunc(merge.Diff(base, local), func(c regraft.Change) bool { return c.File != regraft.KptfileName }) {
			return nil, errors.New("local package files have been modified")
		}
	case "force-delete-replace":
	case "copy-merge":
		for name, content := range own {
			if _, isUpstreams := base.File(name); !isUpstreams && files[name] == "" {
				files[name] = content
			}
		}
	default:
		merged, err := merge.Packages(base, upstream, local, merge.OnConflict(merge.TakeUpstream), merge.WithoutMarks())
		if err != nil {
			return nil, err
		}
		return merged.Package.Map(), nil
	}
	files[regraft.KptfileName] = own[regraft.KptfileName]
	return files, nil
}

// adopt sets the upstream, and the name unless that is empty, and gives each resource its merge keys.
func adopt(files map[string]string, name string, lock regraft.Lock) (*regraft.Package, error) {
	return rewrite(files, func(file string, node *yaml.RNode) error {
		if file == regraft.KptfileName {
			if err := setUpstream(node, name, lock); err != nil {
				return err
			}
		}
		metadata := node.Field("metadata")
		if metadata == nil || metadata.Key.YNode().LineComment != "" {
			return nil
		}
		metadata.Key.YNode().LineComment = "# kpt-merge: " + node.GetNamespace() + "/" + node.GetName()
		group := strings.TrimPrefix(path.Dir(node.GetApiVersion()), ".")
		identifier := strings.Join([]string{group, node.GetKind(), cmp.Or(node.GetNamespace(), "default"), node.GetName()}, "|")
		return node.PipeE(yaml.SetAnnotation("internal.kpt.dev/upstream-identifier", identifier))
	})
}

func setUpstream(kptfile *yaml.RNode, name string, lock regraft.Lock) error {
	if name != "" {
		if err := kptfile.SetName(name); err != nil {
			return err
		}
	}
	git := fmt.Sprintf("  type: git\n  git:\n    repo: %s\n    directory: %s\n    ref: %s\n", lock.Repo, lock.Directory, lock.Version)
	fields, err := yaml.Parse("upstream:\n" + git + "upstreamLock:\n" + git + "    commit: " + yamlText(lock.Commit) + "\n")
	if err != nil {
		return err
	}
	for _, key := range []string{"upstream", "upstreamLock"} {
		if err := kptfile.PipeE(yaml.Clear(key)); err != nil {
			return err
		}
	}
	root := kptfile.YNode()
	afterMetadata := slices.Index(root.Content, kptfile.Field("metadata").Value.YNode()) + 1
	root.Content = slices.Insert(root.Content, afterMetadata, fields.YNode().Content...)
	return nil
}

// yamlText quotes a commit that would read as a number.
func yamlText(text string) string {
	if yaml.IsValueNonString(text) {
		return `"` + text + `"`
	}
	return text
}
