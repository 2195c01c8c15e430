// Package dashboard is the door for people: pages rendered on the server, which work without their few small scripts.
package dashboard

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rules"
)

const (
	maxFormBytes = 64 << 10
	// pagePatience ends the wait for a database that neither answers nor refuses.
	pagePatience = 20 * time.Second
)

type dashboard struct {
	service *features.All
	token   string
}

// scope is the project that a page is about, with the features that it can ask.
type scope struct {
	*features.All
	Project *db.Project
	// Rules is hurried, and takes the place of the features' own.
	Rules *rules.Service
}

// data is a page's values, by the names that its template uses. "Title" replaces the page's own title.
type data map[string]any

// page is one of a project's pages.
type page struct {
	template, title string
	// tab is the path of the entry in the navigation that it belongs to.
	tab string
	// load may refuse what a form on the page was given. If it returns data too, the page is shown with the refusal and with what was typed.
	load func(ctx context.Context, p *scope, r *http.Request) (data, error)
}

// pages are by their paths under a project.
var pages = map[string]page{
	"overview":             {"overview", "Overview", "overview", loadOverview},
	"inbox":                {"inbox", "Inbox", "inbox", loadInbox},
	"patterns":             {"lessons", "Lessons", "patterns", loadLessons},
	"patterns/new":         {"write", "Write a lesson", "patterns", loadNewLesson},
	"patterns/{id}":        {"lesson", "Lesson", "patterns", loadLesson},
	"patterns/{id}/edit":   {"write", "Edit a lesson", "patterns", loadLessonToEdit},
	"errors":               {"errors", "Recurring errors", "errors", loadErrors},
	"errors/{id}":          {"error", "Error", "errors", loadError},
	"runs":                 {"runs", "Runs", "runs", loadRuns},
	"runs/{id}":            {"run", "Run", "runs", loadRun},
	"conversations/{id}":   {"conversation", "Conversation", "runs", loadConversation},
	"costs":                {"costs", "Costs", "costs", loadCosts},
	"recall":               {"recall", "Try recall", "recall", loadRecall},
	"rules":                {"rules", "Rules", "rules", loadRules},
	"rules/new":            {"checks", "Write a check", "rules", loadChecks},
	"patterns/{id}/checks": {"checks", "Edit the checks", "rules", loadChecks},
	"diff":                 {"diff", "The morning's diff", "inbox", loadDiff},
	"rehearsals":           {"rehearsals", "Rehearsals", "rehearsals", loadRehearsals},
	"rehearsals/{id}":      {"rehearsal", "Rehearsal", "rehearsals", loadRehearsal},
	"plans":                {"goals", "Goals", "plans", loadGoals},
	"plans/{id}":           {"goal", "Goal", "plans", loadGoal},
	"forget":               {"forget", "Forget", "forget", loadForget},
	"nights":               {"cycles", "Cycles", "nights", loadCycles},
	"dreams":               {"dreams", "Dreams", "dreams", loadDreams},
	"transfers":            {"transfers", "Transfers", "transfers", loadTransfers},
	"agents":               {"agents", "Agents", "agents", loadAgents},
	"figures":              {"figures", "Figures", "figures", loadFigures},
	"health":               {"health", "Health", "health", loadHealth},
	"audit":                {"audit", "Audit log", "audit", loadAudit},
}

// action carries out a form.
type action struct {
	// act returns the path of the page to go to.
	act func(ctx context.Context, p *scope, r *http.Request) (next string, err error)
	// retry is the path of the page that shows a refusal, with what was typed. Without it the refusal has a page of its own.
	retry string
}

// actions have the paths of the API's routes that do the same, and so have their scopes and their names in the audit log. Any other needs the scope curate.
var actions = map[string]action{
	"patterns":              {addLesson, "patterns/new"},
	"patterns/{id}/edit":    {editLesson, "patterns/{id}/edit"},
	"patterns/{id}/approve": {decide(wire.Approve), "patterns/{id}"},
	"patterns/{id}/retire":  {decide(wire.Retire), "patterns/{id}"},
	"patterns/{id}/restore": {decide(wire.Restore), "patterns/{id}"},
	"patterns/{id}/pin":     {decide(wire.Pin), "patterns/{id}"},
	"patterns/{id}/unpin":   {decide(wire.Unpin), "patterns/{id}"},
	"patterns/{id}/enforce": {enforce, "patterns/{id}"},
	"patterns/{id}/checks":  {saveChecks, "patterns/{id}/checks"},
	"rules/new":             {addRule, "rules/new"},
	"inbox/{id}/dismiss":    {setDismissed(true), "inbox"},
	"inbox/{id}/undismiss":  {setDismissed(false), "inbox"},
	"insights/{id}/apply":   {decideInsight(true), "dreams"},
	"insights/{id}/reject":  {decideInsight(false), "dreams"},
	"alerts/{id}/ack":       {acknowledge, "health"},
	"cycles":                {startCycle, ""},
	"cycles/{id}/cancel":    {cancelCycle, "nights"},
	"wake":                  {wake, ""},
	"pursuits/{id}/pause":   {steer(wire.Pause), "plans/{id}"},
	"pursuits/{id}/resume":  {steer(wire.Resume), "plans/{id}"},
	"pursuits/{id}/cancel":  {steer(wire.Cancel), "plans/{id}"},
}

// ProjectPath starts the pattern of each of a project's pages.
const ProjectPath = "/p/{project}/"

// Serves reports whether a path is the dashboard's, which asks for a token by itself.
func Serves(path string) bool {
	return path == "/" || path == "/login" || path == "/logout" || strings.HasPrefix(path, "/p/") || IsAsset(path)
}

