package peer_test

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/peer"
)

func TestACallerHasAnAccountOnlyWhileItsSocketIsOpen(t *testing.T) {
	require.NoError(t, peer.Probe(t.Context()))

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	caller, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	accepted, err := listener.Accept()
	require.NoError(t, err)
	defer accepted.Close()

	uid, err := peer.Account(accepted)
	require.NoError(t, err)
	assert.Equal(t, os.Geteuid(), uid)

	require.NoError(t, caller.Close())
	_, err = peer.Account(accepted)
	assert.Error(t, err, "a caller that sends and hangs up must not pass for root")
}
