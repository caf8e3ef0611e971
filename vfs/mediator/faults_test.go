package mediator

import (
	"os"
	"strconv"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
)

var (
	knownCaller = Caller{Thread: os.Getpid()}
	// hiddenCaller has a thread id that /proc does not show, as with hidepid.
	hiddenCaller = Caller{Thread: 1 << 30}
)

func newSession(t *testing.T) *copyRig {
	r := newCopyRig(t, api.DefaultSettings())
	r.write("s.jsonl", turnAbout("first"))
	return r
}

func (r *copyRig) lookUp(c Caller, name string) uint64 {
	entry, err := r.Lookup(c, RootFace, name)
	require.NoError(r.t, err)
	return entry.Face
}

// open tries a second time after ESTALE, as the kernel does.
func (r *copyRig) open(c Caller, name string, flags uint32) uint64 {
	opened, err := r.Open(c, r.lookUp(c, name), flags)
	if err != nil {
		require.ErrorIs(r.t, err, syscall.ESTALE)
		opened, err = r.Open(c, r.lookUp(c, name), flags)
		require.NoError(r.t, err)
	}
	return opened.Handle
}

func (r *copyRig) appendTo(c Caller, handle uint64, text string) {
	require.NoError(r.t, r.Write(c, handle, []byte(text), 0, syscall.O_APPEND, false))
}

func TestPanicFailsOnlyItsOwnChange(t *testing.T) {
	for name, fault := range map[string]func(*txn) error{
		"with the lock":    func(*txn) error { panic("fault") },
		"without the lock": func(tx *txn) error { return tx.unlocked(func() error { panic("fault") }) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newSession(t)
			require.ErrorIs(t, r.serve(func(tx *txn) error {
				tx.hold(r.resolve("s.jsonl"))
				return fault(tx)
			}), errPanic)
			r.write("s.jsonl", turnAbout("first")+turnAbout("second"))
			require.NoError(t, r.reclaim())
			require.Equal(t, turnAbout("first")+turnAbout("second"), r.read("s.jsonl"))
		})
	}
}

func TestPanicInAMergeFreesTheLockAndKeepsTheSave(t *testing.T) {
	r := newSession(t)
	exclusive := Lock{Owner: 1, Type: syscall.F_WRLCK, Flock: true}
	writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
	require.NoError(t, r.SetLock(knownCaller, writer, exclusive, nil))
	require.NoError(t, r.Write(knownCaller, writer, []byte(turnAbout("other")), 0, 0, false))
	require.NoError(t, r.Flush(knownCaller, writer, 0))
	r.parsed = nil
	require.ErrorIs(t, r.Release(writer), errPanic)

	exclusive.Owner++
	require.NoError(t, r.SetLock(Caller{}, r.open(Caller{}, "s.jsonl", syscall.O_RDONLY), exclusive, nil))
	r.restart()
	require.Contains(t, r.read("s.jsonl"), turnAbout("other"))
}

// lockedPages is a kernel in which a page stays locked until the channel is closed.
type lockedPages struct {
	noKernel
	unlocked chan struct{}
}

func (k lockedPages) DropPages(uint64, int64, int64) { <-k.unlocked }

func TestReleaseDoesNotWaitForAPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, kernel := newSession(t), lockedPages{unlocked: make(chan struct{})}
		defer close(kernel.unlocked)
		r.Attach(kernel)
		r.open(Caller{}, "s.jsonl", syscall.O_RDONLY)
		writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_APPEND)
		r.appendTo(knownCaller, writer, "{}")
		released := make(chan error, 1)
		go func() { released <- r.Release(writer) }()
		synctest.Wait()
		require.Len(t, released, 1)
		require.NoError(t, <-released)
	})
}

// oldKernel cannot map a handle that bypasses its cache, like Linux 5.15.
type oldKernel struct{ noKernel }

func (oldKernel) MapsDirectIO() bool { return false }

