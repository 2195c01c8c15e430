package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "nightlearn")
	if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", path, "github.com/nightlearn/nightlearn").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// Binary returns the path of the program, built once.
func Binary(t testing.TB) string {
	t.Helper()
	return Must(build())(t)
}
