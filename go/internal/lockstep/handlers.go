package lockstep

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
)

// A StandIn answers a request, and returns its state after that. Both states are JSON.
type StandIn func(state []byte, w http.ResponseWriter, r *http.Request) ([]byte, error)

var (
	webhooks http.Handler
	standIns = map[string]StandIn{}
)

// ServeWebhooks has the simulator send its admission reviews to handler.
func ServeWebhooks(handler http.Handler) {
	webhooks = handler
	send(frame{kind: kindListening})
}

// AddStandIn lets the simulator have calls answered by standIn.
func AddStandIn(name string, standIn StandIn) {
	standIns[name] = standIn
}

func review(f frame) {
	recorder := httptest.NewRecorder()
	webhooks.ServeHTTP(recorder, incoming(f.fields))
	send(frame{kindReviewed, f.id, uint64(recorder.Code), responseFields(recorder)})
}

func standIn(f frame) {
	fail := func(cause any) { send(frame{kind: kindStoodIn, fields: text(fmt.Sprint(cause))}) }
	serve, known := standIns[string(f.fields[0])]
	if !known {
		fail("is not registered with settle.StandIn")
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			fail(fmt.Sprint("panicked: ", cause))
		}
	}()
	recorder := httptest.NewRecorder()
	if state, err := serve(f.fields[1], recorder, incoming(f.fields[2:])); err != nil {
		fail(err)
	} else {
		send(frame{kindStoodIn, 0, uint64(recorder.Code), append([][]byte{state}, responseFields(recorder)...)})
	}
}

// incoming reads a method, a URL, a body and headers as a server would see them.
func incoming(fields [][]byte) *http.Request {
	request := httptest.NewRequest(string(fields[0]), string(fields[1]), bytes.NewReader(fields[2]))
	request.Header = headerOf(fields[3:])
	request.RequestURI, request.URL.Scheme, request.URL.Host = request.URL.RequestURI(), "", ""
	return request
}

func responseFields(recorder *httptest.ResponseRecorder) [][]byte {
	return appendHeader([][]byte{recorder.Body.Bytes()}, recorder.Result().Header)
}
