//go:build !linux

package embedding

// lowerThreadPriority does nothing where niceness is for the whole process.
func lowerThreadPriority() error { return nil }
