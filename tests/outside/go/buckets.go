package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"kube-settle/settle"
)

const finalizer = "example.com/bucket"

// It has a transport of its own, as the clients of cloud SDKs do.
var storage = &http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true}, Timeout: time.Minute}

func call(method, owner string) (string, error) {
	request, _ := http.NewRequest(method, "https://storage.example.com/buckets?"+owner, nil)
	response, err := storage.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// buckets keeps a bucket for each ConfigMap that is labelled so.
type buckets struct {
	client.Client
}

func setupBuckets(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Complete(buckets{manager.GetClient()})
}

func (b buckets) Reconcile(ctx context.Context, request ctrl.Request) (done ctrl.Result, err error) {
	var owner corev1.ConfigMap
	if err := b.Get(ctx, request.NamespacedName, &owner); err != nil || owner.Labels["bucket"] == "" {
		return done, client.IgnoreNotFound(err)
	}
	if owner.DeletionTimestamp != nil {
		if _, err := call(http.MethodDelete, owner.Name); err != nil {
			return done, err
		}
		controllerutil.RemoveFinalizer(&owner, finalizer)
		return done, client.IgnoreNotFound(b.Update(ctx, &owner))
	}
	if controllerutil.AddFinalizer(&owner, finalizer) {
		return done, b.Update(ctx, &owner)
	}
	// The faulty variant trusts its own record.
	id := owner.Annotations["bucket"]
	if settle.Variant() != "faulty" {
		id, err = call(http.MethodGet, owner.Name)
	}
	if id == "" && err == nil {
		id, err = call(http.MethodPost, owner.Name)
	}
	if err != nil {
		return done, err
	}
	metav1.SetMetaDataAnnotation(&owner.ObjectMeta, "bucket", id)
	return done, b.Update(ctx, &owner)
}
