// Package porchapi holds the JSON of Porch's v1alpha1 API, as far as regraft uses it.
package porchapi

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// LatestLabel is set by Porch on a package's latest revision. No request may set or drop it.
const LatestLabel = "kpt.dev/latest-revision"

// V1alpha2Annotation is "true" on a repository whose revisions v1alpha1 no longer serves.
const V1alpha2Annotation = "porch.kpt.dev/v1alpha2-migration"

// ResourceMerge is the default strategy of the upgrade task. Porch takes any name that it does not know for it.
const ResourceMerge = "resource-merge"

// Strategies are those of the upgrade task.
var Strategies = []string{ResourceMerge, "fast-forward", "force-delete-replace", "copy-merge"}

// RevisionName returns the name that Porch gives a revision.
func RevisionName(repository, pkg, workspace string) string {
	return repository + "." + strings.ReplaceAll(pkg, "/", ".") + "." + workspace
}

// List is a list of any kind of object.
type List[T any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ListMeta `json:"metadata"`
	Items           []T             `json:"items"`
}

// Event is one line of a watch on revisions.
type Event struct {
	Type   string   `json:"type"`
	Object Revision `json:"object"`
}

// Revision is a PackageRevision.
type Revision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              RevisionSpec   `json:"spec"`
	Status            RevisionStatus `json:"status,omitzero"`
}

// Key says which revision an object is about.
type Key struct {
	Repository string `json:"repository,omitempty"`
	Package    string `json:"packageName,omitempty"`
	Workspace  string `json:"workspaceName,omitempty"`
	// Number is 0 before publishing, and -1 for a branch or a tag that is no revision number.
	Number int `json:"revision,omitempty"`
}

// RevisionSpec is the spec of a [Revision]. ReadinessGates and Kptfile mirror the Kptfile.
type RevisionSpec struct {
	Key
	Lifecycle      regraft.Lifecycle `json:"lifecycle,omitempty"`
	Tasks          []tasks.Task      `json:"tasks,omitempty"`
	ReadinessGates []Gate            `json:"readinessGates,omitzero"`
	Kptfile        KptfileMetadata   `json:"packageMetadata,omitzero"`
}

// Gate names a condition that must be "True".
type Gate struct {
	ConditionType string `json:"conditionType"`
}

// KptfileMetadata holds the labels and annotations of a Kptfile.
type KptfileMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// RevisionStatus is the status of a [Revision]. Upstream and Conditions mirror the Kptfile.
type RevisionStatus struct {
	Upstream   *Lock               `json:"upstreamLock,omitempty"`
	Self       *Lock               `json:"selfLock,omitempty"`
	Deployment bool                `json:"deployment,omitempty"`
	Conditions []regraft.Condition `json:"conditions,omitzero"`
}

// Lock is a place in git, or empty.
type Lock struct {
	Type string  `json:"type,omitempty"`
	Git  GitLock `json:"git,omitzero"`
}

// GitLock is the body of a [Lock].
type GitLock struct {
	Repo      string `json:"repo,omitempty"`
	Directory string `json:"directory,omitempty"`
	Ref       string `json:"ref,omitempty"`
	Commit    string `json:"commit,omitempty"`
}

// Lock returns the lock in regraft's terms.
func (l *Lock) Lock() regraft.Lock {
	if l == nil {
		return regraft.Lock{}
	}
	return regraft.Lock{Ref: regraft.Ref{Repo: l.Git.Repo, Directory: l.Git.Directory, Version: l.Git.Ref}, Commit: l.Git.Commit}
}

// Resources is a PackageRevisionResources.
type Resources struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ResourcesSpec `json:"spec"`
}

// ResourcesSpec holds the text of each file by path.
type ResourcesSpec struct {
	Key
	Files map[string]string `json:"resources"`
}

// Repository is a git repository that is registered with Porch.
type Repository struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Type       string `json:"type"`
		Deployment bool   `json:"deployment"`
		Git        struct {
			Repo      string `json:"repo"`
			Branch    string `json:"branch,omitempty"`
			Directory string `json:"directory,omitempty"`
		} `json:"git"`
	} `json:"spec"`
	Status struct {
		Conditions []regraft.Condition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

// Variant is a PackageVariant.
type Variant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Downstream struct {
			Repo    string `json:"repo"`
			Package string `json:"package"`
		} `json:"downstream"`
		PackageContext struct {
			Data       map[string]string `json:"data,omitempty"`
			RemoveKeys []string          `json:"removeKeys,omitempty"`
		} `json:"packageContext,omitzero"`
	} `json:"spec"`
}