// IsAsset reports whether a path is that of a style sheet, a script or an icon, which anybody may have.
func IsAsset(path string) bool { return strings.HasPrefix(path, "/assets/") }

// Register adds the pages to a mux. With a token, they ask for it once and keep a cookie.
func Register(mux *http.ServeMux, s *features.All, token string) {
	d := &dashboard{s, token}
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusSeeOther) })
	mux.HandleFunc("POST /login", d.login)
	mux.HandleFunc("POST /logout", logout)
	mux.HandleFunc("GET /{$}", private(d.projects))

	mux.HandleFunc("GET /p/{project}", toOverview)
	mux.HandleFunc("GET "+ProjectPath+"{$}", toOverview)
	for path, page := range pages {
		mux.HandleFunc("GET "+ProjectPath+path, d.inProject(page.serve))
	}
	for path, action := range actions {
		mux.HandleFunc("POST "+ProjectPath+path, d.inProject(action.serve))
	}

	// What it deleted can be shown only once, so it answers with a page and not with a redirect.
	mux.HandleFunc("POST "+ProjectPath+"forget", d.inProject(pages["forget"].serve))
}

func toOverview(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, "/p/"+url.PathEscape(r.PathValue("project"))+"/overview", http.StatusSeeOther)
}

// projects lists them, or goes straight to the only one.
func (d *dashboard) projects(w http.ResponseWriter, r *http.Request) {
	v := newView(r)
	all, err := d.service.Projects.List(r.Context())
	switch {
	case err != nil:
		v.fail(w, err)
	case len(all.Items) == 1 && !r.URL.Query().Has("all"):
		http.Redirect(w, r, "/p/"+all.Items[0].Name+"/overview", http.StatusSeeOther)
	default:
		v.Title = "Projects"
		v.Data = data{"Projects": all.Items}
		v.write(w, http.StatusOK, "projects")
	}
}

// inProject lets a request through to a project that exists. Looking at a page or sending a form never makes one.
func (d *dashboard) inProject(next func(http.ResponseWriter, *view, *scope)) http.HandlerFunc {
	return private(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if r.Method == http.MethodGet {
			ctx, cancel := context.WithTimeout(r.Context(), pagePatience)
			defer cancel()
			r = r.WithContext(ctx)
		}

		v := newView(r)
		name := r.PathValue("project")
		project, errName := d.service.Projects.Open(name)
		if errName != nil {
			d.noSuchProject(w, v, name)
			return
		}

		exists, err := project.Exists(r.Context())
		if err != nil {
			v.fail(w, err)
			return
		}
		if !exists {
			d.noSuchProject(w, v, name)
			return
		}

		v.Project = name
		if err := readForm(r); err != nil {
			v.fail(w, err)
			return
		}
		next(w, v, &scope{d.service, project, d.service.Rules.Hurried()})
	})
}

// readForm refuses what PostgreSQL could not store as text.
func readForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return model.Errorf(model.ErrInvalid, "the form cannot be read, or has more than %d KB: %w", maxFormBytes>>10, err)
	}

	for name, values := range r.PostForm {
		if text := strings.Join(values, " "); !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return model.Errorf(model.ErrInvalid, "the field %.40q has a NUL, or bytes that are not UTF-8", name)
		}
	}
	return nil
}

func (d *dashboard) noSuchProject(w http.ResponseWriter, v *view, name string) {
	all, err := d.service.Projects.List(v.request.Context())
	if err != nil {
		v.fail(w, err)
		return
	}

	v.Title = "No such project"
	v.Data = data{"Missing": model.Shorten(name, 80), "Projects": all.Items}
	v.write(w, http.StatusNotFound, "projects")
}

func (pg page) serve(w http.ResponseWriter, v *view, p *scope) {
	pg.show(w, http.StatusOK, v, p)
}

func (pg page) show(w http.ResponseWriter, status int, v *view, p *scope) {
	ctx := v.request.Context()
	v.Tab = pg.tab

	var errPage, errInbox, errChanged, errUses error
	v.Data, errPage = pg.load(ctx, p, v.request)
	if errors.Is(errPage, model.ErrInvalid) && v.Data != nil {
		v.Refusal, status, errPage = errPage.Error(), statusOf(errPage), nil
	}

	v.Uses, errUses = usesOf(ctx, p)
	v.Inbox, errInbox = p.Monitor.Inbox(ctx, p.Project)
	v.Changed, errChanged = justChanged(ctx, p, v.request)
	if err := cmp.Or(errPage, errInbox, errChanged, errUses); err != nil {
		v.fail(w, err)
		return
	}

	v.IsJudging = p.Rules.IsBehind()
	title, _ := v.Data["Title"].(string)
	v.Title = cmp.Or(title, pg.title)
	v.write(w, status, pg.template)
}

func (a action) serve(w http.ResponseWriter, v *view, p *scope) {
	next, err := a.act(v.request.Context(), p, v.request)
	isRefusal := errors.Is(err, model.ErrInvalid) || errors.Is(err, model.ErrConflict)

	switch {
	case err == nil:
		http.Redirect(w, v.request, v.Base()+"/"+next, http.StatusSeeOther)
	case isRefusal && a.retry != "":
		v.Refusal = err.Error()
		v.retry = strings.Replace(a.retry, "{id}", url.PathEscape(v.request.PathValue("id")), 1)
		pages[a.retry].show(w, statusOf(err), v, p)
	default:
		v.fail(w, err)
	}
}
