package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/dashboard"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

// permission says which of a project's tokens may use a route: those with one of the scopes. The server's token may use all.
type permission struct {
	scopes  []wire.Scope
	audited bool
}

var (
	forAgents        = permission{scopes: []wire.Scope{wire.ScopeCapture}}
	forReaders       = permission{scopes: []wire.Scope{wire.ScopeRead}}
	forAgentsReaders = permission{scopes: []wire.Scope{wire.ScopeCapture, wire.ScopeRead}}
	forCurators      = permission{scopes: []wire.Scope{wire.ScopeCurate}, audited: true}
	forCycleWatchers = permission{scopes: []wire.Scope{wire.ScopeRead, wire.ScopeCurate}}
	forRunners       = permission{scopes: []wire.Scope{wire.ScopePlans}, audited: true}
	forStepWorkers   = permission{scopes: []wire.Scope{wire.ScopePlans}}
	forPlanReaders   = permission{scopes: []wire.Scope{wire.ScopeRead, wire.ScopePlans}}
	forAnyToken      = permission{scopes: []wire.Scope{wire.ScopeCapture, wire.ScopeRead, wire.ScopeCurate, wire.ScopePlans}}
	forOperator      = permission{audited: true}
)

// projectPermissions lists the routes under a project that depart from the rule: a GET needs read, and any other method
// needs curate and is audited.
var projectPermissions = map[string]permission{
	"POST experiences":              forAgents,
	"POST experiences/missing":      forAgents,
	"POST experiences/{id}/outcome": forAgents,
	"POST traces":                   forAgents,
	"POST v1/traces":                forAgents,
	"POST recall":                   forAgents,
	"POST route":                    forAgents,
	"POST wake":                     {scopes: forAgents.scopes, audited: true},
	"POST preferences":              {scopes: []wire.Scope{wire.ScopeCapture, wire.ScopeCurate}, audited: true},
	"POST memories":                 forAgents,
	"POST patterns/{id}/feedback":   {scopes: []wire.Scope{wire.ScopeCapture, wire.ScopeCurate}},
	"PUT agents/{id}":               forAgents,
	"POST agents/{id}/busy":         forAgents,
	"POST agents/{id}/idle":         forAgents,

	"POST review":     forAgentsReaders,
	"POST next-steps": forAgentsReaders,
	"GET snapshot":    forAgentsReaders,
	"GET news":        forAgentsReaders,
	"GET memories":    forAgentsReaders,
	"POST backtest":   forReaders,
	"POST similar":    forReaders,
	"GET cycles/{id}": forCycleWatchers,

	"POST library":                forRunners,
	"POST pursuits":               forRunners,
	"POST pursuits/{id}/pause":    forRunners,
	"POST pursuits/{id}/resume":   forRunners,
	"POST pursuits/{id}/step":     forRunners,
	"POST pursuits/{id}/cancel":   forRunners,
	"POST patterns/{id}/validate": forRunners,
	"POST rehearsals":             forRunners,
	"POST rehearsals/{id}/cancel": forRunners,
	"POST scenarios":              forRunners,
	"POST steps/renew":            forStepWorkers,
	"POST steps/report":           forRunners,
	"POST steps/claim":            forStepWorkers,
	"POST plans":                  forPlanReaders,
	"POST suggestions":            forPlanReaders,
	"GET library":                 forPlanReaders,
	"GET world":                   forPlanReaders,
	"GET pursuits":                forPlanReaders,
	"GET pursuits/{id}":           forPlanReaders,
	"GET branches":                forPlanReaders,
	"GET rehearsals":              forPlanReaders,
	"GET rehearsals/{id}":         forPlanReaders,

	"POST shared-lessons/draft": forReaders,

	"POST rename":    forOperator,
	"POST merge":     forOperator,
	"POST move-runs": forOperator,

	"GET tokens":              {},
	"POST tokens":             forOperator,
	"POST tokens/{id}/revoke": forOperator,

	// Each tool calls the API with the caller's token, and is judged then.
	"mcp": forAnyToken,
}

// openToTokens are the routes outside projects that show a token no more than its own. The others are the operator's.
var openToTokens = map[string]bool{
	"GET /healthz": true, "GET /readyz": true, "GET /openapi.json": true, "GET /v1/projects": true, "POST /v1/locate": true,
	"GET /{$}": true, "GET /assets/{file}": true, "GET /login": true, "POST /login": true, "POST /logout": true,
	"GET /p/{project}": true,
}

