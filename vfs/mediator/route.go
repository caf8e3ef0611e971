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
	// What was asked for, in case a save puts another inode under the name meanwhile.
	names  []store.Link
	caller *process
	writes bool
}

// redirectMemory bounds the wait for a thread that was interrupted meanwhile.
const redirectMemory = 10 * time.Second

// route returns the face on which to open a handle, given the one that the
// kernel has found.
func (tx *txn) route(c Caller, found *face, caller *process, flags uint32) (*face, error) {
	m, f := tx.m, found.file
	writes := flags&syscall.O_ACCMODE != syscall.O_RDONLY || flags&syscall.O_TRUNC != 0
	led, repeated := m.redirects[c.Thread]
	if repeated {
		delete(m.redirects, c.Thread)
		// The redirect may be left over from a read that was never tried again.
		if led.face.reserved--; led.face == found && (!writes || found.role != roleReading) {
			return found, nil
		}
		// The kernel has not looked the name up again, as for /dev/stdout.
		tx.leaveIfIdle(led.face)
	}
	if m.suits(found, caller, flags) {
		tx.ensureHistory(f, version{How: store.HowImport})
		if writes && found.role != rolePlain && found.idle() {
			found.become(roleWorking)
			tx.startWorking(found, caller)
		}
		return found, nil
	}
	if repeated || c.Thread == 0 {
		return tx.unseenFace(found, caller, writes), nil
	}
	found.nameCached = false
	tx.lead(c, f, redirect{names: f.Links, caller: caller, writes: writes})
	return nil, syscall.ESTALE
}

// suits reports whether a handle can be opened on the face that the kernel has found.
func (m *Mediator) suits(found *face, caller *process, flags uint32) bool {
	f, mode := found.file, flags&(syscall.O_ACCMODE|syscall.O_TRUNC)
	if !m.kindOf(f).merged() {
		return found.role == rolePlain && !found.retired
	}
	writeOnly := mode&syscall.O_ACCMODE == syscall.O_WRONLY
	switch own := m.ownFace(f, caller); {
	case found.role == rolePlain:
		return false
	case own != nil:
		return own == found && (own.private || writeOnly)
	case mode == syscall.O_RDONLY:
		return found.role == roleReading && !found.retired && (found.idle() || !m.lockedBefore(f))
	default:
		// The usual writer needs no face of its own, as it does not use the cache.
		return writeOnly && found.idle() && ownReadingFace(f, caller) == nil
	}
}

// lead reserves the right face of f for the thread's next lookups.
func (tx *txn) lead(c Caller, f *file, led redirect) *face {
	m := tx.m
	tx.ensureHistory(f, version{How: store.HowImport})
	merged := m.kindOf(f).merged()
	if led.face = nil; merged {
		led.face = m.ownFace(f, led.caller)
	}
	if led.face == nil && merged && led.writes {
		// A process that is the only reader goes on sharing one inode with itself.
		if led.face = ownReadingFace(f, led.caller); led.face == nil {
			led.face = m.newFace(f, roleWorking)
		}
		tx.startWorking(led.face, led.caller)
	}
	if led.face != nil {
		led.face.private = true
	} else if led.face = m.publicFace(f); merged && !led.face.idle() && m.lockedBefore(f) {
		led.face = m.newFace(f, roleReading)
		led.face.retired = true
	}
	if led.face.role == roleReading {
		tx.noteRead(f, led.caller, led.face.shown, false) // the file may change before it comes back
	}
	led.face.reserved++
	led.at = time.Now()
	m.redirects[c.Thread] = led
	return led.face
}

// ledTo returns the face to which a thread that looks up a name is being led, or nil.
func (tx *txn) ledTo(c Caller, dir *file, name string) *face {
	led, ok := tx.m.redirects[c.Thread]
	f := dir.child(name)
	switch {
	case !ok:
		return nil
	case led.face.file == f:
		return led.face
	case len(led.names) > 0 && !slices.Contains(led.names, store.Link{Parent: dir.inode, Name: name}), f != nil && !f.IsRegular():
		return nil // a directory or a symbolic link on the way
	}
	delete(tx.m.redirects, c.Thread)
	led.face.reserved--
	if tx.leaveIfIdle(led.face); f == nil {
		return nil
	}
	return tx.lead(c, f, led)
}

// unseenFace serves a caller that cannot be led anywhere, through a face that
// the kernel does not know. Its handles bypass the cache.
func (tx *txn) unseenFace(found *face, caller *process, writes bool) *face {
	m, f := tx.m, found.file
	if found.role == roleWorking && !found.idle() && (caller.descendsFrom(found.owner) || caller == found.owner) {
		return found
	}
	if !writes && found.role == roleReading && !found.idle() {
		tx.noteRead(f, caller, found.shown, false)
		return found
	}
	// The kernel will set the size of the face that it found by what is written.
	tx.retire(found)
	fc := m.newFace(f, roleReading)
	switch {
	case writes && !caller.known() && f.replacedIn != nil:
		// It found the name just before a save, and cannot be sent to look again.
		tx.startWorking(fc, caller)
		fc.joinStory(f.replacedIn)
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
		return fc.role == roleReading && (!fc.retired || fc.shown == f.Snapshot()) && fc.reserved == 0 && len(fc.handles) > 0 &&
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
		fc.joinStory(tx.m.story(fc.file))
	}
	tx.attrsChangedElsewhere(fc)
}

func (fc *face) joinStory(s *story) {
	fc.leaveStory()
	fc.story, s.working = s, append(s.working, fc)
}

func (fc *face) leaveStory() {
	if fc.story != nil {
		fc.story.working, fc.story = without(fc.story.working, fc), nil
	}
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
		fc.leaveStory()
		fc.showing = &showing{}
	}
	tx.m.dropIfUnused(fc)
}

// writtenBy reports whether p is entitled to see what is unfinished in fc.
func (fc *face) writtenBy(p *process) bool {
	return p == fc.owner || fc.edit != nil && fc.edit.writer == p
}
