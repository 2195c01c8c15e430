package dream

// sharing is the most that related agents' activations lower a concept's threshold.
const sharing = 0.1

// echo is a concept's highest activation among some agents. It has the second highest too, since no agent primes itself.
type echo struct {
	loudest       *dreamer
	first, second float64
}

// echoes holds what the agents of each task type dreamed in their last round, by concept.
type echoes map[string]map[int]echo

func echoesOf(dreamers []*dreamer) echoes {
	all := echoes{}
	for _, who := range dreamers {
		for _, taskType := range who.taskTypes {
			if all[taskType] == nil {
				all[taskType] = map[int]echo{}
			}
			for concept, level := range who.mean {
				all[taskType][concept] = all[taskType][concept].with(who, level)
			}
		}
	}
	return all
}

func (e echo) with(who *dreamer, level float64) echo {
	if level > e.first {
		return echo{loudest: who, first: level, second: e.first}
	}

	e.second = max(e.second, level)
	return e
}

// priming returns how much the other agents of a dreamer's task types prime each concept.
func (all echoes) priming(who *dreamer) levels {
	primed := levels{}
	for _, taskType := range who.taskTypes {
		for concept, e := range all[taskType] {
			level := e.first
			if e.loudest == who {
				level = e.second
			}
			primed[concept] = max(primed[concept], sharing*level)
		}
	}
	return primed
}
