package main

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// SetupPodWebhookWithManager registers the webhooks of config/webhook/manifests.yaml.
func SetupPodWebhookWithManager(manager ctrl.Manager) error {
	hooks := &podHooks{manager.GetClient()}
	return ctrl.NewWebhookManagedBy(manager, &corev1.Pod{}).WithDefaulter(hooks).WithValidator(hooks).Complete()
}

type podHooks struct {
	cache client.Client
}

// Default reads through the cache, whose informer starts only during the first review.
func (h *podHooks) Default(ctx context.Context, pod *corev1.Pod) error {
	var namespace corev1.Namespace
	if err := h.cache.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &namespace); err != nil {
		return err
	}
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Image: namespace.Name})
	return nil
}

func (*podHooks) ValidateCreate(_ context.Context, pod *corev1.Pod) (admission.Warnings, error) {
	if len(pod.OwnerReferences) == 0 {
		return nil, errors.New("a pod needs an owner")
	}
	return nil, nil
}

func (*podHooks) ValidateUpdate(context.Context, *corev1.Pod, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}

func (*podHooks) ValidateDelete(context.Context, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}
