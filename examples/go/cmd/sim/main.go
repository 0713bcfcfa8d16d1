// Command sim hands the operator to the simulator.
package main

import (
	"context"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"example.com/workers/pool"
	"kube-settle/settle"
)

func main() {
	pool.AddToScheme(scheme.Scheme)
	settle.Main(func(ctx context.Context, config *rest.Config) error {
		ctrl.SetLogger(zap.New())
		manager, err := ctrl.NewManager(config, ctrl.Options{})
		if err != nil {
			return err
		}
		reconciler := &pool.Reconciler{Client: manager.GetClient(), Pods: manager.GetCache()}
		if settle.Variant() == "fixed" {
			reconciler.Pods = manager.GetAPIReader()
		}
		if err := reconciler.SetupWithManager(manager); err != nil {
			return err
		}
		return manager.Start(ctx)
	})
}
