package peer

import (
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

func askKernel(source, destination netip.AddrPort) (uid int, err error) {
	table, err := unix.SysctlRaw("net.inet.tcp.pcblist_n")
	if err != nil {
		return 0, fmt.Errorf("list the sockets: %w", err)
	}
	return ownerInTable(table, source, destination)
}
