package bulk

import "github.com/regraft/regraft"

// The type of the document that [Parse] reads.
const (
	APIVersion = "config.porch.kpt.dev/v1alpha1"
	Kind       = "BulkPackageUpgrade"
)

// Upgrade is a request to move a fleet.
type Upgrade struct {
	// Name ties the runs of one upgrade together: it is recorded on every revision written.
	Name string
	Spec Spec
}

// Spec says which packages to upgrade, to what, and how. It has either a targetFunction, or
// one or both of targetVersion and versions.
type Spec struct {
	// TargetPackages chooses the packages.
	TargetPackages Targets `json:"targetPackages" yaml:"targetPackages"`
	// TargetVersion is a version of each package's upstream, newer or older, or "latest", or a
	// constraint such as "^1.2", which never moves a package down.
	// +kubebuilder:validation:MinLength=1
	TargetVersion string `json:"targetVersion,omitempty" yaml:"targetVersion,omitempty"`
	// Versions gives some packages another version than targetVersion. The first entry that takes a
	// package counts. Without a targetVersion, a package that no entry takes is skipped.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Versions []IntendedVersion `json:"versions,omitempty" yaml:"versions,omitempty"`
	// TargetUpstream is the new place of a blueprint that moved, as REPO.git/DIR or REPO//DIR.
	TargetUpstream string `json:"targetUpstream,omitempty" yaml:"targetUpstream,omitempty"`
	// TargetFunction moves one function to a version in every pipeline that has it.
	TargetFunction *FunctionVersion `json:"targetFunction,omitempty" yaml:"targetFunction,omitempty"`

	// Strategy is merge, replay, fast-forward, force-delete-replace or copy-merge. By default each
	// package's Kptfile chooses, and otherwise it is merge.
	// +kubebuilder:validation:Enum=merge;replay;fast-forward;force-delete-replace;copy-merge
	Strategy string `json:"strategy,omitempty" yaml:"strategy,omitempty"`
	// OnConflict is the policy for a conflict that no decision settles: local, upstream or fail.
	// By default the local value stays, and the draft is held until someone decides.
	// +kubebuilder:validation:Enum=local;upstream;fail
	OnConflict string `json:"onConflict,omitempty" yaml:"onConflict,omitempty"`
	// OnFinding is warn, the default, or hold, which leaves a package as it is if its update would break
	// something. The value fail means hold.
	// +kubebuilder:validation:Enum=warn;hold;fail
	OnFinding string `json:"onFinding,omitempty" yaml:"onFinding,omitempty"`
	// AcceptFindings lists the ids of findings that hold no package.
	AcceptFindings []string `json:"acceptFindings,omitempty" yaml:"acceptFindings,omitempty"`
	// Decisions settle conflicts by the ids that a plan shows.
	Decisions []Decision `json:"decisions,omitempty" yaml:"decisions,omitempty"`
	// Render says whether to run each package's pipeline after the update. The default is true.
	Render *bool `json:"render,omitempty" yaml:"render,omitempty"`
	// Mirrors name the registries to which images have been copied. An image that a package moved to a
	// mirror takes upstream's new tag there, and a copy of a built-in function is built in.
	// +kubebuilder:validation:MaxItems=100
	Mirrors []regraft.Mirror `json:"mirrors,omitempty" yaml:"mirrors,omitempty"`

	// Waves split the rollout. A package is in the first wave that takes it, and those that none
	// takes make up a last wave, named "rest". A wave starts once the one before is published.
	// +kubebuilder:validation:MaxItems=100
	Waves []Wave `json:"waves,omitempty" yaml:"waves,omitempty"`
	// Approval is Manual, the default, or Automatic, where applying also publishes what is not held.
	// +kubebuilder:validation:Enum=Manual;Automatic
	Approval Approval `json:"approval,omitempty" yaml:"approval,omitempty"`
	// PublishEditsOf names packages whose drafts may be published although they hold edits that
	// someone else made.
	PublishEditsOf []string `json:"publishEditsOf,omitempty" yaml:"publishEditsOf,omitempty"`
	// FailureBudget is how many packages may fail. After one more, no further package is started.
	// By default there is no limit.
	// +kubebuilder:validation:Minimum=0
	FailureBudget *int32 `json:"failureBudget,omitempty" yaml:"failureBudget,omitempty"`
}

// Targets chooses packages in exactly one of three ways.
//
// +kubebuilder:validation:XValidation:rule="[has(self.list), has(self.selector), has(self.parentPackage)].exists_one(set, set)",message="set exactly one of list, selector and parentPackage"
// +kubebuilder:validation:XValidation:rule="!has(self.descendants) || !self.descendants || has(self.parentPackage)",message="descendants goes with parentPackage"
type Targets struct {
	// List names packages, as PACKAGE or REPOSITORY/PACKAGE, or revisions, as PACKAGE/vN or by
	// Porch's name for them. A glob such as "eu/*" names packages; "*" does not cross "/".
	// +kubebuilder:validation:MinItems=1
	List []string `json:"list,omitempty" yaml:"list,omitempty"`
	// Selector matches the labels of each package's latest revision.
	Selector *LabelSelector `json:"selector,omitempty" yaml:"selector,omitempty"`
	// ParentPackage chooses the direct downstreams of a blueprint, named by its directory, as
	// REPO.git/DIR, or like an entry of the list.
	// +kubebuilder:validation:MinLength=1
	ParentPackage string `json:"parentPackage,omitempty" yaml:"parentPackage,omitempty"`
	// Descendants makes the upgrade a cascade. It goes on to the downstreams of each package that it
	// publishes, level by level, and moves each to its parent's new revision.
	Descendants bool `json:"descendants,omitempty" yaml:"descendants,omitempty"`
}

