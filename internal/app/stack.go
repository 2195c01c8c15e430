package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/httpapi"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/enclosure"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Stack is everything on one machine: PostgreSQL, Temporal, a worker and the API.
type Stack struct {
	Settings             config.Config
	Home                 string
	TemporalPort, UIPort int
	// GivenDatabase and GivenTemporal use the services that the settings and the environment name, in place of private ones.
	GivenDatabase, GivenTemporal bool
	Unscheduled                  bool
	// Keeper closes the private Temporal to other accounts, where the system allows that.
	Keeper   enclosure.Keeper
	Progress io.Writer
}

// Running describes a stack that is ready.
type Running struct {
	localstack.Addresses
	Home, UI string
}

// Run starts the stack and calls use. When that returns, or the context ends, it stops every child.
func (s Stack) Run(ctx context.Context, use func(context.Context, Running) error) (err error) {
	home, err := localstack.ClaimHome(s.Home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, home.Release()) }()

	if err := localstack.CheckRoom(home.Dir); err != nil {
		return err
	}
	listener, err := httpapi.Listen(s.Settings.Server)
	if err != nil {
		return err
	}
	defer listener.Close()

	if !s.GivenTemporal && s.Keeper != nil {
		if err := s.Keeper.Check(ctx); err != nil {
			slog.Info("Temporal cannot be closed to other accounts here, so commands and agents start only on Nightlearn's own requests", "cause", err)
			s.Keeper = nil
		}
	}

	running := Running{Home: home.Dir}
	running.URL = URL(listener)
	running.DatabaseURL = s.Settings.Database.URL
	servers, err := s.startServers(ctx, &running)
	defer func() {
		for _, server := range servers {
			err = errors.Join(err, server.Stop())
		}
	}()
	if err != nil {
		return err
	}

	s.Settings.Database.URL, s.Settings.Temporal.UI = running.DatabaseURL, cmp.Or(running.UI, s.Settings.Temporal.UI)
	app := &App{
		Settings: s.Settings, TemporalAddress: running.TemporalAddress, Listener: listener, Worker: true, Unscheduled: s.Unscheduled, Progress: s.Progress,
		TemporalIsOpen: !s.GivenTemporal && s.Keeper == nil,
		CheckDisk:      func() error { return localstack.CheckRoom(home.Dir) },
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return app.Run(ctx) })
	for _, server := range servers {
		group.Go(func() error { return supervise(ctx, server, home.Dir) })
	}

	group.Go(func() error {
		if err := AwaitReady(ctx, running.URL); err != nil {
			return err
		}
		if err := home.Publish(running.Addresses); err != nil {
			return err
		}
		defer stop()
		return use(ctx, running)
	})
	return group.Wait()
}

// startServers returns the servers that it started, also with an error.
func (s Stack) startServers(ctx context.Context, running *Running) (servers []*localstack.Server, err error) {
	if !s.GivenTemporal {
		temporal, err := localstack.StartTemporal(ctx, running.Home, localstack.TemporalOptions{Port: s.TemporalPort, UIPort: s.UIPort, Keeper: s.Keeper}, s.Progress)
		if err != nil {
			return nil, err
		}
		servers = append(servers, &temporal.Server)
		running.TemporalAddress = temporal.Address
		running.UI = temporal.UI
		running.Path = append(running.Path, filepath.Dir(temporal.Program))
	}

	if !s.GivenDatabase {
		postgres, err := localstack.StartPostgres(ctx, running.Home, s.Progress)
		if err != nil {
			return servers, err
		}
		servers = append(servers, &postgres.Server)
		running.DatabaseURL = postgres.URL
		running.Path = append(running.Path, postgres.Bin)
	}
	return servers, nil
}

// supervise starts a server again when it dies. One that then cannot start, although the disk has room, ends the stack.
func supervise(ctx context.Context, server *localstack.Server, home string) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-server.Exited():
		}

		slog.Warn("a server died and is being started again", "server", server.Name)
		if err := restart(ctx, server, home); ctx.Err() == nil && err != nil {
			return err
		}
	}
}

func restart(ctx context.Context, server *localstack.Server, home string) error {
	for warned := false; ; warned = true {
		if err := throttle.Sleep(ctx, time.Second); err != nil {
			return err
		}

		errRoom := localstack.CheckRoom(home)
		if !errors.Is(errRoom, model.ErrNoRoom) {
			return server.Start(ctx)
		}
		if !warned {
			slog.Warn("a server waits for room", "server", server.Name, "error", errRoom)
		}
	}
}

// URL is where a program on this machine reaches a listener.
func URL(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return "http://127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return "http://" + address.String()
}

// AwaitReady returns once the API at the URL could run a cycle.
func AwaitReady(ctx context.Context, url string) error {
	for c := client.New(url, ""); c.Ready(ctx) != nil; {
		if err := throttle.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// InstallPrograms fetches whatever a stack needs and this machine lacks, so that a service need not do that out of sight.
func InstallPrograms(ctx context.Context, settings config.Config, progress io.Writer) error {
	if _, err := localstack.PostgresBin(ctx, progress); err != nil {
		return err
	}
	if _, err := localstack.TemporalCLI(ctx, progress); err != nil {
		return err
	}

	_, err := embedding.Open(ctx, settings.Embedding, progress)
	return err
}
