package tasks

import "encoding/json"

// Type says what a [Task] does. A list may hold types that this package does not know.
type Type string

// The types of task. A list starts with an origin: init, clone, edit or upgrade.
const (
	TypeInit    Type = "init"
	TypeClone   Type = "clone"
	TypeEdit    Type = "edit"
	TypeUpgrade Type = "upgrade"
	TypePatch   Type = "patch"
	TypeEval    Type = "eval"
	TypeUpdate  Type = "update"
	// TypeRender runs the package's own mutators, and has no body. Porch writes it; regraft only reads it.
	TypeRender Type = "render"
)

// Task is one step in the making of a package. Of the bodies, only the one that Type names is set.
//
// Unknown types, and unknown fields at any depth, survive decoding and encoding. No function in
// regraft writes through the pointers of a Task that it is given, so lists may share them.
type Task struct {
	Type Type `json:"type"`

	Init    *Init    `json:"init,omitempty"`
	Clone   *Clone   `json:"clone,omitempty"`
	Edit    *Edit    `json:"edit,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	Patch   *Patch   `json:"patch,omitempty"`
	Eval    *Eval    `json:"eval,omitempty"`
	Update  *Update  `json:"update,omitempty"`

	// Pin is nil until regraft has run the task.
	Pin *Pin `json:"regraft,omitempty"`

	unknown unknownFields
}

// Init makes a package from nothing.
type Init struct {
	// Subpackage is the directory in which to make it; empty means the root.
	Subpackage  string   `json:"subpackage,omitempty"`
	Description string   `json:"description,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	Site        string   `json:"site,omitempty"`
}

// Clone makes a package as a copy of an upstream.
type Clone struct {
	Upstream Upstream `json:"upstreamRef,omitzero"`
	// Strategy is kpt's name for how the copy is to be updated, such as "resource-merge".
	Strategy string `json:"strategy,omitempty"`
}

// Edit makes a revision as a copy of an earlier one of the same package.
type Edit struct {
	Source NameRef `json:"sourceRef,omitzero"`
}

// Upgrade makes a revision by merging three others. It is how today's Porch updates a package.
type Upgrade struct {
	OldUpstream NameRef `json:"oldUpstreamRef,omitzero"`
	NewUpstream NameRef `json:"newUpstreamRef,omitzero"`
	Local       NameRef `json:"localPackageRevisionRef,omitzero"`
	Strategy    string  `json:"strategy,omitempty"`
}

// Update merges a new version of the upstream into the package.
type Update struct {
	Upstream Upstream `json:"upstreamRef,omitzero"`
}

// Eval runs one function over the package.
type Eval struct {
	// Subpackage is the directory whose resources the function sees; empty means the root.
	Subpackage string `json:"subpackage,omitempty"`
	// Image names the function. The word "render" stands for the package's own mutators.
	Image string `json:"image,omitempty"`
	// ConfigMap and Config are two ways to configure it: as plain values, or as a whole resource.
	ConfigMap map[string]string `json:"configMap,omitempty"`
	Config    json.RawMessage   `json:"config,omitempty"`
	// Match picks the resources that the function sees; zero means all.
	Match Match `json:"match,omitzero"`
}

// Match picks the resources that agree with every field that it sets.
type Match struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Name       string `json:"name,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
}

// Patch changes files.
type Patch struct {
	Files []FilePatch `json:"patches,omitempty"`
}

// PatchType says what a [FilePatch] does.
type PatchType string

// The types of patch.
const (
	CreateFile PatchType = "CreateFile"
	DeleteFile PatchType = "DeleteFile"
	PatchFile  PatchType = "PatchFile"
)

// FilePatch changes one file.
type FilePatch struct {
	File string `json:"file,omitempty"`
	// Contents is the whole file for CreateFile, and a unified diff for PatchFile.
	Contents string    `json:"contents,omitempty"`
	Type     PatchType `json:"patchType,omitempty"`

	// Binary takes the place of Contents where CreateFile makes a file that is not text. Porch has no such field.
	Binary []byte `json:"binary,omitempty"`
	// Mode is the file's new mode as git writes it: "100644", "100755" or "120000". Empty means
	// that it stays, or that a new file is a regular one. Porch has no such field.
	Mode string `json:"mode,omitempty"`

	unknown unknownFields
}
