package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/starter"
)

const checkLimit = 5 * time.Second

// Doctor checks each service by itself, so that it still helps when the API is down.
type Doctor struct {
	ConfigFile, Home string
	API              *client.Client
	// Progress is told of the model's download.
	Progress io.Writer

	links []client.Link
}

func (d *Doctor) note(name, found string, err error, remedy string) (healthy bool) {
	link := client.Link{Name: name, State: health.OK, Detail: found}
	if err != nil {
		link.State = health.Broken
		link.Detail = redact.Text(err.Error())
		link.Remedy = remedy
	}
	d.links = append(d.links, link)
	return err == nil
}

// Examine returns a finding for each part. It changes no database.
func (d *Doctor) Examine(ctx context.Context) []client.Link {
	settings, err := config.Load(d.ConfigFile)
	if !d.note("settings", "They are valid.", err, "Mend the key that it names; docs/reference/settings.md lists them.") {
		return d.links
	}

	target := starter.Target{TaskQueue: settings.Temporal.TaskQueue}
	var errHome error
	if up, err := localstack.ReadAddresses(d.Home); err == nil && settings.Database.URL == "" {
		errHome = localstack.CheckRoom(d.Home)
		settings.Database.URL = up.DatabaseURL
		target.Address = up.TemporalAddress
		if d.API.URL == client.DefaultURL {
			d.API.URL = up.URL
		}
	} else if settings.Database.URL == "" && os.Getenv("TEMPORAL_ADDRESS") == "" {
		found, err := localstack.DescribeInstaller()
		d.note("installer", found, err, "Install micromamba, mamba or conda, or put PostgreSQL with pgvector and the temporal program on PATH.")
	}

	brief := func(check func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, checkLimit)
		defer cancel()
		return check(ctx)
	}

	var found string
	err = brief(func(ctx context.Context) (err error) {
		found, err = db.Describe(ctx, settings.Database.URL)
		return err
	})

	d.note("database", found, err, "Run `nightlearn up`, or set NIGHTLEARN_DATABASE_URL to a PostgreSQL that has pgvector 0.8 or later.")
	if err == nil {
		err = brief(func(ctx context.Context) error { return db.CheckRoomAt(ctx, settings.Database.URL) })
		d.note("disk", "It has room.", errors.Join(err, errHome), health.MakeRoom)

		var size monitor.Size
		err = brief(func(ctx context.Context) (err error) {
			size, err = monitor.SizeAt(ctx, settings.Database.URL)
			return err
		})
		d.note("size", describeSize(size, settings.Retention), err, "Try again when the database is less busy.")
	} else if errHome != nil {
		d.note("disk", "", errHome, health.MakeRoom)
	}

	d.note("temporal", "It answers, and has the namespace.", brief(func(ctx context.Context) error { return starter.Check(ctx, target) }),
		"Run `nightlearn up`, or set TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE.")
	d.API.Retries = 0
	err = brief(func(ctx context.Context) error { _, err := client.Collect(d.API.Projects(ctx), 1); return err })
	if d.note("api", "It answers at "+d.API.URL+".", err, "Run `nightlearn up` or `nightlearn serve`; check NIGHTLEARN_URL and NIGHTLEARN_TOKEN.") {
		// While a service is down or the disk is full, starting a worker would not help.
		remedy := "Run `nightlearn worker` on the same database and Temporal as the API."
		if at := slices.IndexFunc(d.links, func(l client.Link) bool { return l.State == health.Broken }); at >= 0 {
			remedy = "Mend the line \"" + d.links[at].Name + "\" first."
		}

		d.note("worker", "One is polling.", brief(d.API.Ready), remedy)
		if err := brief(d.notePausedSchedules); err != nil {
			d.note("schedules", "", err, remedy)
		}
	}
	if settings.Embedding.Embedder == "auto" {
		settings.Embedding.Embedder = "model"
	}

	embedder, err := embedding.Open(ctx, settings.Embedding, d.Progress)
	if err == nil {
		found = "It uses " + embedder.Name() + "."
	}
	d.note("embedder", found, err, "Set embedding.modelDir or embedding.runtime; or set embedding.embedder to lexical, which matches by words.")
	return d.links
}

// notePausedSchedules says nothing to the holder of a project's token, who may not read the schedules, nor of a demo, which has none.
func (d *Doctor) notePausedSchedules(ctx context.Context) error {
	schedules, err := client.Collect(d.API.Schedules(ctx), 0)
	if refusal, isRefusal := errors.AsType[*client.Error](err); isRefusal && (refusal.Status == http.StatusForbidden || refusal.Status == http.StatusNotFound) {
		return nil
	}

	for _, schedule := range model.Filter(schedules, func(s client.Schedule) bool { return s.Paused }) {
		d.links = append(d.links, client.Link{
			Name: "schedules", State: health.Off, Detail: "The schedule " + schedule.Name + " is paused.",
			Remedy: "Run `nightlearn schedule resume " + schedule.Name + "`, unless you paused it on purpose.",
		})
	}
	return err
}

func describeSize(size monitor.Size, keep config.Retention) string {
	megabytes := func(bytes int64) float64 { return float64(bytes) / 1e6 }

	kept := "Runs are kept for ever."
	if keep.RunDays > 0 {
		kept = fmt.Sprintf("Runs are deleted after %s.", model.Count(keep.RunDays, "day"))
	}
	return fmt.Sprintf("%.1f MB for %s, of which about %.1f MB are from the last %d days. %s",
		megabytes(size.Bytes), model.Count(int(size.Runs), "run"), megabytes(size.RecentBytes()), monitor.RecentDays, kept)
}