// IntendedVersion is the version of some packages, which are chosen in exactly one of two ways.
//
// +kubebuilder:validation:XValidation:rule="has(self.packages) != has(self.selector)",message="set exactly one of packages and selector"
type IntendedVersion struct {
	// Packages names the packages, also by globs.
	Packages []string `json:"packages,omitempty" yaml:"packages,omitempty"`
	// Selector matches the packages by label.
	Selector *LabelSelector `json:"selector,omitempty" yaml:"selector,omitempty"`
	// Version is a release, a constraint or "latest", as for targetVersion.
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version" yaml:"version"`
}

// LabelSelector matches the labels that meet all its terms, as in Kubernetes.
type LabelSelector struct {
	// MatchLabels holds labels that must have these values.
	MatchLabels map[string]string `json:"matchLabels,omitempty" yaml:"matchLabels,omitempty"`
	// MatchExpressions holds further requirements.
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty" yaml:"matchExpressions,omitempty"`
}

// LabelRequirement is a demand on one label.
type LabelRequirement struct {
	// Key is the label's name.
	Key string `json:"key" yaml:"key"`
	// Operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator string `json:"operator" yaml:"operator"`
	// Values goes with In and NotIn.
	Values []string `json:"values,omitempty" yaml:"values,omitempty"`
}

// FunctionVersion names a version of a function.
type FunctionVersion struct {
	// Image is the function's image without a tag, such as "set-namespace".
	Image string `json:"image" yaml:"image"`
	// Version is the tag to move to.
	Version string `json:"version" yaml:"version"`
}

// Decision settles one conflict wherever it arises.
type Decision struct {
	// ID is the conflict's id.
	ID string `json:"id" yaml:"id"`
	// Keep is the side that wins: local or upstream.
	// +kubebuilder:validation:Enum=local;upstream
	Keep regraft.Side `json:"keep" yaml:"keep"`
	// Packages limits the decision to these, where it outranks one for all packages.
	Packages []string `json:"packages,omitempty" yaml:"packages,omitempty"`
}

// Wave is a part of the fleet, chosen in exactly one of three ways.
//
// +kubebuilder:validation:XValidation:rule="[has(self.packages), has(self.selector), has(self.percent)].exists_one(set, set)",message="set exactly one of packages, selector and percent"
type Wave struct {
	// Name is what reports and gates call the wave.
	Name string `json:"name" yaml:"name"`
	// Packages names its packages, also by globs.
	Packages []string `json:"packages,omitempty" yaml:"packages,omitempty"`
	// Selector matches its packages by label.
	Selector *LabelSelector `json:"selector,omitempty" yaml:"selector,omitempty"`
	// Percent is its share of all targets, rounded up. Every run picks the same ones.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Percent int32 `json:"percent,omitempty" yaml:"percent,omitempty"`
	// Soak is how long later waves wait, such as "2h", from when a run first saw this wave published.
	Soak string `json:"soak,omitempty" yaml:"soak,omitempty"`
	// Gates must all hold, after the soak, before the next wave starts.
	// +kubebuilder:validation:MaxItems=20
	Gates []ConditionGate `json:"gates,omitempty" yaml:"gates,omitempty"`
}

// ConditionGate holds if a selector finds objects in the cluster, and each has a condition with the wanted status.
type ConditionGate struct {
	// APIVersion is that of the objects, such as kustomize.toolkit.fluxcd.io/v1.
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	// Kind is that of the objects, such as Kustomization.
	Kind string `json:"kind" yaml:"kind"`
	// Namespace is where the objects are. The default is the upgrade's namespace.
	Namespace string `json:"namespace,omitempty" yaml:"namespace,omitempty"`
	// Selector matches the objects by label. Without one, all objects of the kind count.
	Selector *LabelSelector `json:"selector,omitempty" yaml:"selector,omitempty"`
	// Condition is the type of an entry in status.conditions, such as Ready.
	Condition string `json:"condition" yaml:"condition"`
	// Status is the status that the condition must have: "True", the default, or "False".
	// +kubebuilder:validation:Enum="True";"False"
	Status string `json:"status,omitempty" yaml:"status,omitempty"`
}

// Approval says who publishes the drafts.
type Approval string

// The modes of approval.
const (
	Manual    Approval = "Manual"
	Automatic Approval = "Automatic"
)
