package peer

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACallerHasAnAccountOnlyWhileItsSocketIsOpen(t *testing.T) {
	require.NoError(t, Probe())

	for name, way := range map[string]lookup{"kernel": askKernel, "processes": searchProcesses} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		caller, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
		require.NoError(t, err)
		accepted, err := listener.Accept()
		require.NoError(t, err)

		uid, err := way.account(accepted)
		require.NoError(t, err, name)
		assert.Equal(t, os.Geteuid(), uid, name)

		require.NoError(t, caller.Close())
		_, err = way.account(accepted)
		require.Error(t, err, "%s: a caller that sends and hangs up must not pass for root", name)
		require.NoError(t, accepted.Close())
		require.NoError(t, listener.Close())
	}
}

func TestALookupThatNamesTheWrongAccountIsNotUsed(t *testing.T) {
	wrong := lookup(func(_, _ netip.AddrPort) (int, error) { return os.Geteuid() + 1, nil })
	assert.ErrorContains(t, wrong.check(), "names account")
}

func TestTheTableOfMacOSGivesEachSocketItsOwnOwner(t *testing.T) {
	record := func(kind uint32, length int) []byte {
		r := make([]byte, (length+7)/8*8)
		binary.LittleEndian.PutUint32(r, uint32(length))
		binary.LittleEndian.PutUint32(r[4:], kind)
		return r
	}
	socket := func(near, far netip.AddrPort, uid uint32) []byte {
		addresses, owner := record(addressesKind, 104), record(ownerKind, 100)
		addresses[ipVersionAt] = isIPv4
		binary.BigEndian.PutUint16(addresses[nearPortAt:], near.Port())
		binary.BigEndian.PutUint16(addresses[farPortAt:], far.Port())
		copy(addresses[nearAddressAt+12:], near.Addr().AsSlice())
		copy(addresses[farAddressAt+12:], far.Addr().AsSlice())
		binary.LittleEndian.PutUint32(owner[ownerAt:], uid)
		return slices.Concat(addresses, owner, record(0x2, 32))
	}

	server, caller := netip.MustParseAddrPort("127.0.0.1:7420"), netip.MustParseAddrPort("127.0.0.1:50000")
	table := slices.Concat(make([]byte, tableHeaderBytes), socket(server, caller, 501), socket(caller, server, 502))

	uid, err := ownerInTable(table, caller, server)
	require.NoError(t, err)
	assert.Equal(t, 502, uid)

	_, err = ownerInTable(table[:len(table)-60], caller, server)
	assert.ErrorIs(t, err, errClosed)
}
