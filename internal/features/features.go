// Package features registers the optional features with the core. The doors and the worker reach every feature through it.
package features

import (
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/ranking"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/transfer"
	"github.com/nightlearn/nightlearn/starter"
)

// All holds a process's features.
type All struct {
	*core.Core

	Dreams     *dream.Service
	Transfers  *transfer.Service
	Planning   *planning.Service
	Rehearsals *rehearsal.Service
	Routing    *routing.Service
	Ranking    *ranking.Service
}

// New wires them. It needs no Temporal until a workflow is asked for.
func New(settings *config.Config, pool *db.Pool, embedder embedding.Embedder, workflows *starter.Starter) *All {
	all := &All{Core: core.New(settings, pool, embedder, workflows)}

	all.Dreams = dream.Register(all.Core)
	all.Transfers = transfer.Register(all.Core)
	all.Rehearsals = rehearsal.Register(all.Core, workflows)
	all.Planning = planning.Register(all.Core, workflows)
	all.Routing = routing.Register(all.Core)
	all.Ranking = ranking.Register(all.Core)
	nextstep.Register(all.Core)
	return all
}
