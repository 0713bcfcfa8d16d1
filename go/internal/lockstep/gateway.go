package lockstep

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"path"
	"strings"
	"sync"
	"time"
)

// The gateway is a server in memory that passes requests on to the simulator. A dial of a stand-in
// or of the API server ends there, so a client needs no transport of ours.
var gateway struct {
	start    sync.Once
	listener *listener
	// hosts are the patterns of the scenario's stand-ins.
	hosts [][]byte
}

// APIServer is the host of the simulated API server.
const APIServer = "kubernetes.default.svc"

// ServeSPDY plays the outcome of an exec over SPDY. It is set by the package that can.
var ServeSPDY func(conn net.Conn, outcome []byte)

// Pause is for how long a client must be silent to have finished with its standard input.
const Pause = 20 * time.Millisecond

const tlsHandshake = 0x16

// onlyStars leaves a pattern no other special character.
var onlyStars = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`)

func isBehindGateway(host, port string) bool {
	host = strings.ToLower(host)
	for _, pattern := range gateway.hosts {
		for _, name := range []string{host, host + ":" + port} {
			if fits, _ := path.Match(onlyStars.Replace(string(pattern)), name); fits {
				return true
			}
		}
	}
	return host == APIServer
}

func dialGateway(host string) net.Conn {
	gateway.start.Do(func() {
		gateway.listener = &listener{incoming: make(chan net.Conn)}
		go http.Serve(gateway.listener, &httputil.ReverseProxy{
			Rewrite:        address,
			Transport:      transport{},
			ModifyResponse: switchProtocols,
			// The client sees its connection break.
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		})
	})
	client, server := net.Pipe()
	go func() {
		var conn net.Conn = peeked{server, bufio.NewReader(server)}
		if first, _ := conn.(peeked).reader.Peek(1); len(first) == 1 && first[0] == tlsHandshake {
			conn = tls.Server(conn, tlsConfig(host))
		}
		gateway.listener.incoming <- conn
	}()
	return client
}

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(data []byte) (int, error) {
	return p.reader.Read(data)
}

func address(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host
	if r.In.TLS != nil {
		r.Out.URL.Scheme = "https"
	}
	// The proxy drops parameters that it finds odd.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	if ServeSPDY != nil && isSPDY(r.In) {
		r.Out.Header.Set("Settle-Frames-Spdy", "true")
	}
}

func isSPDY(request *http.Request) bool {
	return strings.HasPrefix(request.Header.Get("Upgrade"), "SPDY/")
}

// switchProtocols gives the proxy a connection on which an exec's outcome is played.
func switchProtocols(response *http.Response) error {
	if response.StatusCode != http.StatusSwitchingProtocols {
		return nil
	}
	outcome, err := io.ReadAll(response.Body)
	near, far := net.Pipe()
	response.Body, response.ContentLength = near, 0
	if isSPDY(response.Request) {
		response.Header.Set("X-Stream-Protocol-Version", "v4.channel.k8s.io")
		go ServeSPDY(far, outcome)
	} else {
		go play(far, outcome)
	}
	return err
}

// play sends WebSocket frames, and leaves it to the client to hang up.
func play(conn net.Conn, frames []byte) {
	defer conn.Close()
	send := time.AfterFunc(Pause, func() { _, _ = conn.Write(frames) })
	for heard := make([]byte, 4096); ; {
		if _, err := conn.Read(heard); err != nil {
			return
		}
		if send.Stop() {
			send.Reset(Pause)
		}
	}
}
