// Package enclosure keeps other accounts of the machine away from a server that has no authentication.
//
// The server runs in a network of its own, so none of its ports can be reached from outside. A keeper process listens on the
// ports that are wanted, and passes on only the connections that its own account makes. It needs Linux's user namespaces.
package enclosure

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
)

// Keeper is the command line of a program that calls Keep. It is given `--port N` for each port, and the server's command after `--`.
type Keeper []string

// Enclose changes a server's command so that it runs under the keeper, and can be reached on the given loopback ports.
func (k Keeper) Enclose(cmd *exec.Cmd, ports ...int) {
	words := slices.Clone(k)
	for _, port := range ports {
		words = append(words, "--port", strconv.Itoa(port))
	}

	cmd.Args = slices.Concat(words, []string{"--", cmd.Path}, cmd.Args[1:])
	cmd.Path = k[0]
	cmd.SysProcAttr = ownUserNamespace()
}

// Check returns an error if this system does not allow an enclosure.
func (k Keeper) Check(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	k.Enclose(cmd)

	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("make a private network: %w: %s", err, output)
	}
	return nil
}
