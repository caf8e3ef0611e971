package mediator

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// checkSessions finds the logs and conversations that Reasonix would refuse or
// cut short, and mends them if asked to. Those that it cannot judge are leftAlone,
// which is no damage. It takes mu.
func (m *Mediator) checkSessions(ctx context.Context, repair bool) (problems, leftAlone []api.Problem, err error) {
	for _, p := range m.mendable() {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		problem := api.Problem{Path: p}
		err := m.transact(func(tx *txn) error { return tx.checkSession(&problem, repair) })
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, store.ErrCorrupt):
			// It has gone since, or it is for the check of the store to report.
		case errors.Is(err, reasonix.ErrUnknownFormat), errors.Is(err, reasonix.ErrTooLarge):
			leftAlone = append(leftAlone, api.Problem{Path: p, Detail: err.Error()})
		case err != nil:
			problems = append(problems, api.Problem{Path: p, Detail: err.Error()})
		case problem.Detail != "":
			problems = append(problems, problem)
		}
	}
	return problems, leftAlone, nil
}

func (tx *txn) checkSession(problem *api.Problem, repair bool) error {
	mend := func(files fs.FS) (reasonix.Plan, error) { return reasonix.PlanRepair(files, problem.Path) }
	var plan reasonix.Plan
	err := tx.unlocked(func() (err error) {
		plan, err = mend(tx.m.sessionFS())
		return err
	})
	if problem.Detail = plan.Damage; err != nil || plan.Damage == "" || !repair {
		return err
	}
	if _, err = tx.changeSession(problem.Path, store.HowRepair, mend); err == nil {
		problem.Detail, problem.Repaired = plan.Damage+"; the damaged version is in its history", true
	}
	return err
}

// mendable lists the transcripts and the logs of live sessions. Those that
// Reasonix has archived must stay as they are.
func (m *Mediator) mendable() (paths []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.files {
		if k := m.kindOf(f); f.Unlisted || k != kindTranscript && k != kindLog {
			continue
		}
		if p := m.pathOf(f); !reasonix.Archived(m.rootName + "/" + p) {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}
