package harness

// File is a descriptor that an [Actor] holds.
type File struct {
	actor *Actor
	path  string
	fd    int
}

// Open opens a file with the flags of [os.OpenFile].
func (a *Actor) Open(name string, flags int) *File {
	a.dir.t.Helper()
	path := a.dir.Path(name)
	return &File{actor: a, path: path, fd: a.do(call{Op: opOpen, Path: path, Flags: flags}).Number}
}

func (f *File) do(c call) reply {
	f.actor.dir.t.Helper()
	c.FD, c.Path = f.fd, f.path
	return f.actor.do(c)
}

// Write writes text at the descriptor's position.
func (f *File) Write(text string) { f.do(call{Op: opWrite, Data: text}) }

// WriteAt writes text at an offset.
func (f *File) WriteAt(text string, offset int64) {
	f.do(call{Op: opWriteAt, Data: text, Offset: offset})
}

// ReadAll reads from the start of the file to its end, leaving the position alone.
func (f *File) ReadAll() string { return f.do(call{Op: opReadAll}).Data }

// SeekTo sets the descriptor's position.
func (f *File) SeekTo(offset int64) { f.do(call{Op: opSeek, Offset: offset}) }

// Truncate sets the file's size.
func (f *File) Truncate(size int64) { f.do(call{Op: opTruncate, Offset: size}) }

// Sync calls fsync.
func (f *File) Sync() { f.do(call{Op: opSync}) }

// Flock calls flock with LOCK_EX, LOCK_SH or LOCK_UN, and perhaps LOCK_NB.
func (f *File) Flock(how int) { f.do(call{Op: opFlock, Flags: how}) }

// Lock waits for an fcntl lock on the whole file: F_WRLCK, F_RDLCK or F_UNLCK.
func (f *File) Lock(kind int) { f.do(call{Op: opLock, Flags: kind}) }

// Close closes the descriptor.
func (f *File) Close() { f.do(call{Op: opClose}) }
