package wire

import "time"

// Figure is one measurement. Without data its Value is null, and Note says what is missing.
type Figure struct {
	Name  string   `json:"name"`
	Label string   `json:"label"`
	Unit  Unit     `json:"unit"`
	Value *float64 `json:"value"`
	// Low and High bound a 95% interval, where there is one.
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
	Note string   `json:"note,omitempty"`
}

// Unit is what a figure is counted in.
type Unit string

// The units. Points are the difference of two shares.
const (
	Count        Unit = "count"
	Share        Unit = "share"
	Points       Unit = "points"
	Milliseconds Unit = "ms"
	Dollars      Unit = "usd"
)

// Metrics are a period's figures.
type Metrics struct {
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Discovery []Figure  `json:"discovery"`
	Quality   []Figure  `json:"quality"`
	Transfer  []Figure  `json:"transfer"`
	// Impact begins with the lift in success, from the randomised comparisons.
	Impact []Figure `json:"impact"`
	// System ends with what the cycles cost.
	System          []Figure `json:"system"`
	Recommendations []string `json:"recommendations"`
}

// FigureGroup is one of the five groups.
type FigureGroup struct {
	Name    string
	Figures []Figure
}

// Groups lists them.
func (m Metrics) Groups() []FigureGroup {
	return []FigureGroup{{"Discovery", m.Discovery}, {"Quality", m.Quality}, {"Transfer", m.Transfer}, {"Impact", m.Impact}, {"System", m.System}}
}

// Baseline compares an agent's first runs on a task type with its latest. It is before and after, not a trial.
type Baseline struct {
	AgentType string   `json:"agentType"`
	TaskType  string   `json:"taskType"`
	First     Averages `json:"first"`
	// Latest is null until there are enough runs after the first.
	Latest *Averages `json:"latest"`
}

// Averages describes some runs. A mean is null if none of them recorded it.
type Averages struct {
	Runs int `json:"runs"`
	// WithOutcome counts the runs that say how they ended. Success is the share of those.
	WithOutcome int      `json:"withOutcome"`
	Success     *float64 `json:"success"`
	Duration    *float64 `json:"duration"`
	CostUSD     *float64 `json:"costUsd"`
}

// Trend is a line through a metric's days. It is before and after: anything else that changed is in it too.
type Trend struct {
	Metric    string  `json:"metric"`
	AgentType string  `json:"agentType,omitempty"`
	Unit      Unit    `json:"unit"`
	Points    []Point `json:"points"`
	// Direction "plateau" is a clear change that has stopped; "unknown" has fewer than three days.
	Direction string `json:"direction" enum:"unknown,steady,rising,falling,plateau"`
	PerDay    Figure `json:"perDay"`
	// Projection is for 30 days after the last point.
	Projection Figure `json:"projection"`
}

// Point is a metric's value on one day, and how many runs it rests on.
type Point struct {
	Day   time.Time `json:"day"`
	Value float64   `json:"value"`
	Runs  int       `json:"runs,omitempty"`
}

// Trends holds the project's trends, and each agent type's rate of learning.
type Trends struct {
	Trends []Trend `json:"trends"`
	Agents []Trend `json:"agents"`
}

// Alert is something wrong. It clears by itself when that ends.
type Alert struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	Kind    string `json:"kind" enum:"no_cycle,failing_cycles,backlog,pattern_gone_bad,success_fell,open_recalls"`
	// Subject is the pattern or the agent type, for the kinds that have one.
	Subject   string     `json:"subject,omitempty"`
	Status    string     `json:"status" enum:"open,acknowledged,cleared"`
	Message   string     `json:"message"`
	Remedy    string     `json:"remedy"`
	OpenedAt  time.Time  `json:"openedAt"`
	ClearedAt *time.Time `json:"clearedAt,omitempty"`
}

// LoopHealth says whether runs become lessons, and lessons come back as outcomes.
type LoopHealth struct {
	// Closing is false if any link is broken.
	Closing bool        `json:"closing"`
	Links   []Link      `json:"links"`
	Routing RoutingView `json:"routing"`
}

