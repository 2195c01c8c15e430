//go:build !linux && !darwin

package peer

import (
	"errors"
	"net/netip"
)

func askKernel(_, _ netip.AddrPort) (uid int, err error) { return 0, errors.ErrUnsupported }
