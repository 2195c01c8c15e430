package cli

import (
	"cmp"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

func viewWorld(p *page, world client.World) {
	if world.PursuitID == "" {
		p.linef("Nothing has been measured yet. `nightlearn plan run GOAL --dry-run` measures the state, and changes nothing.")
	} else {
		p.linef("As pursuit %s of %s last measured it:", world.PursuitID, when(world.StartedAt))
		for _, name := range model.SortedKeys(world.State) {
			p.linef("  %s = %v", name, world.State[name])
		}
		p.linef("Goals met: %s", cmp.Or(strings.Join(world.GoalsMet, ", "), "none"))
	}

	if len(world.OpenPursuits) > 0 {
		p.linef("Under way: %s", strings.Join(world.OpenPursuits, ", "))
	}
}