// target is what a request asks to do.
type target struct {
	permission
	project, action, subject string
}

// targetOf goes by the pattern that the mux chose, so that no route is without a permission.
func targetOf(r *http.Request, pattern string) target {
	method, path, hasMethod := strings.Cut(pattern, " ")
	if !hasMethod {
		method, path = "", pattern
	}

	var t target
	var words, subjects []string
	given := strings.Split(r.URL.EscapedPath(), "/")
	for i, segment := range strings.Split(path, "/") {
		switch {
		case segment == "{project}":
			t.project = segmentAt(given, i)
			words = nil
		case strings.HasPrefix(segment, "{"):
			subjects = append(subjects, segmentAt(given, i))
		case segment != "" && segment != "v1":
			words = append(words, segment)
		}
	}

	if method != http.MethodPost {
		words = append(words, strings.ToLower(method))
	}
	t.action = strings.Join(words, ".")
	t.subject = strings.Join(subjects, "/")

	switch pattern {
	case "/mcp":
		return target{permission: forAnyToken, project: model.DefaultProject}
	case "POST /v1/traces":
		return target{permission: forAgents, project: cmp.Or(r.Header.Get("Nightlearn-Project"), model.DefaultProject)}
	}
	t.permission = permissionOf(method, path)
	return t
}

// segmentAt leaves a bad escape as it is, which then names no project.
func segmentAt(segments []string, i int) string {
	if i >= len(segments) {
		return ""
	}

	segment, err := url.PathUnescape(segments[i])
	if err != nil {
		return segments[i]
	}
	return segment
}

func permissionOf(method, path string) permission {
	rest, isAPI := strings.CutPrefix(path, projectPath)

	// A form of the dashboard needs what the API's route of the same name does.
	if form, isPage := strings.CutPrefix(path, dashboard.ProjectPath); isPage && method == http.MethodPost {
		rest, isAPI = form, true
	}

	if listed, isListed := projectPermissions[strings.TrimSpace(method+" "+rest)]; isAPI && isListed {
		return listed
	}

	isRead := method == http.MethodGet
	switch {
	case !strings.Contains(path, "/{project}/"):
		return permission{audited: !isRead}
	case isRead:
		return forReaders
	default:
		return forCurators
	}
}

// authorize holds each request against its route's permission, and writes the audit log.
func authorize(s *features.All, mux *http.ServeMux, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The guard lets a stranger reach only the probes, and the dashboard, which asks for a token.
		caller, known := access.CallerOf(r.Context())
		_, pattern := mux.Handler(r)
		if !known || pattern == "" || openToTokens[pattern] {
			next.ServeHTTP(w, r)
			return
		}

		t := targetOf(r, pattern)
		if caller.Token != nil || t.audited {
			var err error
			if t.project, err = s.Projects.Canonical(t.project); err != nil {
				writeOutage(w, r, err)
				return
			}
		}

		serve := func(ctx context.Context) int {
			reply := &recorder{ResponseWriter: w, status: http.StatusOK}
			if caller.May(t.project, t.scopes...) {
				next.ServeHTTP(reply, r.WithContext(ctx))
			} else {
				refuse(reply, r, http.StatusForbidden, refusal(caller.Token, t))
			}
			return reply.status
		}

		if !t.audited {
			serve(r.Context())
			return
		}

		// A token writes to no log but its own project's.
		project := t.project
		if caller.Token != nil {
			project = caller.Token.Project
		}

		err := access.Audited(r.Context(), s.Pool.Project(project), wire.AuditEntry{Actor: caller.Name, Action: t.action, Subject: t.subject}, serve)
		if err != nil {
			writeOutage(w, r, err)
		}
	})
}

func refusal(token *wire.Token, t target) string {
	switch {
	case len(t.scopes) == 0:
		return "this needs the server's own token"
	case token.Project != t.project:
		return fmt.Sprintf("token %s is for project %s; name that with --project or NIGHTLEARN_PROJECT", token.Name, token.Project)
	default:
		return fmt.Sprintf("this needs the scope %s, and token %s has %v", t.scopes[0], token.Name, token.Scopes)
	}
}

func writeOutage(w http.ResponseWriter, r *http.Request, err error) {
	w.Header().Set("Retry-After", "1")
	refuse(w, r, http.StatusServiceUnavailable, err.Error())
}
