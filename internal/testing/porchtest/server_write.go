package porchtest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

func invalid(name string, fault *field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Group: porchGroup, Kind: "PackageRevision"}, name, field.ErrorList{fault})
}

// createRevision ignores dryRun.
func (s *server) createRevision(c call) (any, error) {
	object, err := decode(c, porchapi.Revision{})
	if err != nil {
		return nil, err
	}
	repo, err := s.repository(objectKey{c.namespace, object.Spec.Repository})
	if err != nil {
		return nil, err
	}
	if object.Spec.Tasks == nil {
		object.Spec.Tasks = []tasks.Task{{Type: tasks.TypeInit, Init: &tasks.Init{}}}
	}
	if err := repo.admit(object); err != nil {
		return nil, err
	}
	rev := &revision{repo: repo, meta: object.ObjectMeta}
	rev.Package, rev.Workspace, rev.Tasks = object.Spec.Package, object.Spec.Workspace, object.Spec.Tasks
	content, err := s.runTask(c.Context(), rev)
	if err != nil {
		return nil, err
	}
	object.Status = porchapi.RevisionStatus{}
	if content, err = mirrorToKptfile(content, object, false); err != nil {
		return nil, err
	}
	if content, err = renderAsPorch(c.Context(), content); err != nil {
		return nil, err
	}
	// Porch would list both, and the new one takes the branch. A git store cannot hold two of a name.
	if twin := inWorkspace(repo.packages[rev.Package], rev.Workspace); twin != nil {
		if err := twin.write(c.Context(), update.Operation{Action: update.Delete}); err != nil {
			return nil, err
		}
	}
	rev.Repository = storeName(repo)
	if err := rev.write(c.Context(), update.Operation{Action: update.Create, Content: content}); err != nil {
		return nil, err
	}
	s.notify(rev, "ADDED")
	return rev.object(), nil
}

func (r *repository) admit(object porchapi.Revision) error {
	spec := object.Spec
	_, claimsLatest := object.Labels[porchapi.LatestLabel]
	switch {
	case r.isV1alpha2():
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusGone, Message: fmt.Sprintf("repository %q is managed by v1alpha2", r.Name),
		}}
	case r.err != nil:
		return r.err
	case claimsLatest:
		return invalid("", field.Forbidden(field.NewPath("metadata", "labels", porchapi.LatestLabel), "label is managed by porch and cannot be set by users"))
	case validation.IsDNS1123Label(spec.Workspace) != nil:
		return invalid("", field.Invalid(field.NewPath("spec", "workspaceName"), spec.Workspace, validation.IsDNS1123Label(spec.Workspace)[0]))
	case len(spec.Tasks) > 1:
		return errors.New("task list must not contain more than one task")
	case !isTopLevel(spec.Package):
		return nil
	case r.matchingRevisions(spec.Package, spec.Workspace) != nil:
		return fmt.Errorf("package revision workspaceNames must be unique; package revision with name %s in repo %s with workspaceName %s already exists",
			spec.Package, r.Name, spec.Workspace)
	case len(r.packages[spec.Package]) == 0:
		return nil
	case spec.Tasks[0].Type == tasks.TypeClone:
		return fmt.Errorf("`clone` cannot create a new revision for package %q that already exists in repo %q; make subsequent revisions using `copy`",
			spec.Package, r.Name)
	case spec.Tasks[0].Type == tasks.TypeInit:
		return fmt.Errorf("package %q already exists in repository %q", spec.Package, r.Name)
	}
	return nil
}

// checkVersion returns a plain error, so that a conflict arrives as a 500.
func (r *revision) checkVersion(resource schema.GroupResource, version string) error {
	switch version {
	case "":
		return errors.New("resourceVersion must be specified for an update")
	case r.identity().ResourceVersion:
		return nil
	}
	return fmt.Errorf("Operation cannot be fulfilled on %s %q: the object has been modified; "+ //nolint:staticcheck // Porch's words.
		"please apply your changes to the latest version and try again", resource, r.name())
}

func (s *server) putResources(c call) (any, error) {
	rev, err := s.revision(c.objectKey)
	if err != nil {
		return nil, err
	}
	object, err := decode(c, porchapi.Resources{})
	if err != nil {
		return nil, err
	}
	if err := rev.checkVersion(resourcesResource, object.ResourceVersion); err != nil {
		return nil, err
	}
	if rev.Lifecycle != regraft.Draft {
		return nil, fmt.Errorf("cannot update a package revision with lifecycle value %q; package must be Draft", rev.Lifecycle)
	}
	content, err := heal(rev.Content, object.Spec.Files)
	if err != nil {
		return nil, fmt.Errorf("failed to heal resources: %w", err)
	}
	if err := rev.renderAndCommit(c, content); err != nil {
		return nil, err
	}
	s.notify(rev, "ADDED")
	return rev.resources(), nil
}

func (r *revision) renderAndCommit(c call, content *regraft.Package) error {
	content, err := renderAsPorch(c.Context(), content)
	if err != nil {
		return fmt.Errorf("Error rendering package in kpt function pipeline. Package NOT pushed to remote. "+ //nolint:staticcheck // Porch's words.
			"Fix locally (until 'kpt fn render' succeeds) and retry. Details: %w", err)
	}
	return r.write(c.Context(), update.Operation{Action: update.Replace, Content: content})
}

