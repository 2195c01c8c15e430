package serving

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// CloseTrials joins runs with the recalls that they quote. It notes what each run was advised, and returns an observation of each draw.
func CloseTrials(ctx context.Context, tx *db.Project, runs []*model.Run, quoted map[*model.Run]*model.Record) ([]model.Observation, error) {
	var recallIDs, lessonIDs []string
	quotedBy := map[string][]*model.Run{}
	for _, run := range runs {
		lessonIDs = append(lessonIDs, quoted[run].Context.PatternsUsed...)
		for _, id := range model.Without(append(quoted[run].RecallIDs, quoted[run].RecallID), "") {
			recallIDs = append(recallIDs, id)
			quotedBy[id] = append(quotedBy[id], run)
		}
	}

	recalls, err := quoteRecalls(ctx, tx, recallIDs)
	if err != nil || len(recalls)+len(lessonIDs) == 0 {
		return nil, err
	}

	recallsOf := map[*model.Run][]Recall{}
	for _, recall := range recalls {
		for _, draw := range recall.Draws {
			lessonIDs = append(lessonIDs, draw.PatternID)
		}
		for _, run := range quotedBy[recall.ID] {
			recallsOf[run] = append(recallsOf[run], recall)
		}
	}

	lessons, err := lesson.ByID(ctx, tx, model.Set(lessonIDs...))
	if err != nil {
		return nil, err
	}

	var observations []model.Observation
	for _, run := range runs {
		noteAdvice(run, quoted[run], recallsOf[run], lessons)
		observations = append(observations, observe(run, recallsOf[run], lessons)...)
	}
	return observations, nil
}

// noteAdvice records what a run was told, and which of that it followed to success.
func noteAdvice(run *model.Run, record *model.Record, recalls []Recall, lessons map[string]*model.Lesson) {
	// A run may name advice that it got without a recall: from a snapshot, or as its transcript shows.
	for _, id := range record.Context.PatternsUsed {
		if l := lessons[id]; l != nil {
			run.Advised = model.Set(slices.Concat(run.Advised, l.Mentions())...)
		}
	}

	succeeded := run.Score != nil && *run.Score > 0.5
	for _, recall := range recalls {
		run.Advised = model.Set(slices.Concat(run.Advised, recall.Advised)...)
		for _, draw := range recall.Draws {
			if l := lessons[draw.PatternID]; l != nil && draw.Served && succeeded && feature.Followed(run, l) {
				run.Helped = model.Set(append(run.Helped, l.ID)...)
			}
		}
	}
}

// observe measures a run for each of its draws. A run that asked twice counts by its first draw, which nothing in the run could have influenced.
func observe(run *model.Run, recalls []Recall, lessons map[string]*model.Lesson) []model.Observation {
	var observations []model.Observation
	observed := map[string]bool{}
	for _, recall := range recalls {
		for _, draw := range recall.Draws {
			l := lessons[draw.PatternID]
			isOnTrial := draw.PatternID == model.AllAdvice || l != nil && (draw.Chance < 1 || trial.WarmingUp(l))
			if !isOnTrial || observed[draw.PatternID] {
				continue
			}

			o := trial.Observe(run, l, draw, recall.Draws)
			o.Task = trial.Task(cmp.Or(recall.TaskID, recall.ID), recall.Occasion)
			o.Night = run.Night
			observations = append(observations, o)
			observed[draw.PatternID] = true
		}
	}

	return observations
}
