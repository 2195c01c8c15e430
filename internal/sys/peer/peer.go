// Package peer tells which account is at the other end of a connection within this machine.
package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	psnet "github.com/shirou/gopsutil/v3/net"
	"github.com/shirou/gopsutil/v3/process"
)

// lookup returns the user id that owns the socket which connects a source to a destination.
type lookup func(source, destination netip.AddrPort) (uid int, err error)

var errClosed = errors.New("its socket is closed")

// workingLookup is the quickest way that this system has.
var workingLookup = sync.OnceValues(func() (lookup, error) {
	var problems error
	for _, way := range []lookup{askKernel, searchProcesses} {
		err := way.check()
		if err == nil {
			return way, nil
		}
		problems = errors.Join(problems, err)
	}
	return nil, problems
})

// Account returns the user id that owns the far end of a loopback connection. It fails once that end is closed.
func Account(conn net.Conn) (uid int, err error) {
	way, err := workingLookup()
	if err != nil {
		return 0, err
	}
	return way.account(conn)
}

// Probe returns an error if this system cannot tell a caller's account.
func Probe() error {
	_, err := workingLookup()
	return err
}

func (way lookup) account(conn net.Conn) (uid int, err error) {
	near, isNearTCP := conn.LocalAddr().(*net.TCPAddr)
	far, isFarTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !isNearTCP || !isFarTCP {
		return 0, fmt.Errorf("find the account of %s: the connection is not TCP", conn.RemoteAddr())
	}

	if uid, err = way(unmapped(far.AddrPort()), unmapped(near.AddrPort())); err != nil {
		return 0, fmt.Errorf("find the account of %s: %w", far, err)
	}
	return uid, nil
}

func unmapped(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

// check tries a lookup on a connection from this process to itself.
func (way lookup) check() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()

	caller, err := new(net.Dialer).DialContext(context.Background(), "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer caller.Close()

	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	defer accepted.Close()

	uid, err := way.account(accepted)
	if err == nil && uid != os.Geteuid() {
		return fmt.Errorf("the system names account %d for a connection of account %d", uid, os.Geteuid())
	}
	return err
}

// searchProcesses looks through the open files of every process that this account may inspect.
// It is slow, and serves on kernels that do not answer askKernel, such as those of some sandboxes.
func searchProcesses(source, destination netip.AddrPort) (uid int, err error) {
	connections, err := psnet.ConnectionsWithoutUids("tcp")
	if err != nil {
		return 0, fmt.Errorf("list the connections: %w", err)
	}

	for _, c := range connections {
		if c.Pid == 0 || !isAt(c.Laddr, source) || !isAt(c.Raddr, destination) {
			continue
		}

		ids, err := (&process.Process{Pid: c.Pid}).Uids()
		if err != nil || len(ids) == 0 {
			return 0, errors.Join(errClosed, err)
		}
		return int(ids[0]), nil
	}
	return 0, errors.New("no process of this account has its socket open")
}

func isAt(listed psnet.Addr, wanted netip.AddrPort) bool {
	address, err := netip.ParseAddr(listed.IP)
	return err == nil && address.Unmap() == wanted.Addr() && listed.Port == uint32(wanted.Port())
}
