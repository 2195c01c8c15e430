package httpapi

import (
	"github.com/nightlearn/nightlearn/internal/project/access"
)

func (a *api) accessRoutes() {
	send(a, "POST tokens", "Make a token", access.CreateToken)
	list(a, "GET tokens", "List tokens", access.Tokens)
	item(a, "POST tokens/{id}/revoke", "Revoke a token", access.RevokeToken)
	list(a, "GET audit", "List who changed or ran what", access.Audit)
	send(a, "POST forget", "Delete a text, a run or a task, and what was derived from it", a.Projects.Forget)
}
