package peer

import (
	"encoding/binary"
	"net/netip"
)

// macOS lists its TCP sockets as a header and then records, each of which starts with its length and its kind.
// A socket has several records in a row. These are the offsets in its xinpcb_n and its xsocket_n.
const (
	tableHeaderBytes = 24
	recordAlignment  = 8

	addressesKind                = 0x10
	farPortAt, nearPortAt        = 16, 18
	ipVersionAt, isIPv4          = 44, 1
	farAddressAt, nearAddressAt  = 48, 64
	addressesBytes               = 80
	ownerKind, ownerAt, ownerEnd = 0x1, 64, 68
)

// ownerInTable finds a socket in the table that macOS gives for net.inet.tcp.pcblist_n.
func ownerInTable(table []byte, source, destination netip.AddrPort) (uid int, err error) {
	isWanted := false
	for offset := tableHeaderBytes; offset+recordAlignment <= len(table); {
		length := int(binary.LittleEndian.Uint32(table[offset:]))
		if length < recordAlignment || offset+length > len(table) {
			break
		}
		record := table[offset : offset+length]
		offset += (length + recordAlignment - 1) / recordAlignment * recordAlignment

		switch kind := binary.LittleEndian.Uint32(record[4:]); {
		case kind == addressesKind && length >= addressesBytes:
			isWanted = endOf(record, nearAddressAt, nearPortAt) == source && endOf(record, farAddressAt, farPortAt) == destination
		case kind == ownerKind && length >= ownerEnd && isWanted:
			return int(binary.LittleEndian.Uint32(record[ownerAt:])), nil
		}
	}
	return 0, errClosed
}

// endOf reads one end of a connection. An IPv4 address fills the last four of its 16 bytes.
func endOf(record []byte, addressAt, portAt int) netip.AddrPort {
	address := netip.AddrFrom16([16]byte(record[addressAt:]))
	if record[ipVersionAt]&isIPv4 != 0 {
		address = netip.AddrFrom4([4]byte(record[addressAt+12:]))
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(record[portAt:]))
}
