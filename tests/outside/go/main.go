// Command outside is an operator with webhooks, a cloud, and a pod to ask. Its arguments choose one.
package main

import (
	"context"
	"os"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"kube-settle/settle"
	_ "kube-settle/settle/spdy"
)

var setups = map[string]func(ctrl.Manager) error{
	"webhooks": SetupPodWebhookWithManager,
	"buckets":  setupBuckets,
	"exec":     setupAsker,
}

func main() {
	settle.StandIn("cloud", (*Cloud).ServeHTTP)
	settle.Main(func(ctx context.Context, config *rest.Config) error {
		ctrl.SetLogger(zap.New())
		manager, err := ctrl.NewManager(config, ctrl.Options{
			WebhookServer: settle.Webhooks(webhook.NewServer(webhook.Options{})),
		})
		if err != nil {
			return err
		}
		if err := setups[os.Args[1]](manager); err != nil {
			return err
		}
		return manager.Start(ctx)
	})
}
