package skew

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

const (
	contractAnnotation  = "regraft/contract"
	nameAnnotation      = "regraft/provider-name"
	typeAnnotation      = "regraft/provider-type"
	namespaceAnnotation = "regraft/namespace"
	watchesAnnotation   = "regraft/watched-namespace"
)

// ContractOf returns the contract that a package declares, or "".
func ContractOf(kptfile *regraft.Kptfile) string { return kptfile.Annotations[contractAnnotation] }

// ProviderOf returns the instance that a package declares in its Kptfile's annotations:
//
//	regraft/contract: v1beta1
//	regraft/provider-type: InfrastructureProvider
//	regraft/namespace: tenant-a
//	regraft/watched-namespace: tenant-a   # all, if left out
//	regraft/provider-name: docker         # the upstream's last path element, if left out
//
// Its version is that of the upstreamLock, without a package's prefix. For a package that declares
// neither a contract nor a type, the error is [regraft.ErrNotFound].
func ProviderOf(kptfile *regraft.Kptfile) (Provider, error) {
	annotations, lock := kptfile.Annotations, kptfile.Lock
	upstreamName := strings.TrimSuffix(path.Base(cmp.Or(lock.Dir(), lock.Repo)), ".git")
	provider := Provider{
		Namespace: annotations[namespaceAnnotation],
		Name:      cmp.Or(annotations[nameAnnotation], upstreamName),
		Type:      Type(annotations[typeAnnotation]),
		Version:   lock.Version,
		Watches:   annotations[watchesAnnotation],
		Contract:  annotations[contractAnnotation],
	}
	if _, isVersion := selector.VersionOf(lock.Ref); isVersion {
		provider.Version = path.Base(lock.Version)
	}
	var err error
	switch {
	case provider.Contract == "" && provider.Type == "":
		err = fmt.Errorf("the annotations %s and %s are %w, so it is no provider", contractAnnotation, typeAnnotation, regraft.ErrNotFound)
	case provider.Contract == "": // never passed over, since a provider that is overlooked is left behind
		err = fmt.Errorf("declares no contract; add the annotation %s", contractAnnotation)
	case !slices.Contains(types, provider.Type):
		err = fmt.Errorf("the annotation %s is %q; set it to one of %v", typeAnnotation, provider.Type, types)
	case provider.Namespace == "":
		err = fmt.Errorf("declares no namespace; add the annotation %s", namespaceAnnotation)
	case lock.IsZero():
		err = fmt.Errorf("has no upstreamLock to tell its version; adopt the upstream of %s first", kptfile.Name)
	default:
		return provider, nil
	}
	return Provider{}, &regraft.FileError{Path: regraft.KptfileName, Err: err}
}
