// Package settle runs a Go controller inside the settle simulator.
//
// A scenario names a main package with Go("./cmd/sim"), whose main function calls [Main].
package settle

import (
	"context"
	"math/rand"
	"net/http"
	"os"

	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"kube-settle/settle/internal/lockstep"
)

// Main calls run each time that the controller starts, and never returns.
//
// Each start has a new copy of the process as it was when Main was called. So whatever is done
// before Main, such as building a scheme, is paid for only once. An error from run is an exit.
func Main(run func(ctx context.Context, config *rest.Config) error) {
	lockstep.Serve(func(apiServer http.RoundTripper) error {
		if err := rest.RegisterAuthProviderPlugin("settle", provider{apiServer}.create); err != nil {
			return err
		}
		// It seeded itself from the clock, which is the same at every start.
		utilrand.Seed(rand.Int63())
		config := &rest.Config{Host: "https://" + lockstep.APIServer, Transport: apiServer, QPS: -1}
		return run(context.Background(), config)
	})
}

// Variant returns the variant that the scenario runs the controller as, or "" if it has none.
func Variant() string {
	return os.Getenv("SETTLE_VARIANT")
}

// provider is named by the file in KUBECONFIG. It leads clients that are made from that file, as by
// ctrl.GetConfig, to the simulator.
type provider struct{ apiServer http.RoundTripper }

func (p provider) create(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
	return p, nil
}

func (p provider) WrapTransport(http.RoundTripper) http.RoundTripper { return p.apiServer }

func (provider) Login() error { return nil }
