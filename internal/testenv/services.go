// Package testenv gives tests the whole product: a real Temporal, a server and the built program. Its tests start with testdb.Main.
//
// The Temporal named by TEMPORAL_ADDRESS is used; otherwise each test binary starts its own. Every test gets a namespace to itself.
package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/starter"
)

var temporalAddress = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("TEMPORAL_ADDRESS"); given != "" {
		return given, nil
	}
	temporal, err := localstack.StartTemporal(context.Background(), testdb.Scratch, localstack.TemporalOptions{}, os.Stderr)
	if err != nil {
		return "", err
	}
	testdb.AtExit(temporal.Stop)
	return temporal.Address, nil
})

// Temporal returns a new, empty namespace.
func Temporal(t testing.TB) starter.Target {
	t.Helper()
	address, err := temporalAddress()
	require.NoError(t, err)
	target := starter.Target{Address: address, Namespace: testdb.UniqueName(), TaskQueue: "nightlearn"}
	_, err = Dial(t, target).Client.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: target.Namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	return target
}

// Dial connects to Temporal for the length of a test.
func Dial(t testing.TB, target starter.Target) *starter.Starter {
	t.Helper()
	s, err := starter.Dial(target)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// Eventually polls until the condition holds. Its limit is generous: tests check what happens, and benchmarks how fast.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		require.Less(t, waited, 3*time.Minute, "still waiting for %s", what)
		time.Sleep(min(5*time.Millisecond+waited/20, 200*time.Millisecond)) // A long wait leaves the CPU to others.
	}
}

// ScheduledTimes asks Temporal when a schedule fires between two moments.
func ScheduledTimes(t testing.TB, target starter.Target, name string, from, to time.Time) (times []time.Time) {
	t.Helper()
	reply, err := Dial(t, target).Client.WorkflowService().ListScheduleMatchingTimes(t.Context(), &workflowservice.ListScheduleMatchingTimesRequest{
		Namespace: target.Namespace, ScheduleId: name, StartTime: timestamppb.New(from), EndTime: timestamppb.New(to),
	})
	require.NoError(t, err)
	for _, start := range reply.GetStartTime() {
		times = append(times, start.AsTime())
	}
	return times
}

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
