package regraft

// Lifecycle is the stage of a package revision, as in Porch.
type Lifecycle string

// The stages of a revision.
const (
	Draft            Lifecycle = "Draft"
	Proposed         Lifecycle = "Proposed"
	Published        Lifecycle = "Published"
	DeletionProposed Lifecycle = "DeletionProposed"
)

// RevisionInfo describes one revision of a package, without its content or tasks.
type RevisionInfo struct {
	Repository string `json:"repository,omitempty"`
	// Package is the package's path in its repository.
	Package string `json:"package"`
	// Workspace tells the revisions of one package apart, and stays when a draft is published.
	Workspace string `json:"workspace,omitempty"`
	// Number counts a package's published revisions from 1. It is 0 until this one is published.
	Number    int               `json:"number,omitempty"`
	Lifecycle Lifecycle         `json:"lifecycle,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Parent is the Number of the published revision that a draft or proposed one was begun from.
	// It is 0 if there was none, or a store cannot say.
	Parent int `json:"parent,omitempty"`
	// Lock is the upstream that the revision was last taken from. It is zero if there is none.
	Lock Lock `json:"lock,omitzero"`
	// Self is how a downstream of this revision would name it. It is zero where a store cannot say.
	Self Lock `json:"self,omitzero"`
	// Owner is the controller that manages the package, such as "PackageVariant/edge-1".
	Owner string `json:"owner,omitempty"`
	// Token changes whenever the revision does. A write that names an older token is refused.
	Token string `json:"token,omitempty"`
}
