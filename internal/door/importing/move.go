package importing

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"os"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/door/placing"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// moves lists the ids of runs by the project that may have them, and then by the one that they belong in.
type moves map[string]map[string][]string

func (m moves) add(from string, to destination, runs []string) {
	if from == to.project || to.isExcluded {
		return
	}

	if m[from] == nil {
		m[from] = map[string][]string{}
	}
	m[from][to.project] = append(m[from][to.project], runs...)
}

// listProjectNames returns each name that the server knows, with the project that it stands for.
// That is the name itself, unless a project was merged or renamed.
func listProjectNames(ctx context.Context, api *client.Client) (map[string]string, error) {
	projects, err := client.Collect(api.Projects(ctx), 0)

	names := map[string]string{}
	for _, project := range projects {
		for _, name := range append(project.Aliases, project.Name) {
			names[name] = project.Name
		}
	}
	return names, err
}

// mayMove reports whether this import moves stored turns, and the server has any.
func (job *Job) mayMove(ctx context.Context) (may bool, err error) {
	if job.DryRun || job.NamedProject != "" {
		return false, nil
	}

	if job.projectNames == nil {
		job.projectNames, err = listProjectNames(ctx, job.API)
	}
	return len(job.projectNames) > 0, err
}

// storedTurns lists the runs of a project that are a coding agent's, and name their folder.
func storedTurns(ctx context.Context, api *client.Client) iter.Seq2[client.Experience, error] {
	return func(yield func(client.Experience, error) bool) {
		for _, agent := range agents.All {
			for run, err := range api.ExperiencesOf(ctx, agent.Name) {
				isTurn := run.Context.ConversationID != "" && run.Context.WorkingDir != ""
				if (err != nil || isTurn) && !yield(run, err) {
					return
				}
			}
		}
	}
}

// strayTurns returns the stored turns that may belong elsewhere, and that no waiting transcript has. Agents delete old transcripts.
func (job *Job) strayTurns(ctx context.Context) ([]*visit, error) {
	if may, err := job.mayMove(ctx); err != nil || !may || !job.PlacesStored {
		return nil, err
	}

	inTranscripts := map[string]bool{}
	for _, r := range job.waiting {
		for _, u := range r.unplaced {
			for _, id := range u.runs {
				inTranscripts[id] = true
			}
		}
	}

	var strays []*visit
	for _, project := range model.SortedKeys(job.projectNames) {
		hasNoRepository := project == model.DefaultProject || model.IsFolderProject(project)
		if !hasNoRepository || job.projectNames[project] != project {
			continue
		}

		found, err := straysOf(ctx, job.API.In(project), inTranscripts)
		if err != nil {
			return nil, err
		}
		strays = append(strays, found...)
	}
	return strays, nil
}

// straysOf groups a project's turns by conversation and folder. It returns none for the project of a folder that is still outside any repository.
func straysOf(ctx context.Context, api *client.Client, except map[string]bool) (strays []*visit, err error) {
	byVisit := map[[2]string]*visit{}
	for run, err := range storedTurns(ctx, api) {
		if err != nil {
			return nil, err
		}

		dir := run.Context.WorkingDir
		if api.Project != model.DefaultProject && isPlainFolder(dir) {
			return nil, nil
		}
		if except[run.ID] {
			continue
		}

		key := [2]string{run.Context.ConversationID, dir}
		if byVisit[key] == nil {
			byVisit[key] = &visit{Visit: placing.Visit{Dir: dir}, heldBy: api.Project}
			strays = append(strays, byVisit[key])
		}
		byVisit[key].Clues.Add(clues.OfRun(&run, ""))
		byVisit[key].runs = append(byVisit[key].runs, run.ID)
	}
	return strays, nil
}

func isPlainFolder(dir string) bool {
	_, _, inRepository := gitrepo.Around(dir)
	return isPresent(dir) && !inRepository
}

// moveWaiting moves the stored turns of all the folders that have just been placed, with one request for each project that they leave.
func (job *Job) moveWaiting(ctx context.Context, stored []*visit) error {
	if may, err := job.mayMove(ctx); err != nil || !may {
		return err
	}

	all := moves{}
	for _, r := range job.waiting {
		if err := job.planMoves(ctx, r, all); err != nil {
			return err
		}
	}

	for _, u := range stored {
		// Turns that are kept apart stay where they are until their repository is found.
		if u.heldBy != model.DefaultProject && u.Placing.Place.Key() == "" {
			continue
		}

		to, err := job.destinationOf(ctx, u.Dir, u.Placing)
		if err != nil {
			return err
		}
		all.add(u.heldBy, to, u.runs)
	}
	return job.move(ctx, all)
}

// moveAhead moves a transcript's stored turns before it is sent, since only those have their recalls.
func (job *Job) moveAhead(ctx context.Context, r *reading) error {
	if may, err := job.mayMove(ctx); err != nil || !may || r.isMoved {
		return err
	}

	all := moves{}
	if err := job.planMoves(ctx, r, all); err != nil {
		return err
	}
	return job.move(ctx, all)
}

// planMoves takes a transcript's turns out of the projects that may have them from before.
func (job *Job) planMoves(ctx context.Context, r *reading, all moves) error {
	r.isMoved = true
	for _, dir := range model.SortedKeys(r.visits) {
		to, err := job.destinationOf(ctx, dir, r.placings[dir])
		if err != nil {
			return err
		}

		var homes []string
		for _, place := range job.formerPlaces(r, dir) {
			name := place.Project()
			switch now := job.projectNames[name]; {
			case now == name:
				homes = append(homes, name)
			case now != "" && now != to.project && place.Folder != "" && !isPresent(r.placings[dir].Root):
				// A person who has merged or renamed the folder's project has said where its turns belong.
				place.Confirmed = now
				r.placings[dir] = placing.Placing{Place: place, Root: r.placings[dir].Root}
				to.project = now
			}
		}

		for _, from := range model.Set(homes...) {
			all.add(from, to, r.visits[dir].runs)
		}
	}
	return nil
}

// formerPlaces lists where a folder's turns may be: in default, kept apart, or under an address that their repository once had.
func (job *Job) formerPlaces(r *reading, dir string) []locate.Place {
	earlier, _ := job.ledger.placing(r.absolute, dir)
	places := []locate.Place{{}, locate.Apart(dir), locate.Apart(r.placings[dir].Root), {Folder: earlier.Place.Folder}}
	for _, address := range r.visits[dir].Clues.Origins {
		places = append(places, locate.OfAddress(address))
	}
	return places
}

func isPresent(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (job *Job) move(ctx context.Context, all moves) error {
	for _, from := range model.SortedKeys(all) {
		moved, err := job.API.In(from).MoveRuns(ctx, all[from])

		// A project's token may not move runs.
		refusal, refused := errors.AsType[*client.Error](err)
		if refused && refusal.Status == http.StatusForbidden {
			job.Notef("Project %s keeps its copies of these turns, if it has any: %v", from, err)
			delete(job.projectNames, from)
			continue
		}
		if err != nil {
			return err
		}
		job.Result.Moved += moved.Runs
	}
	return nil
}
