package httpapi

import (
	"context"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// The parts that inputs are made of are exported only because huma reads no others.
type (
	// InProject is the start of a project's routes.
	InProject struct {
		Project string `path:"project" doc:"1 to 64 of a-z 0-9 . _ -"`
	}
	// OnItem names one item of a project.
	OnItem struct {
		InProject
		ID string `path:"id" maxLength:"256"`
	}
	// Listing is a place in a list.
	Listing struct {
		InProject
		Cursor string `query:"cursor"`
		Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	}
	// ByAgent is a list that may be narrowed to one agent type.
	ByAgent struct {
		Listing
		AgentType string `query:"agentType"`
	}
	// Unparsed leaves the body to the handler.
	Unparsed struct {
		request huma.Context
	}
	// Raw is that for a project's route.
	Raw struct {
		InProject
		Unparsed
	}
)

// sending is a request with a body that may be left out; amending is the same for one item.
type (
	sending[B any] struct {
		InProject
		Body *B
	}
	amending[B any] struct {
		OnItem
		Body *B
	}
)

func (in InProject) project() string { return in.Project }

func (in Listing) window() db.Window { return db.Window{Cursor: in.Cursor, Limit: in.Limit} }

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// Resolve implements huma.Resolver.
func (in *Unparsed) Resolve(ctx huma.Context) []error {
	in.request = ctx
	return nil
}

type reply[T any] struct{ Body T }

// global registers a route, given as "METHOD path".
func global[In, Out any](a *api, pattern, summary string, handle func(context.Context, *In) (Out, error)) {
	method, path, _ := strings.Cut(pattern, " ")
	operation := huma.Operation{
		Method: method, Path: path, Summary: summary, MaxBodyBytes: capture.MaxRecordBytes,
		OperationID: strings.ToLower(method) + strings.NewReplacer("/v1/projects/{project}", "", "/v1", "", "/", "-", "{", "by-", "}", "").Replace(path),
	}

	huma.Register(a, operation, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problem(ctx, err)
		}
		return &reply[Out]{out}, nil
	})
}

const projectPath = "/v1/projects/{project}/"

// route registers a route under a project.
func route[In interface{ project() string }, Out any](a *api, pattern, summary string, handle func(context.Context, *db.Project, *In) (Out, error)) {
	global(a, strings.Replace(pattern, " ", " "+projectPath, 1), summary, func(ctx context.Context, in *In) (out Out, err error) {
		project, err := a.Projects.Open((*in).project())
		if err != nil {
			return out, err
		}
		return handle(ctx, project, in)
	})
}

// documentBody describes the body of a route that reads it by itself.
func documentBody[T any](a *api, path, description string) {
	schema := a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	a.OpenAPI().Paths[projectPath+path].Post.RequestBody = &huma.RequestBody{
		Description: description, Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: schema}},
	}
}

// The functions below register the usual shapes of route, given the feature's function that answers.

// get registers a route that takes nothing but the project.
func get[Out any](a *api, pattern, summary string, answer func(context.Context, *db.Project) (Out, error)) {
	route(a, pattern, summary, func(ctx context.Context, p *db.Project, _ *InProject) (Out, error) { return answer(ctx, p) })
}

// list registers a route that returns a page.
func list[Out any](a *api, pattern, summary string, answer func(context.Context, *db.Project, db.Window) (Out, error)) {
	route(a, pattern, summary, func(ctx context.Context, p *db.Project, in *Listing) (Out, error) { return answer(ctx, p, in.window()) })
}

// send registers a route that takes a body, which may be left out.
func send[Body, Out any](a *api, pattern, summary string, answer func(context.Context, *db.Project, Body) (Out, error)) {
	route(a, pattern, summary, func(ctx context.Context, p *db.Project, in *sending[Body]) (Out, error) {
		return answer(ctx, p, orZero(in.Body))
	})
}

// item registers a route about one item.
func item[Out any](a *api, pattern, summary string, answer func(ctx context.Context, p *db.Project, id string) (Out, error)) {
	route(a, pattern, summary, func(ctx context.Context, p *db.Project, in *OnItem) (Out, error) { return answer(ctx, p, in.ID) })
}

// amend registers a route about one item that takes a body.
func amend[Body, Out any](a *api, pattern, summary string, answer func(ctx context.Context, p *db.Project, id string, body Body) (Out, error)) {
	route(a, pattern, summary, func(ctx context.Context, p *db.Project, in *amending[Body]) (Out, error) {
		return answer(ctx, p, in.ID, orZero(in.Body))
	})
}
