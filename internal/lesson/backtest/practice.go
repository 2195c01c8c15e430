package backtest

import (
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// latestTries is how many of a command's latest calls show whether it still runs.
const latestTries = 10

// TestPractice judges a lesson that names the command for a job.
func (g *Gate) TestPractice(l *model.Lesson) Verdict {
	v := Verdict{Record: &wire.TrackRecord{}}

	action := l.Actions[0]
	calls := feature.CallsOf(action)
	if len(calls) == 0 {
		v.decide(Reject, "%s is no command", mining.Code(action))
		return v
	}

	command := &calls[len(calls)-1]
	tries := model.Filter(g.usesOf(l, feature.HeadMark(command.Head)), func(u *use) bool {
		return feature.Does(u.Call, action) && u.step().FolderOf(u.Call) == feature.FolderFrom(command)
	})
	worked := model.Filter(tries, func(u *use) bool { return u.Result == model.CallWorked })
	v.Record.Occasions, v.Record.Worked = len(unitsOf(tries)), len(unitsOf(worked))

	latest := tries[max(0, len(tries)-latestTries):]
	switch {
	case !slices.ContainsFunc(worked, func(u *use) bool { return feature.IsSpelled(u.Call, action) }):
		v.decide(Reject, "%s is not a command that was seen to work", mining.Code(action))
	case len(l.When.Jobs) > 0 && command.Job != l.When.Jobs[0]:
		v.decide(Reject, "%s does not do that job", mining.Code(action))
	case feature.ActsOutside(command):
		v.decide(Reject, "its command acts outside this machine")
	case v.Record.Worked < g.MinSupport:
		v.decide(Reject, "it has worked in only %s", model.Count(v.Record.Worked, worked[0].conversation.Noun()))
	case 2*len(model.Filter(latest, (*use).ran)) < len(latest):
		v.decide(Reject, "most of its latest calls failed")
	}
	return v
}
