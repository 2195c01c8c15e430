package wire

import "time"

// RouteRequest asks which agent type should take a task.
type RouteRequest struct {
	TaskType   string         `json:"taskType,omitempty" maxLength:"256"`
	Input      map[string]any `json:"input,omitempty"`
	Candidates []string       `json:"candidates,omitempty" maxItems:"1000" doc:"Agent types; when absent, those that registered or were routed to."`
	CostWeight *float64       `json:"costWeight,omitempty" minimum:"0" maximum:"1000000" doc:"The chance of success that one dollar is worth; routing.costWeight when absent."`
}

// Route is a routing decision. Quote RouteID in the run's experience, so that the router learns from it.
type Route struct {
	RouteID   string `json:"routeId"`
	TaskType  string `json:"taskType"`
	AgentType string `json:"agentType"`
	// Explored says that AgentType was drawn at random, and is not the first of Scores.
	Explored bool `json:"explored"`
	// Critical says that the hand-off graph is fragile, which damps exploration.
	Critical  bool          `json:"critical"`
	Scores    []RouteScore  `json:"scores"`
	Outcome   *RouteOutcome `json:"outcome,omitempty"`
	CreatedAt time.Time     `json:"createdAt"`
}

// RouteScore shows the signals for one candidate. Score is Static and Learned, blended by Weight.
type RouteScore struct {
	AgentType string  `json:"agentType"`
	Score     float64 `json:"score"`
	Static    float64 `json:"static"`
	// Learned is the sigmoid of how far Expected + Optimism - CostPenalty is from the best candidate's.
	Learned float64 `json:"learned"`
	Weight  float64 `json:"weight"`
	// QValue is the mean reward on this task type, and null before the first visit.
	QValue *float64 `json:"qValue"`
	Visits int      `json:"visits"`
	// History is the mean reward on the HistoryTasks of this type that the agent ran without a route.
	History      *float64 `json:"history,omitempty"`
	HistoryTasks int      `json:"historyTasks,omitempty"`
	// Expected is QValue, leaning on History and on the agent's other task types while visits are few.
	Expected    float64 `json:"expected"`
	Optimism    float64 `json:"optimism"`
	CostPenalty float64 `json:"costPenalty"`
}

// RouteOutcome is how the run that quoted a route ended.
type RouteOutcome struct {
	RunID string `json:"runId"`
	// AgentType ran the task. It gets the credit even if the route named another.
	AgentType string   `json:"agentType"`
	Reward    *float64 `json:"reward"`
	CostUSD   *float64 `json:"costUsd,omitempty"`
}

// HandOffs describes the graph in which an edge joins agents that follow one another on a task.
type HandOffs struct {
	Agents int `json:"agents"`
	Edges  int `json:"edges"`
	// MinCut is the fewest edges whose loss would split the fleet, and null when there are too few to judge.
	MinCut   *int `json:"minCut"`
	Critical bool `json:"critical"`
}

// QValue is what an algorithm has learned of taking an action in a state. An empty Agent means the whole fleet.
type QValue struct {
	Algorithm  string  `json:"algorithm" minLength:"1" maxLength:"256"`
	Agent      string  `json:"agent" required:"false" maxLength:"256"`
	State      string  `json:"state" maxLength:"10000"`
	Action     string  `json:"action" maxLength:"10000"`
	Value      float64 `json:"value" minimum:"-1e15" maximum:"1e15"`
	Visits     int     `json:"visits" required:"false" minimum:"0" maximum:"2000000000"`
	LastReward float64 `json:"lastReward" required:"false"`
}

// QFilter narrows a list of Q-values. Empty fields match all.
type QFilter struct {
	Algorithm, Agent, State, Action string
}

// NextStepRequest describes a run so far.
type NextStepRequest struct {
	AgentType string `json:"agentType,omitempty" maxLength:"256"`
	TaskType  string `json:"taskType,omitempty" maxLength:"256"`
	Steps     []Step `json:"steps,omitempty" doc:"The steps so far, or only the latest; none at the start."`
	Algorithm string `json:"algorithm,omitempty" enum:"q-learning,sarsa,actor-critic,policy-gradient,dqn,a2c" doc:"q-learning when absent."`
	K         int    `json:"k,omitempty" minimum:"0" maximum:"100" doc:"How many at most; 5 when absent."`
	// Input is the task, as in Execution. Only the algorithms with a network use it.
	Input map[string]any `json:"input,omitempty"`
}

// Ranking is a version of how recall orders patterns. The latest is in use; before the first, the order is by evidence and plain cosine.
type Ranking struct {
	Version int    `json:"version"`
	Adapter bool   `json:"adapter"`
	Graph   bool   `json:"graph"`
	Reason  string `json:"reason"`
	// Before and After are nDCG@5 on Tasks later, unseen tasks, and Z is their paired test. A rollback has none.
	Tasks     int       `json:"tasks,omitempty"`
	Before    *float64  `json:"before,omitempty"`
	After     *float64  `json:"after,omitempty"`
	Z         float64   `json:"z,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// RankingRollback names the version to go back to: 0 is the plain order, and nil the one before the present.
type RankingRollback struct {
	Version *int `json:"version,omitempty" minimum:"0" maximum:"1000000000"`
}
