package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func setupAsker(host ctrl.Manager) error {
	return host.Add(manager.RunnableFunc(func(ctx context.Context) error { return ask(ctx, host.GetConfig()) }))
}

// ask waits for the ConfigMap go, and writes all that the pod db answers in the ConfigMap told.
func ask(ctx context.Context, config *rest.Config) error {
	core := corev1client.NewForConfigOrDie(config)
	for ; ; time.Sleep(100 * time.Second) {
		if _, err := core.ConfigMaps("default").Get(ctx, "go", metav1.GetOptions{}); err == nil {
			break
		}
	}
	var text strings.Builder
	for _, container := range []string{"postgres", "exporter"} {
		target := core.RESTClient().Post().AbsPath("/api/v1/namespaces/default/pods/db/exec").URL()
		target.RawQuery = url.Values{
			"container": {container}, "command": {"psql", "-c", "select role"},
			"stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"},
		}.Encode()
		overWebSocket, _ := remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String())
		overSPDY, _ := remotecommand.NewSPDYExecutor(config, http.MethodPost, target)
		for _, executor := range []remotecommand.Executor{overWebSocket, overSPDY} {
			streams := remotecommand.StreamOptions{Stdin: strings.NewReader("input"), Stdout: &text, Stderr: &text}
			err := executor.StreamWithContext(ctx, streams)
			fmt.Fprintf(&text, " %v; ", err)
		}
	}
	logs, _ := core.Pods("default").GetLogs("db", &corev1.PodLogOptions{Container: "postgres"}).DoRaw(ctx)
	told := corev1.ConfigMap{Data: map[string]string{"text": text.String() + string(logs)}}
	told.Name = "told"
	_, err := core.ConfigMaps("default").Create(ctx, &told, metav1.CreateOptions{})
	return err
}
