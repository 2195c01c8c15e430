package goap

type entry struct {
	first, second float64
	id            int32
}

func (e entry) before(other entry) bool {
	return e.first < other.first || e.first == other.first && e.second < other.second
}

// heap is a priority queue. container/heap would allocate for every entry, in the planner's innermost loop.
type heap []entry

func (h *heap) push(e entry) {
	*h = append(*h, e)
	for q, i := *h, len(*h)-1; i > 0 && q[i].before(q[(i-1)/2]); i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
}

func (h *heap) pop() entry {
	q := *h
	top := q[0]
	q[0], q = q[len(q)-1], q[:len(q)-1]
	for i, child := 0, 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(q[i]) {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	*h = q
	return top
}
