package skew

import (
	"cmp"
	"slices"
)

// Type is the role of a provider.
type Type string

// The types, in the order in which they are upgraded. Any other comes last.
const (
	Core             Type = "CoreProvider"
	Bootstrap        Type = "BootstrapProvider"
	ControlPlane     Type = "ControlPlaneProvider"
	Infrastructure   Type = "InfrastructureProvider"
	IPAM             Type = "IPAMProvider"
	RuntimeExtension Type = "RuntimeExtensionProvider"
	Addon            Type = "AddonProvider"
)

var types = []Type{Core, Bootstrap, ControlPlane, Infrastructure, IPAM, RuntimeExtension, Addon}

func (t Type) rank() int {
	if rank := slices.Index(types, t); rank >= 0 {
		return rank
	}
	return len(types)
}

// Provider is one installed instance of a provider.
type Provider struct {
	Namespace string `json:"namespace"`
	// Name is the same for all instances, such as "infrastructure-aws".
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	Version string `json:"version"`
	// Watches is the namespace that the instance serves. Empty means all.
	Watches string `json:"watches,omitempty"`
	// Contract is what the instance itself declares. It counts only where the [Metadata] is silent.
	Contract string `json:"contract,omitempty"`
}

// ID returns "namespace/name".
func (p Provider) ID() string { return p.Namespace + "/" + p.Name }

func inUpgradeOrder(a, b Provider) int {
	return cmp.Or(cmp.Compare(a.Type.rank(), b.Type.rank()), cmp.Compare(a.ID(), b.ID()))
}
