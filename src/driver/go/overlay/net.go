package net

import (
	"context"
	"syscall"
)

// settleHooks stand in for the network. No socket is ever opened.
type settleHooks struct {
	dial   func(ctx context.Context, network, address string) (Conn, error)
	listen func(network, address string) (Listener, error)
	lookup func(host string) ([]string, error)
	// refuse hears of a socket that was asked for in any other way.
	refuse func(address string) error
}

// settleRefused is what was asked for before the hooks were set.
var settleRefused []string

var settle = settleHooks{
	dial:   func(_ context.Context, _, address string) (Conn, error) { return nil, settleRefuse(address) },
	listen: func(_, address string) (Listener, error) { return nil, settleRefuse(address) },
	lookup: func(host string) ([]string, error) { return nil, settleRefuse(host) },
	refuse: settleRefuse,
}

// SettleIntercept sets the hooks. It is found by a type assertion, so that its caller also
// compiles against a standard library that lacks it.
func (*Resolver) SettleIntercept(
	dial func(ctx context.Context, network, address string) (Conn, error),
	listen func(network, address string) (Listener, error),
	lookup func(host string) ([]string, error),
	refuse func(address string) error,
) {
	settle = settleHooks{dial, listen, lookup, refuse}
	for _, address := range settleRefused {
		refuse(address)
	}
}

func settleRefuse(address string) error {
	settleRefused = append(settleRefused, address)
	return syscall.ECONNREFUSED
}

func settleSocket(local, remote sockaddr) error {
	for _, address := range []sockaddr{remote, local} {
		if address != nil && address.String() != "<nil>" {
			return settle.refuse(address.String())
		}
	}
	return settle.refuse("a socket")
}

func settleLookupIP(host string) ([]IPAddr, error) {
	found, err := settle.lookup(host)
	var addresses []IPAddr
	for _, address := range found {
		addresses = append(addresses, IPAddr{IP: ParseIP(address)})
	}
	return addresses, err
}
