// Package dashboard is the door for people: pages rendered on the server, with one small script that keeps them current.
package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/service"
)

//go:embed templates assets
var files embed.FS

// templates are parsed on first use, which spares the hook.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
})

// policy allows no inline script or style, so text that got past escaping still could not run.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

const maxFormBytes = 64 << 10

// tabs are the pages of a project.
var tabs = []string{"overview", "patterns", "nights", "dreams", "transfers", "agents", "plans", "health"}

type dashboard struct {
	service *service.Service
	token   string
}

// view is what every template gets.
type view struct {
	Page, Tab, Project string
	Query              url.Values
	Data               any
}

// Base is the path of the project's pages.
func (v view) Base() string { return "/p/" + v.Project }

// Tabs lists them.
func (view) Tabs() []string { return tabs }

// Link is the page with one parameter changed. It starts at the top of a list unless that is the cursor.
func (v view) Link(key, value string) string {
	query := url.Values{"status": {v.Query.Get("status")}, "search": {v.Query.Get("search")}}
	query.Set(key, value)
	return v.Base() + "/" + v.Tab + "?" + query.Encode()
}

// load fetches a page's data.
type load func(ctx context.Context, p *service.Project, r *http.Request) (any, error)

// Serves reports whether a path is the dashboard's, which checks the token by itself.
func Serves(path string) bool {
	return path == "/" || path == "/login" || strings.HasPrefix(path, "/p/") || strings.HasPrefix(path, "/assets/")
}

// Register adds the pages to a mux. With a token, they ask for it once and keep a cookie.
func Register(mux *http.ServeMux, s *service.Service, token string) {
	d := &dashboard{s, token}
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	mux.HandleFunc("POST /login", d.login)
	mux.HandleFunc("GET /{$}", d.private(d.projects))
	for name, load := range map[string]load{
		"overview": overview, "patterns": patterns, "nights": nights, "dreams": dreams, "transfers": transfers, "agents": agents, "plans": plans, "health": health,
	} {
		mux.HandleFunc("GET /p/{project}/"+name, d.page(name, name, load))
	}
	mux.HandleFunc("GET /p/{project}/patterns/{id}", d.page("pattern", "patterns", pattern))
	for _, decision := range []string{"approve", "retire", "restore"} {
		mux.HandleFunc("POST /p/{project}/patterns/{id}/"+decision, d.action(func(p *service.Project, r *http.Request) (string, error) {
			changed, err := p.Decide(r.Context(), r.PathValue("id"), decision, client.Decision{Reason: model.Shorten(r.PostFormValue("reason"), 2000)})
			return "patterns/" + changed.ID, err
		}))
	}
	mux.HandleFunc("POST /p/{project}/alerts/{id}/ack", d.action(func(p *service.Project, r *http.Request) (string, error) {
		_, err := p.Acknowledge(r.Context(), r.PathValue("id"))
		return "health", err
	}))
}

// projects lists them, or goes straight to the only one.
func (d *dashboard) projects(w http.ResponseWriter, r *http.Request) {
	all, err := d.service.Projects(r.Context())
	if err == nil && len(all.Items) == 1 && !r.URL.Query().Has("all") {
		http.Redirect(w, r, view{Project: all.Items[0].Name}.Base()+"/overview", http.StatusSeeOther)
		return
	}
	slices.SortStableFunc(all.Items, func(a, b client.Project) int { return b.CreatedAt.Compare(a.CreatedAt) })
	respond(w, view{Page: "projects", Data: all.Items}, err)
}

func (d *dashboard) page(name, tab string, load load) http.HandlerFunc {
	return d.private(func(w http.ResponseWriter, r *http.Request) {
		v := view{Page: name, Tab: tab, Query: r.URL.Query()}
		p, err := d.service.Project(r.PathValue("project"))
		if err == nil {
			v.Project = r.PathValue("project")
			v.Data, err = load(r.Context(), p, r)
		}
		respond(w, v, err)
	})
}

// action carries out a form, and sends the browser to the page that it names.
func (d *dashboard) action(act func(*service.Project, *http.Request) (page string, err error)) http.HandlerFunc {
	return d.private(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		v, page := view{}, ""
		p, err := d.service.Project(r.PathValue("project"))
		if err == nil {
			v.Project = r.PathValue("project")
			page, err = act(p, r)
		}
		if err != nil {
			respond(w, v, err)
			return
		}
		http.Redirect(w, r, v.Base()+"/"+page, http.StatusSeeOther)
	})
}

func respond(w http.ResponseWriter, v view, err error) {
	status := http.StatusOK
	switch {
	case err == nil:
	case errors.Is(err, model.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, model.ErrInvalid), errors.Is(err, model.ErrConflict):
		status = http.StatusUnprocessableEntity
	default:
		status = cmp.Or(map[bool]int{true: http.StatusServiceUnavailable}[service.IsOutage(err)], http.StatusInternalServerError)
	}
	if err != nil {
		v.Page, v.Data = "error", err.Error()
	}
	writePage(w, status, v)
}

func writePage(w http.ResponseWriter, status int, v view) {
	var page bytes.Buffer
	for _, name := range []string{"top", v.Page + ".html", "bottom"} {
		if err := templates().ExecuteTemplate(&page, name, v); err != nil {
			slog.Error("could not render a page", "page", v.Page, "error", err)
			http.Error(w, "The page could not be rendered; the server's log has the cause.", http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if _, err := page.WriteTo(w); err != nil {
		slog.Debug("the browser left before its page was written", "error", err)
	}
}
