package porchtest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// repository is a registered repository with Porch's cache of it. What others push shows after a sync.
type repository struct {
	porchapi.Repository
	store    update.Store
	packages map[string][]*revision
	// err is why the last sync failed.
	err error
}

// revision is a cached revision. Its labels, annotations and owners are not in git.
type revision struct {
	update.Revision
	kptfile *regraft.Kptfile
	meta    metav1.ObjectMeta
	repo    *repository
}

func nameOf(key porchapi.Key) string {
	return porchapi.RevisionName(key.Repository, key.Package, key.Workspace)
}

func (r *revision) key() porchapi.Key {
	return porchapi.Key{Repository: r.repo.Name, Package: r.Package, Workspace: r.Workspace, Number: r.Number}
}

func (r *revision) name() string { return nameOf(r.key()) }

func (r *revision) isPublished() bool {
	return r.Lifecycle == regraft.Published || r.Lifecycle == regraft.DeletionProposed
}

func (s *server) register(c call) (any, error) {
	object, err := decode(c, porchapi.Repository{})
	if err != nil {
		return nil, err
	}
	repo := &repository{Repository: object, store: gitrepo.NewStore(object.Spec.Git.Repo)}
	repo.sync(c.Context())
	s.repositories[objectKey{c.namespace, object.Name}] = repo
	return object, nil
}

// patchRepository syncs at once, where Porch waits for spec.sync.runOnceAt.
func (s *server) patchRepository(c call) (any, error) {
	repo, err := s.repository(c.objectKey)
	if err != nil {
		return nil, err
	}
	object, err := decode(c, repo.Repository)
	if err != nil {
		return nil, err
	}
	repo.Repository = object
	repo.sync(c.Context())
	return repo.Repository, nil
}

func (r *repository) sync(ctx context.Context) {
	old := r.packages
	r.packages = map[string][]*revision{}
	var entries []update.Entry
	entries, r.err = r.store.List(ctx)
	for _, entry := range entries {
		read, err := r.store.Read(ctx, entry.RevisionInfo)
		rev := &revision{Revision: read, repo: r}
		if rev.RevisionInfo = entry.RevisionInfo; err == nil {
			rev.kptfile, err = read.Content.Kptfile()
		}
		if r.err = errors.Join(r.err, err); err != nil {
			continue
		}
		// Porch shows only the first task, and knows nothing of pins.
		rev.Tasks = slices.Clone(rev.Tasks[:min(1, len(rev.Tasks))])
		for i := range rev.Tasks {
			rev.Tasks[i].Pin = nil
			if clone := rev.Tasks[i].Clone; clone != nil {
				rev.Tasks[i].Clone = &tasks.Clone{Upstream: clone.Upstream} // today's Porch has no strategy here
			}
		}
		if was := inWorkspace(old[rev.Package], rev.Workspace); was != nil {
			rev.meta = was.meta
		}
		r.packages[rev.Package] = append(r.packages[rev.Package], rev)
	}
	r.Status.Conditions = []regraft.Condition{{Type: "Ready", Status: "True", Reason: "Ready"}}
	if r.err != nil {
		r.Status.Conditions = []regraft.Condition{{Type: "Ready", Status: "False", Reason: "Error", Message: r.err.Error()}}
	}
}

func inWorkspace(revisions []*revision, workspace string) *revision {
	for _, rev := range revisions {
		if rev.Workspace == workspace {
			return rev
		}
	}
	return nil
}

// write performs an operation on a revision, in git and in the cache. Porch finishes a write whose client has gone.
func (r *revision) write(ctx context.Context, op update.Operation) error {
	op.Revision = r.RevisionInfo
	if op.Content != nil {
		op.Tasks = append([]tasks.Task(nil), r.Tasks...)
	}
	results, err := r.repo.store.Write(context.WithoutCancel(ctx), []update.Operation{op})
	if err != nil || results[0].Err != nil {
		return cmp.Or(err, results[0].Err)
	}
	switch op.Action {
	case update.Delete:
		r.repo.packages[r.Package] = slices.DeleteFunc(r.repo.packages[r.Package], func(other *revision) bool { return other == r })
		return nil
	case update.Create:
		r.repo.packages[r.Package] = append(r.repo.packages[r.Package], r)
	}
	r.RevisionInfo = results[0].RevisionInfo
	if op.Content != nil {
		r.Content = op.Content
		r.kptfile, err = op.Content.Kptfile()
	}
	return err
}

func (r *repository) latest(pkg string) *revision {
	var latest *revision
	for _, rev := range r.packages[pkg] {
		if rev.Number > 0 && (latest == nil || rev.Number > latest.Number) {
			latest = rev
		}
	}
	return latest
}

