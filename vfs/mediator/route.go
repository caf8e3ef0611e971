package mediator

import (
	"slices"
	"syscall"
	"time"

	"reasonix-mount/store"
)

// redirect leads the next lookups of one thread to a face. The kernel repeats a
// call that failed with ESTALE once only, so the face is reserved until then.
type redirect struct {
	face *face
	at   time.Time
}

// redirectMemory bounds the wait for a thread that was interrupted meanwhile.
const redirectMemory = 10 * time.Second

// route returns the face on which to open a handle, given the one that the
// kernel has found.
func (tx *txn) route(c Caller, found *face, caller *process, flags uint32) (*face, error) {
	m, f := tx.m, found.file
	led, repeated := m.redirects[c.Thread]
	if repeated {
		delete(m.redirects, c.Thread)
		led.face.reserved--
		if led.face == found {
			return found, nil
		}
		tx.leaveIfIdle(led.face)
		// Finding the same face again, as through /dev/stdout, the kernel would give up.
		repeated = led.face.file == f || f.removed() || len(led.face.file.Links) == 0
	}
	writes := flags&syscall.O_ACCMODE != syscall.O_RDONLY || flags&syscall.O_TRUNC != 0
	if !m.kindOf(f).merged() && (found.role == rolePlain || !f.removed()) {
		if found.role == rolePlain && !found.retired {
			return found, nil
		}
		if repeated || c.Thread == 0 || f.removed() {
			return tx.unseenFace(found, caller, writes), nil
		}
		return nil, tx.lead(c, found, m.publicFace(f))
	}
	tx.ensureHistory(f, version{How: store.HowImport})

	writeOnly := flags&syscall.O_ACCMODE == syscall.O_WRONLY
	own := m.ownFace(f, caller)
	switch {
	case own == found && (own.private || writeOnly):
		return own, nil
	case own == nil && !writes && found.role == roleReading && !found.retired:
		return found, nil
	case own == nil && writeOnly && found.idle():
		// The usual writer needs no face of its own, as it does not use the cache.
		found.become(roleWorking)
		tx.startWorking(found, caller)
		return found, nil
	case repeated || c.Thread == 0 || f.removed():
		return tx.unseenFace(found, caller, writes), nil
	case own == nil && !writes:
		return nil, tx.lead(c, found, m.publicFace(f))
	case own == nil:
		// A process that is the only reader goes on sharing one inode with itself.
		if own = ownReadingFace(f, caller); own == nil {
			own = m.newFace(f, roleWorking)
		}
		tx.startWorking(own, caller)
	}
	own.private = true
	return nil, tx.lead(c, found, own)
}

func (tx *txn) lead(c Caller, from, to *face) error {
	from.nameCached = len(from.file.Links) > 1
	to.reserved++
	tx.m.redirects[c.Thread] = redirect{to, time.Now()}
	return syscall.ESTALE
}

// unseenFace serves a caller that cannot be led anywhere, through a face that
// the kernel does not know. Its handles bypass the cache.
func (tx *txn) unseenFace(found *face, caller *process, writes bool) *face {
	m, f := tx.m, found.file
	if found.role == roleWorking && !found.idle() && (caller.descendsFrom(found.owner) || caller == found.owner) {
		return found
	}
	if !writes && found.role == roleReading && !found.idle() {
		return found
	}
	// The kernel will set the size of the face that it found by what is written.
	tx.retire(found)
	fc := m.newFace(f, roleReading)
	switch {
	case f.History.ID == 0 && found.role == rolePlain || !m.kindOf(f).merged() && !f.removed():
		fc.role = rolePlain
	case writes:
		tx.startWorking(fc, caller)
	}
	fc.retired = true
	return fc
}

// ownFace returns the face through which p is writing f, or nil.
func (m *Mediator) ownFace(f *file, p *process) *face {
	for _, fc := range m.working(f) {
		if fc.file == f && fc.owner == p && p.known() && fc.lookups+uint64(fc.reserved) > 0 {
			return fc
		}
	}
	return nil
}

func ownReadingFace(f *file, p *process) *face {
	i := slices.IndexFunc(f.faces, func(fc *face) bool {
		return fc.role == roleReading && !fc.retired && fc.reserved == 0 && len(fc.handles) > 0 &&
			!fc.has(func(h *handle) bool { return h.opener != p })
	})
	if i < 0 {
		return nil
	}
	return f.faces[i]
}

// startWorking hands a face of a merged file to a writer. It never has readers
// through the cache again, since the kernel will have its own idea of the size.
func (tx *txn) startWorking(fc *face, owner *process) {
	fc.role, fc.owner, fc.retired = roleWorking, owner, true
	if fc.file.History.ID != 0 {
		fc.story = tx.m.story(fc.file)
		fc.story.working = append(fc.story.working, fc)
	}
	tx.attrsChangedElsewhere(fc)
}

func (tx *txn) attrsChangedElsewhere(fc *face) {
	for _, other := range fc.file.faces {
		if other != fc {
			tx.forgetAttrs(other)
		}
	}
}

// leaveIfIdle tidies up after the last user of a face.
func (tx *txn) leaveIfIdle(fc *face) {
	if !fc.idle() {
		return
	}
	if fc.role == roleWorking {
		if fc.story != nil {
			fc.story.working = without(fc.story.working, fc)
		}
		fc.showing = &showing{}
	}
	tx.m.dropIfUnused(fc)
}

// writtenBy reports whether p is entitled to see what is unfinished in fc.
func (fc *face) writtenBy(p *process) bool {
	return p == fc.owner || fc.edit != nil && fc.edit.writer == p
}