// Link is one part of the loop.
type Link struct {
	Name   string `json:"name"`
	State  string `json:"state" enum:"ok,waiting,off,broken"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// RoutingView sums up seven days of routing. Means are null without data.
type RoutingView struct {
	Exploited       int      `json:"exploited"`
	Explored        int      `json:"explored"`
	ExploitedReward *float64 `json:"exploitedReward"`
	ExploredReward  *float64 `json:"exploredReward"`
	// Multiplier is the mean factor on the rate of exploration, and QWeight the mean weight of the learned signal.
	Multiplier *float64 `json:"multiplier"`
	QWeight    *float64 `json:"qWeight"`
	HandOffs   HandOffs `json:"handOffs"`
}

// Summary is a report on a period.
type Summary struct {
	Project string  `json:"project"`
	Kind    string  `json:"kind" enum:"morning,weekly,monthly,quarterly"`
	Metrics Metrics `json:"metrics"`
	New     Changes `json:"new"`
	Proven  Changes `json:"proven"`
	Retired Changes `json:"retired"`
	Alerts  []Alert `json:"alerts"`
	// Caught is set if any rule is enforced. Its catches are those of the period.
	Caught *Caught `json:"caught,omitempty"`
	// Repeats is set once a preference is known, and Reading while a language model reads what the user typed.
	Repeats *Repeats `json:"repeats,omitempty"`
	Reading *Reading `json:"reading,omitempty"`
	// Worth answers whether Nightlearn is worth it in this project.
	Worth *Worth `json:"worth,omitempty"`
	// NearMisses are what came close to being a lesson in the latest cycle that had new runs.
	NearMisses []NearMiss `json:"nearMisses,omitempty"`
	// Branches wait for review, and Rehearsals ended, in the period.
	Branches   []Branch    `json:"branches,omitempty"`
	Rehearsals []Rehearsal `json:"rehearsals,omitempty"`
}

// Worth compares the tasks that got advice with the small share that got no learned advice at all.
type Worth struct {
	Verdict Verdict `json:"verdict" enum:"helps,harms,no_effect,undecided"`
	// Estimates has the measure that decides, and then the others. Their intervals hold however often they are looked at.
	Estimates []Estimate `json:"estimates"`
	Progress  Progress   `json:"progress"`
	// Off is set if no task goes without advice.
	Off bool `json:"off,omitempty"`
}

// Verdict is what a randomised comparison shows.
type Verdict string

// The verdicts.
const (
	Helps     Verdict = "helps"
	Harms     Verdict = "harms"
	NoEffect  Verdict = "no_effect"
	Undecided Verdict = "undecided"
)

// Replay is what learning would have done for a history, had it been there from the start.
type Replay struct {
	// Repeats counts the times that a conversation made a mistake which two others had made before the last night.
	Repeats int `json:"repeats"`
	// Of the repeats, Fixed had a lesson with a fix by then, and Warned had only a warning.
	Fixed  int `json:"fixed"`
	Warned int `json:"warned"`
	// Beforehand counts the repeats whose lesson would have been told before the call.
	Beforehand int `json:"beforehand"`

	// SoundSteps counts the steps that worked, and Interrupted those of them that a hook would have stopped.
	SoundSteps  int `json:"soundSteps"`
	Interrupted int `json:"interrupted"`
	// Caught counts the steps that failed, and that a hook would have stopped.
	Caught int `json:"caught"`
}

// Changes counts the patterns that reached a status, and holds the latest 50 as they were then.
type Changes struct {
	Total    int       `json:"total"`
	Patterns []Pattern `json:"patterns"`
}

// Inbox is what waits for a person.
type Inbox struct {
	// Total counts all that waits, of which Items has at most 50 of each kind.
	Total int         `json:"total"`
	Items []InboxItem `json:"items"`
	// Dismissed are the items that a person has set aside.
	Dismissed []InboxItem `json:"dismissed"`
}

// InboxItem has exactly one of its optional fields.
type InboxItem struct {
	ID string `json:"id"`
	// Pattern is held. It leaves when it is approved or retired, and cannot be dismissed.
	Pattern *Pattern `json:"pattern,omitempty"`
	// NearMiss leaves when a lesson answers it. If it is dismissed, it comes back once it has come up in twice as many tasks.
	NearMiss *NearMiss `json:"nearMiss,omitempty"`
	// Branch waits for review. The server cannot see it merged, so it leaves only when it is dismissed.
	Branch *Branch `json:"branch,omitempty"`
}
