// Package starter starts, signals and queries Nightlearn's workflows, and keeps its schedules.
package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// callLimit makes a request fail soon, and clearly, while Temporal is down.
	callLimit = 5 * time.Second
	// pollerSilence is longer than one long poll, so a worker that is silent for longer is gone.
	pollerSilence = 75 * time.Second
)

// Target names a Temporal server. Without an Address, the TEMPORAL_* variables and profile do, TLS and API key included.
type Target struct {
	Address, Namespace, TaskQueue string
}

// Starter is a connection to Temporal. It connects on first use, so a server may start while Temporal is down.
type Starter struct {
	Client    temporal.Client
	Namespace string
	TaskQueue string
}

// Dial prepares the connection.
func Dial(target Target) (*Starter, error) {
	options := temporal.Options{HostPort: target.Address, Namespace: target.Namespace}
	if target.Address == "" {
		var err error
		if options, err = envconfig.LoadDefaultClientOptions(); err != nil {
			return nil, fmt.Errorf("read the TEMPORAL_* settings: %w", err)
		}
	}
	if options.Namespace == "" {
		options.Namespace = temporal.DefaultNamespace
	}

	options.Logger = log.NewStructuredLogger(slog.New(quiet{slog.Default().Handler()}))
	// By default gRPC waits up to two minutes between attempts to reconnect.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = 2 * time.Second
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions,
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}))
	c, err := temporal.NewLazyClient(options)
	return &Starter{Client: c, Namespace: options.Namespace, TaskQueue: target.TaskQueue}, err
}

// Check returns an error unless the target answers and has the namespace.
func Check(ctx context.Context, target Target) error {
	s, err := Dial(target)
	if err != nil {
		return err
	}
	defer s.Close()

	return call(ctx, "find namespace "+s.Namespace, func(ctx context.Context) error {
		_, err := s.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: s.Namespace})
		return err
	})
}

// Close disconnects.
func (s *Starter) Close() { s.Client.Close() }

// call makes one short request. Any failure but an absent workflow or schedule counts as Temporal being unavailable.
func call(ctx context.Context, what string, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := request(ctx)
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		return model.Errorf(model.ErrNotFound, "%s: %w", what, err)
	} else if err != nil {
		return model.Errorf(model.ErrUnavailable, "could not %s through Temporal: %w", what, err)
	}
	return nil
}

// CheckWorker returns an error unless a worker is polling the task queue.
// Temporal lists a dead worker for a minute more, so the caller says whether one is still connected to the database.
func (s *Starter) CheckWorker(ctx context.Context, attended bool) error {
	var pollers []*taskqueue.PollerInfo
	err := call(ctx, "look for workers", func(ctx context.Context) error {
		queue, err := s.Client.DescribeTaskQueue(ctx, s.TaskQueue, enums.TASK_QUEUE_TYPE_ACTIVITY)
		pollers = queue.GetPollers()
		return err
	})

	recent := func(p *taskqueue.PollerInfo) bool { return time.Since(p.GetLastAccessTime().AsTime()) < pollerSilence }
	if err == nil && (!attended || !slices.ContainsFunc(pollers, recent)) {
		return model.Errorf(model.ErrUnavailable, "no worker is polling task queue %s; start `nightlearn worker`", s.TaskQueue)
	}
	return err
}
