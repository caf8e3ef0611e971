package mediator

import (
	"context"
	"errors"
	"path"
	"strings"

	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

var _ api.Recovery = (*Mediator)(nil)

// settled returns the ledger with nothing left in its inbox. The content that
// it reads is kept until release is called.
func (m *Mediator) settled() (ledger *recovery.Ledger, release func()) {
	m.beforeListing()
	return m.recovery.ledger, m.holdContent()
}

// sessionPlace returns where recovery files a session: under its name, or for
// one that is a directory of frames, under that of a transcript beside it.
func (m *Mediator) sessionPlace(session string) (store.Place, bool) {
	dir, name := m.resolve(path.Dir(session)), path.Base(session)
	if dir == nil || !dir.IsDir() {
		return store.Place{}, false
	}
	if f := dir.child(name); f != nil && f.IsDir() {
		name += ".jsonl"
	}
	return placeIn(dir, name), true
}

// findSession returns the session that a user's path stands for, with or without ".jsonl".
func (m *Mediator) findSession(p string) (session string, at store.Place, found bool) {
	for _, p := range []string{p, p + ".jsonl"} {
		session = reasonix.Resolve(m.sessionFS(), p)
		m.mu.Lock()
		f := m.resolve(session)
		found = f != nil && f.IsRegular() || m.resolve(reasonix.LogOf(session)) != nil
		at, _ = m.sessionPlace(session)
		m.mu.Unlock()
		if found {
			return session, at, true
		}
	}
	return "", store.Place{}, false
}

func noSession(p string) error {
	return api.Errorf(api.ErrNotFound, "%q is no session here; `reasonix-mount status` shows the directory", p)
}

// scope selects the episodes of a session or a copy, or all below a directory.
func (m *Mediator) scope(p string) (recovery.Scope, error) {
	m.mu.Lock()
	f := m.resolve(p)
	isDir := f != nil && f.IsDir() && m.resolve(reasonix.LogOf(p)) == nil
	prefix := strings.TrimPrefix(path.Clean("/"+p)+"/", "/")
	gone, inDir := m.sessionPlace(p)
	m.mu.Unlock()
	if isDir {
		return recovery.Scope{Contains: func(source string) bool { return prefix == "/" || strings.HasPrefix(source, prefix) }}, nil
	}
	if _, at, found := m.findSession(p); found {
		return recovery.Scope{File: &at}, nil
	}
	// A session may have been deleted while its episodes wait.
	for _, at := range []store.Place{gone, gone.Sibling(gone.Name + ".jsonl")} {
		if inDir && m.recovery.ledger.Standing(at).Episodes > 0 {
			return recovery.Scope{File: &at}, nil
		}
	}
	return recovery.Scope{}, noSession(p)
}

// Episodes implements api.Recovery.
func (m *Mediator) Episodes(_ context.Context, req api.EpisodesRequest) (list api.List[api.Episode], err error) {
	ledger, release := m.settled()
	defer release()
	scope, err := m.scope(req.Path)
	if err != nil {
		return list, err
	}
	ids := api.Paginate(ledger.EpisodeIDs(scope), req.Page)
	list = api.List[api.Episode]{Items: []api.Episode{}, Total: ids.Total}
	for _, id := range ids.Items {
		switch episode, err := m.episode(id); {
		case errors.Is(err, api.ErrNotFound):
			list.Total--
		case err != nil:
			return list, err
		default:
			list.Items = append(list.Items, episode)
		}
	}
	return list, nil
}

// episode describes an open episode. It must be called outside a txn.
func (m *Mediator) episode(id string) (api.Episode, error) {
	defer m.holdContent()()
	e, err := m.recovery.ledger.Describe(id)
	return api.Episode{
		ID: e.ID, Session: e.Session, Reason: string(e.Reason), OpenedAt: e.OpenedAt.UTC(),
		Writer: api.Writer{PID: e.Writer.PID, Command: e.Writer.Command},
		Copy:   e.Copy, UniqueMessages: e.Unique, Fragment: e.Fragment, Note: e.Note,
	}, recoveryError(err)
}

func recoveryError(err error) error {
	switch {
	case errors.Is(err, recovery.ErrNoEpisode):
		return api.Errorf(api.ErrNotFound, "%v", err)
	case errors.Is(err, recovery.ErrChanged):
		return api.Errorf(api.ErrBusy, "%v", err)
	}
	return err
}

// Preview implements api.Recovery.
func (m *Mediator) Preview(_ context.Context, req api.Decision) (api.Outcome, error) {
	return m.decide(req, (*recovery.Ledger).Preview)
}

// Decide implements api.Recovery.
func (m *Mediator) Decide(_ context.Context, req api.Decision) (api.Outcome, error) {
	outcome, err := m.decide(req, (*recovery.Ledger).Decide)
	if err != nil {
		return outcome, err
	}
	return outcome, m.Sync()
}

func (m *Mediator) decide(req api.Decision, by func(*recovery.Ledger, recovery.Decision) (recovery.Outcome, error)) (api.Outcome, error) {
	switch {
	case req.Action != api.Continue && req.Action != api.Revise && req.Action != api.Discard:
		return api.Outcome{}, api.Errorf(api.ErrInvalid, "%q is no action; choose continue, revise or discard", req.Action)
	case req.Note != "" && req.Action != api.Revise:
		return api.Outcome{}, api.Errorf(api.ErrInvalid, "only revise takes a note")
	}
	ledger, release := m.settled()
	defer release()
	done, err := by(ledger, recovery.Decision{Episode: req.Episode, Action: recovery.Action(req.Action), Note: req.Note})
	if err != nil {
		return api.Outcome{}, recoveryError(err)
	}
	outcome := api.Outcome{Decision: req, Session: done.Session, Trashed: done.Trashed, Opened: done.Opened}
	if done.After != done.Before {
		var changes api.List[api.Change]
		// The decision stands even if it is too large to show.
		changes, outcome.Added, outcome.Removed, _ = m.changes(done.Session, done.Before, done.After, api.Page{Limit: api.MaxChanges})
		outcome.Changes = changes.Items
	}
	return outcome, nil
}

// Checkpoint implements api.Recovery.
func (m *Mediator) Checkpoint(_ context.Context, req api.CheckpointRequest) (api.Episode, error) {
	const maxReason = 4 << 10
	if len(req.Reason) > maxReason {
		req.Reason = strings.ToValidUTF8(req.Reason[:maxReason], "") + "…" // a hook may pass a whole trace
	}
	ledger, release := m.settled()
	defer release()
	_, at, found := m.findSession(req.Path)
	if !found {
		return api.Episode{}, noSession(req.Path)
	}
	id, err := ledger.Checkpoint(at, store.Writer{PID: req.Writer.PID, Command: req.Writer.Command}, req.Reason)
	if err := errors.Join(err, m.Sync()); err != nil {
		return api.Episode{}, err
	}
	return m.episode(id)
}

// Reset implements api.Recovery.
func (m *Mediator) Reset(_ context.Context, req api.ResetRequest) (result api.ResetResult, err error) {
	_, release := m.settled()
	defer release()
	session, at, found := m.findSession(req.Path)
	if !found {
		return result, noSession(req.Path)
	}
	result.Session = session
	if result.Trashed, err = m.trashSession(session); err != nil {
		return result, err
	}
	m.beforeListing() // the session may be a copy itself
	trashed, episodes, err := m.recovery.ledger.Reset(at)
	result.Trashed, result.Episodes = append(result.Trashed, trashed...), episodes
	return result, recoveryError(err)
}

// Clean implements api.Recovery.
func (m *Mediator) Clean(ctx context.Context, req api.CleanRequest) (api.CleanResult, error) {
	result := api.CleanResult{DryRun: req.DryRun, Removed: []api.CleanedCopy{}, Kept: []api.CleanedCopy{}}
	ledger, release := m.settled()
	defer release()
	scope, err := m.scope(req.Path)
	if err != nil {
		return result, err
	}
	progress := api.ProgressOf(ctx)
	verdicts, err := ledger.Clean(ctx, scope, recovery.CleanOptions{
		Merge: req.Merge, All: req.All, DryRun: req.DryRun,
		Progress: func(done, total int) { progress(api.Step{Task: "Cleaning", Done: int64(done), Total: int64(total)}) },
	})
	for _, v := range verdicts {
		cleaned := api.CleanedCopy{Path: v.Path, Session: v.Session, Size: v.Size, UniqueMessages: v.Unique, Why: v.Why}
		if v.Removed {
			result.Removed, result.FreedBytes = append(result.Removed, cleaned), result.FreedBytes+v.Size
		} else {
			result.Kept = append(result.Kept, cleaned)
		}
	}
	return result, recoveryError(err)
}
