// Package spdy lets a controller exec into simulated pods with remotecommand.NewSPDYExecutor.
//
//	import _ "kube-settle/settle/spdy"
//
// It stands apart because only a module that uses remotecommand has the library that it needs.
package spdy

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/moby/spdystream"

	"kube-settle/settle/internal/lockstep"
)

func init() {
	lockstep.ServeSPDY = serve
}

// serve writes to each stream what outcome has under the stream's type.
func serve(conn net.Conn, outcome []byte) {
	var texts map[string]string
	server, err := spdystream.NewConnection(conn, true)
	if err != nil || json.Unmarshal(outcome, &texts) != nil {
		conn.Close()
		return
	}
	server.Serve(func(stream *spdystream.Stream) {
		_ = stream.SendReply(http.Header{}, false)
		go io.Copy(io.Discard, stream)
		// The client opens all its streams before it reads any.
		time.AfterFunc(lockstep.Pause, func() {
			_ = stream.WriteData([]byte(texts[stream.Headers().Get("streamType")]), true)
		})
	})
}