func TestOpeningToRewriteInPlaceIsNoReadOnAnOldKernel(t *testing.T) {
	r := newSession(t)
	r.Attach(oldKernel{})
	require.NoError(t, r.Release(r.open(knownCaller, "s.jsonl", syscall.O_RDONLY)))
	r.write("s.jsonl", turnAbout("first")+turnAbout("unseen"))

	require.NoError(t, r.Release(r.open(knownCaller, "s.jsonl", syscall.O_RDWR)))
	views := r.story(r.resolve("s.jsonl")).writers[r.threads[knownCaller.Thread].process].views
	require.Len(t, views, 1)
}

func TestSyncedPartOfARewriteOutlivesTheNextWrite(t *testing.T) {
	r := newSession(t)
	writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
	synced := turnAbout("other") + `{"role":`
	require.NoError(t, r.Write(knownCaller, writer, []byte(synced), 0, 0, false))
	require.NoError(t, r.Fsync(writer))
	require.NoError(t, r.Write(knownCaller, writer, []byte(`"user"`), int64(len(synced)), 0, false))

	r.restart()
	require.Equal(t, turnAbout("first"), r.read("s.jsonl"))
	copies := r.copies()
	require.Len(t, copies, 1)
	require.Contains(t, r.read(copies[0]), turnAbout("other"))
}

func TestHiddenCallersLineStaysWhole(t *testing.T) {
	r := newSession(t)
	writer := r.open(hiddenCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_APPEND)
	r.appendTo(hiddenCaller, writer, `{"role":`)
	r.appendTo(hiddenCaller, writer, `"user"}`+"\n")
	require.NoError(t, r.Release(writer))
	require.Equal(t, turnAbout("first")+`{"role":"user"}`+"\n", r.read("s.jsonl"))
}

func TestWriterIsNotLedByAnAbandonedRead(t *testing.T) {
	r := newSession(t)
	stale := r.lookUp(knownCaller, "s.jsonl")
	require.NoError(t, r.Release(r.open(Caller{}, "s.jsonl", syscall.O_WRONLY)))
	_, err := r.Open(knownCaller, stale, syscall.O_RDONLY)
	require.ErrorIs(t, err, syscall.ESTALE)

	writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_APPEND)
	r.appendTo(knownCaller, writer, turnAbout("second"))
	require.NoError(t, r.Release(writer))
	require.Equal(t, turnAbout("first")+turnAbout("second"), r.read("s.jsonl"))
}

func TestOpenThroughASymlinkDuringASaveIsStaleOnlyOnce(t *testing.T) {
	r := newSession(t)
	_, err := r.Make(Caller{}, RootFace, "latest", NewFile{Mode: syscall.S_IFLNK, Target: "s.jsonl"})
	require.NoError(t, err)
	replaced := r.lookUp(knownCaller, "s.jsonl")
	r.write("s.jsonl", turnAbout("first")+turnAbout("second"))
	_, err = r.Open(knownCaller, replaced, syscall.O_RDWR)
	require.ErrorIs(t, err, syscall.ESTALE)

	r.lookUp(knownCaller, "latest")
	_, err = r.Open(knownCaller, r.lookUp(knownCaller, "s.jsonl"), syscall.O_RDWR)
	require.NoError(t, err)
}

func TestPlainWriteThroughAnUnseenFaceReachesOtherReaders(t *testing.T) {
	r := newSession(t)
	r.write("notes", "old")
	stale := r.lookUp(Caller{}, "notes")
	r.faces[stale].retired = true
	writer, err := r.Open(Caller{}, stale, syscall.O_WRONLY)
	require.NoError(t, err)
	cached := r.lookUp(knownCaller, "notes")
	r.appendTo(Caller{}, writer.Handle, " and new")
	require.NoError(t, r.Release(writer.Handle))
	_, err = r.Open(knownCaller, cached, syscall.O_RDONLY)
	require.ErrorIs(t, err, syscall.ESTALE)
}

func TestLinksEndBeforeTheirRecordIsTooLarge(t *testing.T) {
	r := newSession(t)
	r.write("notes", "text")
	notes := r.lookUp(Caller{}, "notes")
	for n := 1; n < maxLinks; n++ {
		_, err := r.Link(Caller{}, notes, RootFace, strconv.Itoa(n))
		require.NoError(t, err)
	}
	_, err := r.Link(Caller{}, notes, RootFace, "one more")
	require.ErrorIs(t, err, syscall.EMLINK)
}
