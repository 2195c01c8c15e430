//go:build !linux

package localstack

import "syscall"

// dieWithParent has no counterpart here: the next start stops what a killed parent left.
func dieWithParent(*syscall.SysProcAttr) {}
