package dashboard

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/internal/model"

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
	Uses    uses
	// IsJudging is set if the page lacks a backtest that is still running.
	IsJudging bool

	request *http.Request
	// retry is the path of the page that shows a refusal.
	retry string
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

// Address is where the browser's history should have the answer to a form, so that Back and Reload send nothing again.
func (v *view) Address() string {
	if v.Project == "" {
		return "/"
	}
	return v.Base() + "/" + cmp.Or(v.retry, v.Tab, "overview")
}

// Typed returns what a person had typed into a form that could not be carried out.
func (v *view) Typed() (texts []string) {
	for _, name := range strings.Fields("description actions avoid error taskTypes agentTypes reason what command paths adds edit") {
		texts = append(texts, v.request.PostForm[name]...)
	}
	return model.Without(texts, "")
}

// outcomes are what a page says after a form, by the names that an address may give them.
var outcomes = map[string]string{
	"started":      "A cycle is asked for. It is the first in this list.",
	"woken":        "The running cycle was told to stop. What it had finished stays.",
	"stopped":      "No cycle was running. The agents that Nightlearn had started were told to stop.",
	"awake":        "No cycle was running, so there was nothing to wake.",
	"unqueued":     "The cycle is taken out of the queue.",
	"dismissed":    "It is dismissed. You can bring it back at the end of this page.",
	"undismissed":  "It is back in the inbox.",
	"applied":      "The insight is on trial.",
	"rejected":     "The insight is rejected.",
	"acknowledged": "The alert is marked as seen. It clears when its cause ends.",
	"pause":        "The goal pauses after its present step.",
	"resume":       "The goal goes on.",
	"cancel":       "The goal was told to stop.",
}

// Outcome says what the last form did.
func (v *view) Outcome() string { return outcomes[v.request.URL.Query().Get("done")] }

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

// item is a value together with its page's view, for a template that needs both.
type item struct {
	*view
	It any
}

// With pairs a value with the view.
func (v *view) With(value any) item { return item{v, value} }
