// Package controller holds a reconciler with a bug that needs a fault.
package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	webv1 "example.com/web/api/v1"
)

// WebReconciler publishes each Web's page.
type WebReconciler struct {
	client.Client
	Scheme *runtime.Scheme
}

// SetupWithManager adds the reconciler to a manager.
func (r *WebReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&webv1.Web{}).Complete(r)
}

// Reconcile marks a Web as published before it is, so a fault between the two loses the page.
func (r *WebReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	web := &webv1.Web{}
	if err := r.Get(ctx, req.NamespacedName, web); err != nil || web.Labels["published"] != "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	metav1.SetMetaDataLabel(&web.ObjectMeta, "published", "yes")
	if err := r.Update(ctx, web); err != nil {
		return ctrl.Result{}, err
	}
	page := &corev1.ConfigMap{Data: map[string]string{"index.html": web.Spec.Page}}
	page.Namespace, page.Name = web.Namespace, web.Name
	if err := ctrl.SetControllerReference(web, page, r.Scheme); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.Create(ctx, page)
}
