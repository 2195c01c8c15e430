package peer

import (
	"errors"
	"fmt"
	"net/netip"

	psnet "github.com/shirou/gopsutil/v3/net"
	"github.com/shirou/gopsutil/v3/process"
)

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
