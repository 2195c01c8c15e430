package dream

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAgentIsPrimedByTheOthersOfItsTaskTypes(t *testing.T) {
	web := &dreamer{taskTypes: []string{"web"}, mean: levels{1: 0.9, 2: 0.2}}
	both := &dreamer{taskTypes: []string{"api", "web"}, mean: levels{1: 0.5, 3: 0.4}}
	api := &dreamer{taskTypes: []string{"api"}, mean: levels{4: 1}}
	heard := echoesOf([]*dreamer{both, web, api})

	assert.InDeltaMapValues(t, levels{1: 0.5 * sharing, 2: 0, 3: 0.4 * sharing}, heard.priming(web), 1e-9)
	assert.InDeltaMapValues(t, levels{1: 0.9 * sharing, 2: 0.2 * sharing, 3: 0, 4: sharing}, heard.priming(both), 1e-9)
}
