package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
)

var viewTokens = tabulate("This project has no tokens.", "ID NAME SCOPES MADE REVOKED", func(t client.Token) []any {
	return row(t.ID, t.Name, fmt.Sprint(t.Scopes), when(&t.CreatedAt), when(t.RevokedAt))
})

var viewAudit = tabulate("Nothing has been changed or run by hand.", "WHEN WHO ACTION SUBJECT RESULT", func(e client.AuditEntry) []any {
	return row(when(&e.At), e.Actor, e.Action, e.Subject, auditResult(e.Status))
})

func auditResult(status int) string {
	switch {
	case status == 0:
		return "unknown"
	case status < http.StatusBadRequest:
		return "done"
	default:
		return http.StatusText(status)
	}
}

func tokensCommand(c *cli) *cobra.Command {
	var scopes []string
	create := c.remote("create NAME", "Make a token for the project, and print it once", cobra.ExactArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			request := client.NewToken{Name: args[0]}
			for _, scope := range scopes {
				request.Scopes = append(request.Scopes, client.Scope(scope))
			}

			token, err := api.CreateToken(ctx, request)
			if err != nil {
				return err
			}

			c.notef("Token %s works in project %s. It cannot be shown again.", token.ID, token.Project)
			return c.print(token, func(p *page) { p.linef("%s", token.Secret) })
		})
	create.Flags().StringSliceVar(&scopes, "scope", []string{string(client.ScopeCapture)}, "capture-and-recall, read, curate or run-plans; may be repeated")

	list := c.remote("list", "List the project's tokens", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Tokens(ctx), 0, viewTokens)
	})
	revoke := c.remote("revoke ID", "End a token at once", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return show(c, func(p *page, t client.Token) { viewTokens(p, []client.Token{t}) })(api.RevokeToken(ctx, args[0]))
	})
	return group("tokens", "Give out and revoke a project's tokens; needs the server's token", create, list, revoke)
}

func auditCommand(c *cli) *cobra.Command {
	var limit int
	cmd := c.remote("audit", "List who changed or ran what", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Audit(ctx), limit, viewAudit)
	})
	cmd.Flags().IntVar(&limit, "limit", 50, "the most entries to list; 0 lists all")
	return cmd
}
