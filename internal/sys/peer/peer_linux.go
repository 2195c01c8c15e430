package peer

import (
	"encoding/binary"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// socketID, socketQuery and socketReport are the kernel's inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      [2]uint32
	}
	socketQuery struct {
		Family, Protocol uint8
		_                [2]byte
		States           uint32
		ID               socketID
	}
	socketReport struct {
		Family, State uint8
		_             [2]byte
		ID            socketID
		_             [3]uint32
		UID, Inode    uint32
	}
)

const allBits = ^uint32(0)

// askKernel asks Linux for the one socket that connects a source to a destination.
// Reading /proc/net/tcp would take longer with every socket on the machine.
func askKernel(source, destination netip.AddrPort) (uid int, err error) {
	query, err := binary.Append(nil, binary.NativeEndian, queryFor(source, destination))
	if err != nil {
		return 0, err
	}

	kernel, err := netlink.Dial(unix.NETLINK_SOCK_DIAG, nil)
	if err != nil {
		return 0, err
	}
	defer kernel.Close()

	replies, err := kernel.Execute(netlink.Message{Header: netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request}, Data: query})
	if err != nil {
		return 0, err
	}

	for _, reply := range replies {
		var report socketReport
		if _, err := binary.Decode(reply.Data, binary.NativeEndian, &report); err != nil {
			return 0, err
		}

		// A closed socket has no inode, and is reported as root's. For one that has gone, the kernel may report a listener.
		if report.Inode != 0 && report.State != unix.BPF_TCP_LISTEN {
			return int(report.UID), nil
		}
	}
	return 0, errClosed
}

func queryFor(source, destination netip.AddrPort) socketQuery {
	query := socketQuery{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: allBits}
	if source.Addr().Is4() {
		query.Family = unix.AF_INET
	}

	query.ID.Cookie = [2]uint32{allBits, allBits}
	binary.BigEndian.PutUint16(query.ID.SourcePort[:], source.Port())
	binary.BigEndian.PutUint16(query.ID.DestinationPort[:], destination.Port())
	copy(query.ID.Source[:], source.Addr().AsSlice())
	copy(query.ID.Destination[:], destination.Addr().AsSlice())
	return query
}
