// Package starter starts, signals and queries Nightlearn's workflows, and keeps its schedules.
package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/internal/cycle"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/workflows"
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
		return model.Errorf(model.ErrUnavailable, "%w task queue %s", cycle.ErrNoWorker, s.TaskQueue)
	}
	return err
}

// quiet drops the SDK's account of its own routine, in which it reports each wake as an error.
type quiet struct{ slog.Handler }

func (quiet) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler { return quiet{q.Handler.WithAttrs(attrs)} }

func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if err, ok := attr.Value.Any().(error); ok && (errors.Is(err, context.Canceled) || sdk.IsCanceledError(err)) {
			return nil
		}
	}
	return q.Handler.Handle(ctx, record)
}

// RegisterSearchAttributes adds those that the namespace lacks. Temporal Cloud lets a worker neither list nor add them,
// so a query finds out whether an operator has.
func (s *Starter) RegisterSearchAttributes(ctx context.Context) error {
	return call(ctx, "register the search attributes", func(ctx context.Context) error {
		missing := map[string]enums.IndexedValueType{}
		for _, key := range []sdk.SearchAttributeKeyKeyword{workflows.ProjectAttribute, workflows.PhaseAttribute} {
			_, err := s.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: key.GetName() + " = 'any'"})
			if _, unknown := errors.AsType[*serviceerror.InvalidArgument](err); unknown {
				missing[key.GetName()] = key.GetValueType()
			} else if err != nil {
				return err
			}
		}

		if len(missing) == 0 {
			return nil
		}

		_, err := s.Client.OperatorService().AddSearchAttributes(ctx,
			&operatorservice.AddSearchAttributesRequest{Namespace: s.Namespace, SearchAttributes: missing})
		if _, addedMeanwhile := errors.AsType[*serviceerror.AlreadyExists](err); addedMeanwhile {
			return nil
		}
		return err
	})
}