// object returns the revision as the API shows it.
func (r *revision) object() porchapi.Revision {
	object := porchapi.Revision{TypeMeta: metav1.TypeMeta{APIVersion: porchAPI, Kind: "PackageRevision"}, ObjectMeta: r.identity()}
	object.Labels, object.Annotations, object.OwnerReferences = maps.Clone(r.meta.Labels), r.meta.Annotations, r.meta.OwnerReferences
	if r == r.repo.latest(r.Package) {
		metav1.SetMetaDataLabel(&object.ObjectMeta, porchapi.LatestLabel, "true")
	}
	object.Spec = porchapi.RevisionSpec{
		Key: r.key(), Lifecycle: r.Lifecycle, Tasks: r.Tasks,
		Kptfile: porchapi.KptfileMetadata{Labels: r.kptfile.Labels, Annotations: r.kptfile.Annotations},
	}
	for _, gate := range r.kptfile.ReadinessGates {
		object.Spec.ReadinessGates = append(object.Spec.ReadinessGates, porchapi.Gate{ConditionType: gate})
	}
	object.Status = porchapi.RevisionStatus{
		Upstream: apiLock(r.kptfile.Lock), Self: apiLock(r.self()), Deployment: r.repo.Spec.Deployment, Conditions: r.kptfile.Conditions,
	}
	return object
}

func (r *revision) identity() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: r.name(), Namespace: r.repo.Namespace, ResourceVersion: r.Self.Commit}
}

func (r *revision) self() regraft.Lock {
	return regraft.Lock{Ref: regraft.Ref{Repo: r.repo.Spec.Git.Repo, Directory: r.Package, Version: r.Self.Version}, Commit: r.Self.Commit}
}

// placeholder returns the extra entry for a package on the registered branch.
func (r *repository) placeholder(pkg string) *revision {
	latest := r.latest(pkg)
	if latest == nil {
		return nil
	}
	placeholder := &revision{Revision: latest.Revision, kptfile: latest.kptfile, repo: r}
	placeholder.Number, placeholder.Workspace, placeholder.Self.Version, placeholder.Lifecycle = -1, "main", "main", regraft.Published
	return placeholder
}

func apiLock(lock regraft.Lock) *porchapi.Lock {
	if lock.IsZero() {
		return &porchapi.Lock{}
	}
	return &porchapi.Lock{Type: "git", Git: porchapi.GitLock{Repo: lock.Repo, Directory: lock.Directory, Ref: lock.Version, Commit: lock.Commit}}
}

// isTopLevel reports whether Porch's checks against a package's other revisions see this package.
func isTopLevel(pkg string) bool { return path.Base(pkg) == pkg }

func (s *server) repository(key objectKey) (*repository, error) {
	if repo, ok := s.repositories[key]; ok {
		return repo, nil
	}
	return nil, apierrors.NewNotFound(repositoriesResource, key.name)
}

func (s *server) getRepository(c call) (any, error) {
	repo, err := s.repository(c.objectKey)
	if err != nil {
		return nil, err
	}
	return repo.Repository, nil
}

func (s *server) listRepositories(c call) (any, error) {
	list := porchapi.List[porchapi.Repository]{TypeMeta: metav1.TypeMeta{APIVersion: configAPI, Kind: "RepositoryList"}}
	for _, repo := range inNamespace(s.repositories, c.namespace) {
		list.Items = append(list.Items, repo.Repository)
	}
	return list, nil
}

func (s *server) createVariant(c call) (any, error) {
	variant, err := decode(c, porchapi.Variant{})
	if err == nil {
		variant.UID = "uid-of-the-variant"
		s.variants[objectKey{c.namespace, variant.Name}] = variant
	}
	return variant, err
}

func (s *server) getVariant(c call) (any, error) {
	if variant, ok := s.variants[c.objectKey]; ok {
		return variant, nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{Group: configGroup, Resource: "packagevariants"}, c.name)
}

func (s *server) listVariants(c call) (any, error) {
	return porchapi.List[porchapi.Variant]{Items: inNamespace(s.variants, c.namespace)}, nil
}

func inNamespace[T any](objects map[objectKey]T, namespace string) []T {
	var found []T
	for _, key := range slices.SortedFunc(maps.Keys(objects), func(a, b objectKey) int { return cmp.Compare(a.name, b.name) }) {
		if key.namespace == namespace {
			found = append(found, objects[key])
		}
	}
	return found
}

// matching returns the packages that Porch finds by a name. One without a directory matches any.
func (r *repository) matching(name string) (packages []string) {
	for pkg := range r.packages {
		if pkg == name || path.Base(pkg) == name {
			packages = append(packages, pkg)
		}
	}
	slices.Sort(packages)
	return packages
}

func (r *repository) matchingRevisions(name, workspace string) (found []*revision) {
	for _, pkg := range r.matching(name) {
		if rev := inWorkspace(r.packages[pkg], workspace); rev != nil {
			found = append(found, rev)
		}
	}
	return found
}
