package settle

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"

	"kube-settle/settle/internal/lockstep"
)

// WebhookServer is controller-runtime's webhook.Server, spelled out so that this module does not
// depend on a version of it.
type WebhookServer[Checker any] interface {
	NeedLeaderElection() bool
	Register(path string, hook http.Handler)
	Start(ctx context.Context) error
	StartedChecker() Checker
	WebhookMux() *http.ServeMux
}

// Webhooks has the simulated API server call the admission webhooks that are registered with
// server, which then needs no port and no certificate. Give the result to the manager:
//
//	ctrl.Options{WebhookServer: settle.Webhooks(webhook.NewServer(webhook.Options{}))}
func Webhooks[Checker ~func(*http.Request) error](server WebhookServer[Checker]) WebhookServer[Checker] {
	return simulatedServer[Checker]{server}
}

type simulatedServer[Checker ~func(*http.Request) error] struct {
	WebhookServer[Checker]
}

func (s simulatedServer[Checker]) Start(ctx context.Context) error {
	if mux := s.WebhookMux(); mux != nil {
		ServeWebhooks(mux)
	}
	<-ctx.Done()
	return nil
}

func (simulatedServer[Checker]) StartedChecker() Checker {
	return func(*http.Request) error { return nil }
}

// ServeWebhooks has handler answer the API server's admission reviews from now on. It is for a
// controller that does not use controller-runtime, and must be called from within [Main].
func ServeWebhooks(handler http.Handler) {
	lockstep.ServeWebhooks(handler)
}

// StandIn registers what answers for the stand-in that a scenario declares under name.
//
// State must be a struct. The simulator keeps it as JSON between calls, so it starts empty in each
// run and outlives the controller's crashes. Its maps are never nil. serve must not wait.
func StandIn[State any](name string, serve func(*State, http.ResponseWriter, *http.Request)) {
	lockstep.AddStandIn(name, func(kept []byte, w http.ResponseWriter, r *http.Request) ([]byte, error) {
		state := new(State)
		if err := json.Unmarshal(kept, state); err != nil {
			return nil, fmt.Errorf("cannot read its state: %w", err)
		}
		if err := prepare(reflect.ValueOf(state).Elem()); err != nil {
			return nil, err
		}
		serve(state, w, r)
		return json.Marshal(state)
	})
}

func prepare(state reflect.Value) error {
	for i := 0; i < state.NumField(); i++ {
		field := state.Field(i)
		if !field.CanSet() {
			return fmt.Errorf("would lose the field %s of its state, which is not exported", state.Type().Field(i).Name)
		}
		if field.Kind() == reflect.Map && field.IsNil() {
			field.Set(reflect.MakeMap(field.Type()))
		}
	}
	return nil
}
