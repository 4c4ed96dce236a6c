// Package sockets hears of attempts to reach the network, which Go would answer from a pretended one.
package sockets

import (
	"context"
	"net"
	_ "unsafe" // for go:linkname
)

//go:linkname dial net.testHookDialTCP
var dial func(ctx context.Context, network string, from, to *net.TCPAddr) (*net.TCPConn, error)

type lookup = func(ctx context.Context, network, host string) ([]net.IPAddr, error)

//go:linkname lookUp net.testHookLookupIP
var lookUp func(ctx context.Context, usual lookup, network, host string) ([]net.IPAddr, error)

// Listen has `refuse` called in place of each connection and each lookup of a name.
func Listen(refuse func(address string) error) {
	dial = func(_ context.Context, _ string, _, to *net.TCPAddr) (*net.TCPConn, error) {
		return nil, refuse(to.String())
	}
	lookUp = func(_ context.Context, _ lookup, _, host string) ([]net.IPAddr, error) { return nil, refuse(host) }
}
