package dashboard

import (
	"bytes"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

//go:embed templates assets
var files embed.FS

// templates are parsed on first use, which spares the hook.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
})

// policy allows no inline script or style, so text that got past escaping still could not run.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// view is what every template gets.
type view struct {
	Title string
	// Project and Tab are empty outside a project.
	Project, Tab string
	Data         data
	Inbox        wire.Inbox
	// Changed is the lesson that the last form changed, and Refusal says why a form changed nothing.
	Changed *wire.Pattern
	Refusal string

	request *http.Request
}

func newView(r *http.Request) *view { return &view{request: r} }

func (v *view) write(w http.ResponseWriter, status int, name string) {
	var page bytes.Buffer
	for _, part := range []string{"top", name + ".html", "bottom"} {
		if err := templates().ExecuteTemplate(&page, part, v); err != nil {
			slog.Error("could not render a page", "page", name, "error", err)
			http.Error(w, "The page could not be rendered; the server's log has the cause.", http.StatusInternalServerError)
			return
		}
	}

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if _, err := page.WriteTo(w); err != nil {
		slog.Debug("the browser left before its page was written", "error", err)
	}
}

// Base is the path of the project's pages.
func (v *view) Base() string { return "/p/" + v.Project }

// Field returns a value of the request's query or form.
func (v *view) Field(name string) string { return v.request.Form.Get(name) }

// IsRepeatable reports whether the page may be fetched again, which the answer to a form may not.
func (v *view) IsRepeatable() bool { return v.request.Method == http.MethodGet }

// SignedIn names the token that the visitor signed in with. It is empty if the server asks for none.
func (v *view) SignedIn() string {
	switch caller, known := access.CallerOf(v.request.Context()); {
	case !known || caller == access.LocalCaller:
		return ""
	case caller.Token == nil:
		return "the server's token"
	default:
		return caller.Token.Name
	}
}

// May reports whether the visitor has a scope. The API's guard enforces it; this only keeps useless buttons off the page.
func (v *view) May(scope wire.Scope) bool {
	caller, known := access.CallerOf(v.request.Context())
	return known && caller.May(v.Project, scope)
}

// Command completes a command line, so that it reaches this server and this project from any folder.
func (v *view) Command(arguments string) string {
	command := v.ServerCommand(arguments)
	if v.Project != "" {
		command += " --project " + v.Project
	}
	return command
}

// ServerCommand is Command for those that find their project by themselves.
func (v *view) ServerCommand(arguments string) string {
	address := addressOf(v.request)
	if strings.Replace(address, "localhost", "127.0.0.1", 1) == client.DefaultURL {
		return "nightlearn " + arguments
	}
	return "nightlearn " + arguments + " --url " + address
}

// item is a value together with its page's view, for a template that needs both.
type item struct {
	*view
	It any
}

// With pairs a value with the view.
func (v *view) With(value any) item { return item{v, value} }

// tab is an entry of the navigation.
type tab struct{ Path, Label string }

// tabGroup is some entries under a heading.
type tabGroup struct {
	Name string
	Tabs []tab
}

// MainTabs answer the morning's questions.
func (*view) MainTabs() []tab {
	return []tab{{"overview", "Overview"}, {"inbox", "Inbox"}, {"patterns", "Lessons"}, {"errors", "Errors"}, {"runs", "Runs"}}
}

// MoreTabs are the others.
func (*view) MoreTabs() []tabGroup {
	groups := []tabGroup{{Name: "Tools"}, {Name: "Behind the scenes"}}
	for i, paths := range []string{"recall rules rehearsals plans forget", "nights dreams transfers agents figures health audit"} {
		for path := range strings.FieldsSeq(paths) {
			groups[i].Tabs = append(groups[i].Tabs, tab{path, pages[path].title})
		}
	}
	return groups
}
