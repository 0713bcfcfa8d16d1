package lockstep

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// interceptNetwork takes the place of all sockets. See src/driver/go/overlay/net.go.
func interceptNetwork() {
	any(net.DefaultResolver).(interface {
		SettleIntercept(
			dial func(ctx context.Context, network, address string) (net.Conn, error),
			listen func(network, address string) (net.Listener, error),
			lookup func(host string) ([]string, error),
			refuse func(address string) error,
		)
	}).SettleIntercept(dial, listen, lookup, refuse)
}

var loopback = net.IPv4(127, 0, 0, 1)

// A listener is in memory, so only this process can reach it.
type listener struct {
	port     int
	incoming chan net.Conn
	closed   chan struct{}
}

// listeners holds the open ones by port.
var listeners sync.Map

const firstEphemeralPort = 32768

func refuse(address string) error {
	send(frame{kind: kindEscaped, fields: text(address)})
	return os.NewSyscallError("connect", syscall.ECONNREFUSED)
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return host == "" || host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

func lookup(host string) ([]string, error) {
	if isLocal(host) {
		return []string{loopback.String()}, nil
	}
	return nil, &net.DNSError{Err: refuse(host).Error(), Name: host}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, service, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(service)
	if found, ok := listeners.Load(port); ok && isLocal(host) {
		return found.(*listener).connect(ctx)
	}
	if isBehindGateway(host, service) {
		return dialGateway(host), nil
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: refuse(address)}
}

func listen(network, address string) (net.Listener, error) {
	// A Unix socket's path counts as any free port.
	_, service, _ := net.SplitHostPort(address)
	wanted, _ := strconv.Atoi(service)
	l := &listener{wanted, make(chan net.Conn), make(chan struct{})}
	if wanted == 0 {
		l.port = firstEphemeralPort
	}
	for ; ; l.port++ {
		if _, taken := listeners.LoadOrStore(l.port, l); !taken {
			return l, nil
		}
		if wanted != 0 {
			return nil, &net.OpError{Op: "listen", Net: network, Addr: l.Addr(), Err: syscall.EADDRINUSE}
		}
	}
}

func (l *listener) connect(ctx context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.incoming <- server:
		return client, nil
	case <-l.closed:
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	if !listeners.CompareAndDelete(l.port, l) {
		return net.ErrClosed
	}
	close(l.closed)
	return nil
}

func (l *listener) Addr() net.Addr {
	return &net.TCPAddr{IP: loopback, Port: l.port}
}
