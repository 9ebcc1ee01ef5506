// Package v1alpha1 defines the BulkPackageUpgrade resource, which wraps the spec and status of
// package update/bulk.
//
// Register [BulkPackageUpgrade] with [AddToScheme], or read a document with [Parse].
//
// +groupName=config.porch.kpt.dev
package v1alpha1

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.19.0 crd paths=. output:dir=../../../examples/porchupgrade/deploy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/regraft/regraft/update/bulk"
)

// MaxListed is the most packages that a status lists. Of a larger fleet it lists those that need
// attention, up to the same number, and counts the rest.
const MaxListed = 500

// The types of condition, which follow the conventions of kstatus.
const (
	// Ready is true when the upgrade has nothing left to do.
	Ready = "Ready"
	// Reconciling is true while the controller is writing, or will try again by itself.
	Reconciling = "Reconciling"
	// Stalled is true when the spec must be corrected, or a package needs a person.
	Stalled = "Stalled"
)

// BulkPackageUpgrade keeps the chosen packages of its namespace on a version of their upstream.
// Deleting it deletes no package.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=bpu
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.spec.targetVersion`
// +kubebuilder:printcolumn:name=Total,type=integer,JSONPath=`.status.counts.total`
// +kubebuilder:printcolumn:name=Drafted,type=integer,JSONPath=`.status.counts.drafted`
// +kubebuilder:printcolumn:name=Published,type=integer,JSONPath=`.status.counts.published`
// +kubebuilder:printcolumn:name=Conflicted,type=integer,JSONPath=`.status.counts.conflicted`
// +kubebuilder:printcolumn:name=Held,type=integer,JSONPath=`.status.counts.held`
// +kubebuilder:printcolumn:name=Failed,type=integer,JSONPath=`.status.counts.failed`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Wave,type=string,JSONPath=`.status.wave`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type BulkPackageUpgrade struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// Spec says which packages to upgrade, to what, and how.
//
// +kubebuilder:validation:XValidation:rule="(has(self.targetVersion) || has(self.versions)) != has(self.targetFunction)",message="set exactly one of targetVersion and targetFunction; versions may stand beside targetVersion, or in its place"
// +kubebuilder:validation:XValidation:rule="!has(self.porchStrategy) || !(has(self.strategy) || has(self.onConflict) || has(self.onFinding) || has(self.decisions) || has(self.mirrors) || has(self.targetFunction) || has(self.variantDrafts) && self.variantDrafts)",message="porchStrategy cannot go with strategy, onConflict, onFinding, decisions, mirrors, targetFunction or variantDrafts"
type Spec struct {
	bulk.Spec `json:",inline"`

	// Repositories limits the targets to these repositories. By default, all of the namespace count.
	Repositories []string `json:"repositories,omitempty"`
	// PorchStrategy leaves the merge to one of Porch's own strategies, which report no conflict.
	// +kubebuilder:validation:Enum=resource-merge;fast-forward;force-delete-replace;copy-merge
	PorchStrategy string `json:"porchStrategy,omitempty"`
	// VariantDrafts replaces the files of each upgrade draft that a PackageVariant's controller has
	// made. By default, a package that belongs to a PackageVariant is only previewed.
	VariantDrafts bool `json:"variantDrafts,omitempty"`
	// PlanOnly makes the controller report what it would do, and write no package.
	PlanOnly bool `json:"planOnly,omitempty"`
	// Suspend stops the controller's work on this upgrade.
	Suspend bool `json:"suspend,omitempty"`
}

// Status says how far the upgrade has come.
type Status struct {
	// ObservedGeneration is the generation of the spec that the status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	bulk.Status `json:",inline"`
}

// BulkPackageUpgradeList is a list of upgrades.
//
// +kubebuilder:object:root=true
type BulkPackageUpgradeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BulkPackageUpgrade `json:"items"`
}
