package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kube-settle/settle"
)

const probeAddress = ":8081"

func secret(name string, data map[string]string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Annotations: data}}
}

func isWanted(object client.Object) bool {
	return object.GetNamespace() == "default" && object.GetName() != "kube-root-ca.crt"
}

// runManager has all that a scaffolded main has: a signal handler, metrics, probes and a lease.
func runManager(_ context.Context, config *rest.Config, work chore) error {
	ctrl.SetLogger(zap.New())
	manager, err := ctrl.NewManager(config, ctrl.Options{
		HealthProbeBindAddress:  probeAddress,
		LeaderElection:          settle.Variant() == "elected",
		LeaderElectionID:        "subjects",
		LeaderElectionNamespace: "default",
	})
	if err != nil {
		return err
	}
	if err := manager.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Complete(reconcile.AsReconciler(
		manager.GetClient(),
		mirror{manager.GetClient(), work},
	))
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

type mirror struct {
	client.Client
	work chore
}

func (m mirror) Reconcile(ctx context.Context, source *corev1.ConfigMap) (ctrl.Result, error) {
	if !isWanted(source) || m.Get(ctx, client.ObjectKeyFromObject(source), &corev1.Secret{}) == nil {
		return ctrl.Result{}, nil
	}
	data, err := m.work()
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(m.Create(ctx, secret(source.Name, data)))
}

func runInformer(ctx context.Context, config *rest.Config) error {
	clients := kubernetes.NewForConfigOrDie(config)
	factory := informers.NewSharedInformerFactory(clients, 0)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	_, err := factory.Core().V1().ConfigMaps().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) {
			if source := object.(client.Object); isWanted(source) {
				queue.Add(source.GetName())
			}
		},
	})
	if err != nil {
		return err
	}
	factory.Start(wait.NeverStop)
	factory.WaitForCacheSync(wait.NeverStop)
	for {
		name, _ := queue.Get()
		_, err := clients.CoreV1().Secrets("default").Create(ctx, secret(name, nil), metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) != nil {
			queue.AddRateLimited(name)
		}
		queue.Done(name)
	}
}
