package enclosure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nightlearn/nightlearn/internal/sys/peer"
)

// ownUserNamespace lets the keeper make a network. Its account is root in that namespace, and every other account is nobody.
func ownUserNamespace() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

// Keep runs a server in a new network until it exits. Ending the context interrupts the server.
func Keep(ctx context.Context, ports []int, command []string) error {
	if err := peer.Probe(); err != nil {
		return err
	}

	callers := make(chan net.Conn)
	for _, port := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
		if err != nil {
			return err
		}
		go admitOwner(listener, callers)
	}

	// A network belongs to a thread. This one moves into the new network for good, and the others stay outside.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("make a network: %w", err)
	}
	if err := RaiseLoopback(); err != nil {
		return fmt.Errorf("start the network's loopback: %w", err)
	}

	server := exec.CommandContext(ctx, command[0], command[1:]...)
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	if err := server.Start(); err != nil {
		return err
	}

	exited := make(chan error, 1)
	go func() { exited <- server.Wait() }()

	for {
		select {
		case caller := <-callers:
			connect(ctx, caller)
		case err := <-exited:
			return err
		}
	}
}

// admitOwner sends on the connections of this process's account, and closes all others.
func admitOwner(listener net.Listener, admitted chan<- net.Conn) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			// The keeper is started again when it exits, and would be deaf if it stayed.
			slog.Error("could not accept a connection", "error", err)
			os.Exit(1)
		}

		if uid, err := peer.Account(caller); err == nil && uid == os.Geteuid() {
			admitted <- caller
		} else {
			hangUp(caller)
		}
	}
}

// connect joins a caller to the same port inside the network. It must run on the thread that is in there.
func connect(ctx context.Context, caller net.Conn) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", caller.LocalAddr().String())
	if err != nil {
		// The server is starting or stopping, and the caller sees that as a closed connection.
		hangUp(caller)
		return
	}

	go relay(server, caller)
	go relay(caller, server)
}

// relay copies until either side ends, and then hangs up on the receiver, which ends the other direction too.
func relay(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		slog.Debug("a connection broke", "error", err)
	}
	hangUp(to)
}

func hangUp(conn net.Conn) {
	if err := conn.Close(); err != nil {
		slog.Warn("could not close a connection", "error", err)
	}
}

// RaiseLoopback starts the loopback interface of the calling thread's network, which is down in a new one.
func RaiseLoopback() (err error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Close(socket)) }()

	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
