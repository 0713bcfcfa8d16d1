// Package v1 holds the Web kind.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Web asks for a ConfigMap with a page in it.
type Web struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec struct {
		Page string `json:"page"`
	} `json:"spec"`
}

// WebList is a list of Webs.
type WebList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Web `json:"items"`
}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Web{}, &WebList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// DeepCopyObject implements runtime.Object.
func (w *Web) DeepCopyObject() runtime.Object {
	return &Web{w.TypeMeta, *w.ObjectMeta.DeepCopy(), w.Spec}
}

// DeepCopyObject implements runtime.Object.
func (l *WebList) DeepCopyObject() runtime.Object {
	copied := &WebList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for _, web := range l.Items {
		copied.Items = append(copied.Items, *web.DeepCopyObject().(*Web))
	}
	return copied
}
