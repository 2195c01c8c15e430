package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"net/http"
	"net/url"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

// loadInbox adds the backtests of the held lessons' checks. Every page has the inbox itself.
func loadInbox(ctx context.Context, p *scope, _ *http.Request) (data, error) {
	held, _, errHeld := monitor.Held(ctx, p.Project, monitor.Listed)
	backtests, errBacktests := p.Rules.Backtests(ctx, p.Project, model.Public(held))
	return data{"Backtests": backtests}, cmp.Or(errHeld, errBacktests)
}

// InboxMark changes when an item comes, goes, or gets a new version.
func (v *view) InboxMark() string {
	var parts []string
	for _, item := range v.Inbox.Items {
		parts = append(parts, item.ID)
		if item.Pattern != nil {
			parts = append(parts, fmt.Sprint(item.Pattern.Version))
		}
	}
	return model.Hash(parts...)
}

func setDismissed(isDismissed bool) func(context.Context, *scope, *http.Request) (string, error) {
	return func(ctx context.Context, p *scope, r *http.Request) (string, error) {
		_, err := p.Monitor.SetDismissed(ctx, p.Project, r.PathValue("id"), isDismissed)
		return "inbox?done=" + map[bool]string{true: "dismissed", false: "undismissed"}[isDismissed], err
	}
}

// writeQuery fills in the form for a new lesson from a near miss: with its error, or with the command that came close to a practice.
func writeQuery(miss wire.NearMiss) template.URL {
	query := url.Values{"back": {"inbox"}}
	if parts := render.Spans(miss.Message); miss.Error == "" && len(parts) > 1 {
		query.Set("actions", parts[1])
	} else {
		query.Set("error", miss.Error)
	}
	return template.URL(query.Encode())
}
