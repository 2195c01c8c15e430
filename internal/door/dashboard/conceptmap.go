package dashboard

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
)

// shownNeighbours is how many neighbours of each concept a map has.
const shownNeighbours = 6

// conceptMap has an insight's concepts down the middle, and their strongest neighbours on either side.
type conceptMap struct {
	Nodes []node
	Edges []edge
}

type node struct {
	wire.Concept
	X, Y    place
	Central bool
	Anchor  string
}

type edge struct {
	segment
	Width float64
}

func mapConcepts(around []wire.Neighbourhood) conceptMap {
	var m conceptMap
	placed := map[string]node{}
	put := func(n node) {
		placed[n.ID] = n
		m.Nodes = append(m.Nodes, n)
	}

	middle := scale(-0.5, float64(len(around))-0.5, 0.1)
	for i, n := range around {
		put(node{Concept: n.Concept, X: 0.5, Y: middle(float64(i)), Central: true, Anchor: "middle"})
	}

	const rowsEach = shownNeighbours / 2
	row := scale(-0.5, float64(len(around)*rowsEach)-0.5, 0)
	sides := []node{{X: 0.3, Anchor: "end"}, {X: 0.7, Anchor: "start"}}
	for i, n := range around {
		centre := placed[n.Concept.ID]
		shown := 0
		for _, far := range n.Neighbours {
			if _, known := placed[far.Concept.ID]; !known && shown < shownNeighbours {
				side := sides[shown%2]
				put(node{Concept: far.Concept, X: side.X, Y: row(float64(i*rowsEach + shown/2)), Anchor: side.Anchor})
				shown++
			}

			if to, known := placed[far.Concept.ID]; known {
				line := segment{centre.X, centre.Y, to.X, to.Y, fmt.Sprintf("%s, weight %.2f", far.Edge, far.Weight)}
				m.Edges = append(m.Edges, edge{line, 0.5 + 2.5*far.Weight})
			}
		}
	}

	return m
}
