// Package pool is an ordinary controller-runtime operator. It knows nothing of the simulator.
package pool

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const poolLabel = "example.com/pool"

// Reconciler keeps as many worker pods as each Pool asks for.
type Reconciler struct {
	client.Client
	// Pods is where workers are counted. A cache may lack the ones that were just created.
	Pods client.Reader
}

// SetupWithManager has the manager run the reconciler.
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&Pool{}).Owns(&corev1.Pod{}).Complete(r)
}

// Reconcile adds or removes workers, and reports how many run.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var pool Pool
	if err := r.Get(ctx, request.NamespacedName, &pool); err != nil || pool.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	workers, err := r.workers(ctx, &pool)
	if err != nil {
		return ctrl.Result{}, err
	}
	for range pool.Spec.Workers - len(workers) {
		if err := r.addWorker(ctx, &pool); err != nil {
			return ctrl.Result{}, err
		}
	}
	before := pool.DeepCopyObject().(*Pool)
	pool.Status.Running = 0
	for i, worker := range workers {
		if i >= pool.Spec.Workers {
			if err := r.Delete(ctx, &worker); client.IgnoreNotFound(err) != nil {
				return ctrl.Result{}, err
			}
		} else if worker.Status.Phase == corev1.PodRunning {
			pool.Status.Running++
		}
	}
	if pool.Status == before.Status {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Patch(ctx, &pool, client.MergeFrom(before))
}

// workers returns the pool's pods that are not on their way out, by name.
func (r *Reconciler) workers(ctx context.Context, pool *Pool) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := r.Pods.List(ctx, &pods, client.InNamespace(pool.Namespace), client.MatchingLabels{poolLabel: pool.Name})
	workers := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !metav1.IsControlledBy(&pod, pool)
	})
	slices.SortFunc(workers, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return workers, err
}

func (r *Reconciler) addWorker(ctx context.Context, pool *Pool) error {
	worker := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: pool.Name + "-",
			Namespace:    pool.Namespace,
			Labels:       map[string]string{poolLabel: pool.Name},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: pool.Spec.Image}}},
	}
	if err := ctrl.SetControllerReference(pool, worker, r.Scheme()); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("adding a worker")
	return r.Create(ctx, worker)
}
