// Package peer tells which account is at the other end of a connection within this machine.
package peer

import (
	"context"
	"fmt"
	"net"
)

// Account returns the user id that owns the far end of a loopback connection. It fails once that end is closed.
func Account(conn net.Conn) (uid int, err error) {
	near, isNearTCP := conn.LocalAddr().(*net.TCPAddr)
	far, isFarTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !isNearTCP || !isFarTCP {
		return 0, fmt.Errorf("find the account of %s: the connection is not TCP", conn.RemoteAddr())
	}

	if uid, err = ownerOf(far.AddrPort(), near.AddrPort()); err != nil {
		return 0, fmt.Errorf("find the account of %s: %w", far, err)
	}
	return uid, nil
}

// Probe returns an error if this system cannot tell. It asks about a connection of its own.
func Probe(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()

	caller, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer caller.Close()

	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	defer accepted.Close()

	_, err = Account(accepted)
	return err
}
