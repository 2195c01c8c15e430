package starter

import (
	"cmp"
	"net/url"

	"github.com/nightlearn/nightlearn/workflows"
)

// PursuitPath is where the Web UI shows a pursuit. An empty workflowID stands for the usual one.
func (s *Starter) PursuitPath(id, workflowID string) string {
	return "/namespaces/" + s.Namespace + "/workflows/" + url.PathEscape(cmp.Or(workflowID, workflows.PursuitID(id)))
}
