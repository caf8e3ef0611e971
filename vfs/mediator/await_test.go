package mediator

import (
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
)

// closeAndStall closes a descriptor, lets the daemon stand still for a minute,
// and has the Release served just after the next call.
func (r *copyRig) closeAndStall(handle uint64) {
	require.NoError(r.t, r.Flush(Caller{}, handle, 0))
	time.Sleep(time.Minute)
	time.AfterFunc(time.Millisecond, func() { assert.NoError(r.t, r.Release(handle)) })
}

func TestClosedSaveIsSeenAfterTheDaemonStoodStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSession(t)
		writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
		require.NoError(t, r.Write(knownCaller, writer, []byte(turnAbout("other")), 0, 0, false))
		r.closeAndStall(writer)
		r.lookUp(Caller{}, "s.jsonl")
		require.Equal(t, turnAbout("other"), r.read("s.jsonl"))
	})
}

func TestClosedSaveIsSeenByAnOpenThatFoundAReplacedInode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSession(t)
		writer := r.open(Caller{}, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
		replaced := r.lookUp(knownCaller, "s.jsonl")
		r.write("s.jsonl", turnAbout("first")+turnAbout("second"))
		require.NoError(t, r.Write(Caller{}, writer, []byte(turnAbout("other")), 0, 0, false))
		r.closeAndStall(writer)
		_, err := r.Open(knownCaller, replaced, syscall.O_RDONLY)
		require.ErrorIs(t, err, syscall.ESTALE)
		require.Equal(t, turnAbout("other"), r.read("s.jsonl"))
	})
}

func TestClosedLockIsFreeAfterTheDaemonStoodStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSession(t)
		r.write("lock", "")
		first, second := r.open(Caller{}, "lock", syscall.O_RDWR), r.open(Caller{}, "lock", syscall.O_RDWR)
		require.NoError(t, r.SetLock(Caller{}, first, Lock{Owner: 1, Type: syscall.F_WRLCK, Flock: true}, nil))
		r.closeAndStall(first)
		require.NoError(t, r.SetLock(Caller{}, second, Lock{Owner: 2, Type: syscall.F_WRLCK, Flock: true}, nil))
	})
}

func TestLateReleaseIsNotOvertakenByItsWritersNextSave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCopyRig(t, api.DefaultSettings())
		r.lastNumber = 1 << 50 // no file that this process has open has such an inode number
		r.write("s.jsonl", turnAbout("first"))
		require.NoError(t, r.Release(r.open(knownCaller, "s.jsonl", syscall.O_RDONLY)))
		late := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
		require.NoError(t, r.Write(knownCaller, late, []byte(turnAbout("first")+turnAbout("second")), 0, 0, false))
		require.NoError(t, r.Flush(knownCaller, late, 0))
		time.AfterFunc(5*time.Second, func() { assert.NoError(t, r.Release(late)) })

		r.write("s.jsonl", turnAbout("first")+turnAbout("second")+turnAbout("other"))
		r.appendTo(knownCaller, r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_APPEND), turnAbout("third"))
		time.Sleep(time.Minute)
		require.Equal(t, turnAbout("first")+turnAbout("second")+turnAbout("other")+turnAbout("third"), r.read("s.jsonl"))
	})
}

func TestClosedDuplicateDelaysReadersOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSession(t)
		writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
		require.NoError(t, r.Flush(Caller{}, writer, 0))
		closed := time.Now()
		for range 10 {
			r.lookUp(Caller{}, "s.jsonl")
		}
		require.Equal(t, releasePatience+lastCall, time.Since(closed))
	})
}
