package dashboard

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/db"
)

// Link is this page with one parameter changed, from the top of its list.
func (v *view) Link(name, value string) string {
	query := v.filters()
	query.Set(name, value)
	return v.linkWith(query)
}

// filters returns the query without the place in a list.
func (v *view) filters() url.Values {
	query := v.request.URL.Query()
	for _, name := range []string{"cursor", "trail", "changed", "done"} {
		query.Del(name)
	}
	return query
}

// IsFiltered reports whether a list is narrowed.
func (v *view) IsFiltered() bool { return v.linkWith(v.filters()) != v.linkWith(url.Values{}) }

func (v *view) linkWith(query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(v.Base()+"/"+v.Tab+"?"+query.Encode(), "?")
}

// pager links a page of a list to its neighbours. A link is empty if there is no such page.
type pager struct {
	Number                int
	First, Previous, Next string
}

// Pager returns that of a list, given the cursor of its next page.
// A cursor leads only onwards, so the address keeps the trail of those that led here.
func (v *view) Pager(next string) pager {
	trail := trailOf(v.request)
	at := func(trail []string) string {
		query := v.filters()
		if last := len(trail) - 1; last >= 0 {
			query.Set("cursor", trail[last])
			query.Set("trail", strings.Join(trail[:last], " "))
		}
		return v.linkWith(query)
	}

	p := pager{Number: len(trail) + 1}
	if len(trail) > 0 {
		p.First = at(nil)
		p.Previous = at(trail[:len(trail)-1])
	}
	if next != "" {
		p.Next = at(append(slices.Clip(trail), next))
	}
	return p
}

// trailOf returns the cursors of the pages after the first, up to the one that is asked for.
func trailOf(r *http.Request) []string {
	query := r.URL.Query()
	if query.Get("cursor") == "" {
		return nil
	}
	return append(strings.Fields(query.Get("trail")), query.Get("cursor"))
}

// perPage is the length of most lists.
const perPage = 25

func window(r *http.Request, limit int) db.Window {
	return db.Window{Cursor: r.URL.Query().Get("cursor"), Limit: limit}
}
