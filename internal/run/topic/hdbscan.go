package topic

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/internal/vector"
)

// Cluster groups unit vectors by HDBSCAN, and returns each cluster's members. The other points are noise.
// It uses Euclidean distance, excess-of-mass selection, and minSize also as the number of neighbours for density.
func Cluster(ctx context.Context, points [][]float32, minSize int) ([][]int, error) {
	if len(points) < 2*minSize {
		return nil, nil
	}
	reach, err := reachability(ctx, points, minSize)
	if err != nil {
		return nil, err
	}
	_, clusters := hierarchy(reach).choose(0, minSize, true)
	return clusters, ctx.Err()
}

// reachability returns all distances, each raised to the core distances of its two ends.
func reachability(ctx context.Context, points [][]float32, neighbours int) ([][]float32, error) {
	distance := make([][]float32, len(points))
	for i := range distance {
		distance[i] = make([]float32, len(points))
	}

	core := make([]float32, len(points))
	for i := range points {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, err
		}
		for j := i + 1; j < len(points); j++ {
			distance[i][j] = float32(math.Sqrt(max(0, 2-2*vector.Dot(points[i], points[j]))))
			distance[j][i] = distance[i][j]
		}
		core[i] = slices.Sorted(slices.Values(distance[i]))[neighbours-1]
	}

	for i, row := range distance {
		for j := range row {
			row[j] = max(row[j], core[i], core[j])
		}
	}
	return distance, nil
}

// node is a point, or two groups that join at a density.
type node struct {
	left, right *node
	point, size int
	density     float64
}

// hierarchy joins points along the minimum spanning tree, shortest edges first.
func hierarchy(distance [][]float32) *node {
	type edge struct {
		from, to int
		length   float32
	}

	var tree, frontier []edge
	for i := 1; i < len(distance); i++ {
		frontier = append(frontier, edge{0, i, distance[0][i]})
	}

	shorter := func(a, b edge) int { return cmp.Compare(a.length, b.length) }
	for len(frontier) > 0 {
		next := slices.MinFunc(frontier, shorter)
		tree = append(tree, next)
		frontier = slices.DeleteFunc(frontier, func(e edge) bool { return e == next })
		for i, e := range frontier {
			if length := distance[next.to][e.to]; length < e.length {
				frontier[i] = edge{next.to, e.to, length}
			}
		}
	}
	slices.SortStableFunc(tree, shorter)

	group := make([]*node, len(distance))
	for i := range group {
		group[i] = &node{point: i, size: 1}
	}

	for _, e := range tree {
		a, b := group[e.from], group[e.to]
		joined := &node{left: a, right: b, size: a.size + b.size, density: 1 / max(1e-9, float64(e.length))}
		for i, g := range group {
			if g == a || g == b {
				group[i] = joined
			}
		}
	}

	return group[0]
}

// choose follows a cluster from the density at its birth until it splits or dissolves,
// and keeps it or its descendants, whichever persist longer.
func (n *node) choose(birth float64, minSize int, isRoot bool) (stability float64, clusters [][]int) {
	at := n
	for (at.left.size >= minSize) != (at.right.size >= minSize) {
		staying := at.left
		leaving := at.right
		if staying.size < minSize {
			staying, leaving = leaving, staying
		}
		stability += float64(leaving.size) * (at.density - birth)
		at = staying
	}

	stability += float64(at.size) * (at.density - birth)
	if at.left.size >= minSize {
		leftStability, left := at.left.choose(at.density, minSize, false)
		rightStability, right := at.right.choose(at.density, minSize, false)
		if isRoot || leftStability+rightStability > stability {
			return leftStability + rightStability, append(left, right...)
		}
	}
	if isRoot {
		return 0, nil
	}
	return stability, [][]int{n.points(nil)}
}

func (n *node) points(into []int) []int {
	if n.left == nil {
		return append(into, n.point)
	}
	return n.right.points(n.left.points(into))
}
