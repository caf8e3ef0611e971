package mediator

import (
	"slices"

	"reasonix-mount/store"
)

// tookName adapts f to a name that it has just been given.
func (tx *txn) tookName(f *file, writer *process) {
	tx.forgetOldVersions(f)
	v := writer.version(store.HowRename)
	if tx.ensureHistory(f, v) && tx.m.kindOf(f).merged() {
		tx.submitted(f, writer, f.Snapshot())
		tx.published(published{file: f, writer: writer, how: v.How})
	}
}

// recast fits the faces of a held file to its kind, after caller has changed its
// names. The plain ones show the bytes of shown, which a merge may have left behind.
func (tx *txn) recast(f *file, shown store.Snapshot, caller *process) {
	if f == nil || f.removed() {
		return
	}
	// A save over one of its names has taken its history, which the others still need.
	tx.ensureHistory(f, caller.version(store.HowRename))
	merged := tx.m.kindOf(f).merged()
	for _, fc := range f.faces {
		if merged && fc.nameCached && (len(f.Links) > 1 || len(tx.m.working(f)) > 0) {
			tx.forgetNames(fc) // or its users would not ask which face is theirs
		}
		if merged && fc.role != rolePlain {
			fc.adoptLineage()
		}
		switch {
		case merged && fc.role == rolePlain:
			tx.castMerged(fc, shown, caller)
		case merged && fc.role == roleWorking && !fc.idle() && (fc.story == nil || fc.story.file == nil):
			tx.startWorking(fc, fc.owner) // its file has taken over another history
		case !merged && fc.role != rolePlain:
			tx.castPlain(fc, caller)
		}
	}
}

// adoptLineage brings a face that shows its file's bytes into the file's history,
// which may be another than before, and give the same lines other identities.
func (fc *face) adoptLineage() {
	current := fc.file.Snapshot()
	if fc.shown.Content == current.Content {
		fc.shown, fc.follows = current, true
	}
	if e := fc.edit; e != nil && e.startedFrom != nil && e.startedFrom.Content == current.Content {
		e.startedFrom = &current
	}
}

// closedPlainFace returns the face that a temporary file was written through, or
// nil. It can go on under the new name, since recast retires it if the bytes differ.
func (f *file) closedPlainFace() *face {
	if len(f.faces) == 1 && f.faces[0].role == rolePlain && f.faces[0].idle() {
		return f.faces[0]
	}
	return nil
}

func (tx *txn) castMerged(fc *face, shown store.Snapshot, caller *process) {
	fc.become(roleReading)
	if shown.Content != fc.file.Content {
		fc.show(shown)
		fc.follows = false
		tx.retire(fc)
	}
	for _, h := range fc.handles {
		if h.opener == nil && caller.known() && caller.HasThread(h.thread) {
			h.opener = caller
		}
		if h.writes() && fc.role != roleWorking {
			tx.startWorking(fc, h.opener)
			tx.forgetNames(fc)
			fc.private = fc.has((*handle).usesPages)
		}
	}
}

// castPlain keeps a process that is alone with a face on one inode. Others keep
// what they see, and go on writing to the story.
func (tx *txn) castPlain(fc *face, caller *process) {
	alone := len(fc.handles) > 0 && fc.reserved == 0 && !fc.has(func(h *handle) bool { return h.opener != caller })
	current := fc.edit == nil && len(fc.partials) == 0 && fc.shown.Content == fc.file.Content
	another := slices.ContainsFunc(fc.file.faces, func(other *face) bool { return other.role == rolePlain && !other.retired })
	if !alone || !current || another {
		tx.retire(fc)
		return
	}
	fc.leaveStory()
	fc.role, fc.retired, fc.showing = rolePlain, false, &showing{}
}
