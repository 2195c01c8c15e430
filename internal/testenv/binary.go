package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

var build = sync.OnceValues(func() (string, error) {
	const module = "github.com/nightlearn/nightlearn"

	compile := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-w", "-o", testdb.Scratch, module, module+"/cmd/nightlearn-hook")
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return filepath.Join(testdb.Scratch, "nightlearn"), nil
})

// Binary returns the path of the program, built once. The quick hook is beside it.
func Binary(t testing.TB) string {
	t.Helper()
	return testdb.Must(build())(t)
}
