//go:build !cgo

package embedding

import "errors"

var errNoCompiler = errors.New("this binary was built without cgo; install a C compiler and build it again")

func loadONNX(string, string, int) (network, error) { return network{}, errNoCompiler }

func trimNativeHeap() {}
