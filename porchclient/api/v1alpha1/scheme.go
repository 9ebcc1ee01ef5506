package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// GroupVersion is the API that the resource belongs to.
var GroupVersion = schema.GroupVersion{Group: "config.porch.kpt.dev", Version: "v1alpha1"}

// AddToScheme makes the types known to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &BulkPackageUpgrade{}, &BulkPackageUpgradeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// DeepCopy returns a copy that shares nothing with u.
func (u *BulkPackageUpgrade) DeepCopy() *BulkPackageUpgrade {
	if u == nil {
		return nil
	}
	return &BulkPackageUpgrade{TypeMeta: u.TypeMeta, ObjectMeta: *u.ObjectMeta.DeepCopy(), Spec: viaJSON(u.Spec), Status: viaJSON(u.Status)}
}

// DeepCopyObject implements [runtime.Object].
func (u *BulkPackageUpgrade) DeepCopyObject() runtime.Object { return u.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (l *BulkPackageUpgradeList) DeepCopyObject() runtime.Object {
	list := &BulkPackageUpgradeList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for i := range l.Items {
		list.Items = append(list.Items, *l.Items[i].DeepCopy())
	}
	return list
}

// viaJSON copies plain data, which cannot fail, and spares package bulk generated methods in its API.
func viaJSON[T Spec | Status](value T) (copied T) {
	data, err := json.Marshal(value)
	utilruntime.Must(err)
	utilruntime.Must(json.Unmarshal(data, &copied))
	return copied
}
