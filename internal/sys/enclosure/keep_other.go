//go:build !linux

package enclosure

import (
	"context"
	"errors"
	"syscall"
)

func ownUserNamespace() *syscall.SysProcAttr { return nil }

// Keep always fails, since only Linux has network namespaces.
func Keep(context.Context, []int, []string) error { return errors.ErrUnsupported }