// updateRevision checks no readiness gate, and drops changes to the tasks.
func (s *server) updateRevision(c call) (any, error) {
	rev, err := s.revision(c.objectKey)
	if err != nil {
		return nil, err
	}
	old := rev.object()
	object, err := decode(c, old)
	if err != nil {
		return nil, err
	}
	check := checkUpdate
	if strings.HasSuffix(c.URL.Path, "/approval") {
		check = checkApproval
	}
	if fault := check(old, object); fault != nil {
		return nil, invalid(c.name, fault)
	}
	if err := rev.checkVersion(revisionsResource, object.ResourceVersion); err != nil {
		return nil, err
	}
	if rev.Lifecycle == regraft.Draft {
		content, err := mirrorToKptfile(rev.Content, object, true)
		if err == nil {
			err = rev.renderAndCommit(c, content)
		}
		if err != nil {
			return nil, err
		}
	}
	if to := object.Spec.Lifecycle; to != rev.Lifecycle {
		if err := rev.write(c.Context(), update.Operation{Action: update.Move, Lifecycle: to}); err != nil {
			return nil, err
		}
	}
	rev.meta = object.ObjectMeta
	rev.meta.Labels = maps.Clone(object.Labels)
	delete(rev.meta.Labels, porchapi.LatestLabel)
	s.notify(rev, "ADDED", "MODIFIED")
	return rev.object(), nil
}

var lifecycleField = field.NewPath("spec", "lifecycle")

func checkUpdate(old, object porchapi.Revision) *field.Error {
	unpublished := []regraft.Lifecycle{regraft.Draft, regraft.Proposed}
	wasPublished, toPublished := !slices.Contains(unpublished, old.Spec.Lifecycle), !slices.Contains(unpublished, object.Spec.Lifecycle)
	sameStage := object.Spec
	sameStage.Lifecycle = old.Spec.Lifecycle
	switch {
	case old.Labels[porchapi.LatestLabel] != object.Labels[porchapi.LatestLabel]:
		return field.Forbidden(field.NewPath("metadata", "labels", porchapi.LatestLabel), "label is managed by porch and cannot be modified by users")
	case !wasPublished && toPublished:
		return field.Invalid(lifecycleField, old.Spec.Lifecycle, "value can be only updated to Draft,Proposed")
	case wasPublished && (!toPublished || !reflect.DeepEqual(sameStage.Key, old.Spec.Key) || !slices.Equal(sameStage.ReadinessGates, old.Spec.ReadinessGates)):
		return field.Invalid(field.NewPath("spec"), object.Spec, "spec can only update package with lifecycle value one of Draft,Proposed")
	}
	return nil
}

func checkApproval(old, object porchapi.Revision) *field.Error {
	var fault string
	switch from, to := old.Spec.Lifecycle, object.Spec.Lifecycle; {
	case from == regraft.Draft:
		fault = "cannot approve package with Draft lifecycle value; only Proposed packages can be approved"
	case from == regraft.Published && to != regraft.DeletionProposed:
		fault = "package with Published lifecycle value can only be updated to 'ProposeDeletion'"
	case from == regraft.DeletionProposed && to != regraft.Published:
		fault = "package with DeletionProposed lifecycle value can only be updated to 'Published'"
	case from == regraft.Proposed && to != regraft.Draft && to != regraft.Published:
		fault = "value for approval can be only one of Draft,Published"
	default:
		return nil
	}
	return field.Invalid(lifecycleField, old.Spec.Lifecycle, fault)
}

// deleteRevision deletes even a Published revision, as Porch does without its webhook.
func (s *server) deleteRevision(c call) (any, error) {
	rev, err := s.revision(c.objectKey)
	if err != nil {
		return nil, err
	}
	for _, repo := range inNamespace(s.repositories, c.namespace) {
		for _, pkg := range slices.Sorted(maps.Keys(repo.packages)) {
			for _, other := range repo.packages[pkg] {
				if other.hasUpstream(c.name) {
					return nil, apierrors.NewForbidden(revisionsResource, c.name,
						fmt.Errorf("cannot delete package revision, it is referenced as upstream by: %s", other.name()))
				}
			}
		}
	}
	object := rev.object()
	if rev.Lifecycle == regraft.Published {
		if err := rev.write(c.Context(), update.Operation{Action: update.Move, Lifecycle: regraft.DeletionProposed}); err != nil {
			return nil, err
		}
	}
	if err := rev.write(c.Context(), update.Operation{Action: update.Delete}); err != nil {
		return nil, err
	}
	s.notify(rev, "DELETED")
	return object, nil
}

func (r *revision) hasUpstream(name string) bool {
	return slices.ContainsFunc(r.Tasks, func(task tasks.Task) bool {
		return task.Clone != nil && task.Clone.Upstream.Revision.Name == name || task.Upgrade != nil && task.Upgrade.NewUpstream.Name == name
	})
}

// storeName is what the git store calls a repository.
func storeName(repo *repository) string {
	return strings.TrimSuffix(filepath.Base(repo.Spec.Git.Repo), ".git")
}
