package integration

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// A counter that only comes out right if the lock excludes, and if each holder
// reads the last one's write through a descriptor that it opened long before.
func TestLockedUpdatesAreExact(t *testing.T) {
	t.Parallel()
	locks := map[string]func(*harness.File) (unlock func()){
		"flock": func(f *harness.File) func() {
			f.Flock(syscall.LOCK_EX)
			return func() { f.Flock(syscall.LOCK_UN) }
		},
		"fcntl": func(f *harness.File) func() {
			f.Lock(syscall.F_WRLCK)
			return func() { f.Lock(syscall.F_UNLCK) }
		},
	}
	for _, name := range []string{"count.jsonl", "count.json", "count.txt"} {
		for kind, lock := range locks {
			t.Run(name+" "+kind, func(t *testing.T) {
				const counter, writers, rounds = `{"count":%d}` + "\n", 4, 25
				m := harness.Mounted(t)
				m.Write(name, fmt.Sprintf(counter, 0))
				var running sync.WaitGroup
				for range writers {
					file := m.Actor().Open(name, os.O_RDWR)
					running.Go(func() {
						defer file.Close()
						for range rounds {
							unlock := lock(file)
							var count int
							_, err := fmt.Sscanf(file.ReadAll(), counter, &count)
							require.NoError(t, err)
							file.Truncate(0)
							file.WriteAt(fmt.Sprintf(counter, count+1), 0)
							unlock()
						}
					})
				}
				running.Wait()
				require.Equal(t, fmt.Sprintf(counter, writers*rounds), m.Read(name))
				require.Empty(t, m.Copies())
			})
		}
	}
}

func TestLockOutlastsARewriteInPlace(t *testing.T) {
	t.Parallel()
	for _, style := range []harness.SaveStyle{harness.ByTruncate, harness.InPlace} {
		t.Run(string(style), func(t *testing.T) {
			s := newStory(t, opening+turnC)
			held, waiting := s.a.Open(storyFile, os.O_RDONLY), s.b.Open(storyFile, os.O_RDONLY)
			require.Equal(t, opening+turnC, waiting.ReadAll())
			held.Flock(syscall.LOCK_EX)
			s.a.Load(storyFile)
			s.a.Memory = turnA
			s.a.Save(storyFile, style)

			for _, file := range []*harness.File{waiting, s.b.Open(storyFile, os.O_RDONLY)} {
				require.ErrorIs(t, s.b.Try(func() { file.Flock(syscall.LOCK_EX | syscall.LOCK_NB) }), syscall.EWOULDBLOCK)
			}
			held.Close()
			waiting.Flock(syscall.LOCK_EX)
			require.Equal(t, turnA, waiting.ReadAll())
		})
	}
}

func TestLocksEndWithTheirProcess(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	held := s.a.Open(storyFile, os.O_RDWR)
	held.Flock(syscall.LOCK_EX)
	held.Lock(syscall.F_WRLCK)
	s.a.Kill()
	next := s.b.Open(storyFile, os.O_RDWR)
	next.Flock(syscall.LOCK_EX)
	next.Lock(syscall.F_WRLCK)
	require.Equal(t, opening, next.ReadAll())
}

func TestWaitForALockCanBeInterrupted(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	held := s.a.Open(storyFile, os.O_RDONLY)
	held.Flock(syscall.LOCK_SH)
	require.Equal(t, 75, s.Exec(s.Script("flock --timeout 0.2 --conflict-exit-code 75 s.jsonl true")).Code)
	s.Shell("flock --shared s.jsonl true")
	held.Close()
	s.Shell("flock s.jsonl true")
}

// The shell opens the file, flock(1) locks it and exits, and others do the work.
func TestShellsShareATranscriptUnderFlock(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write(storyFile, `{"count":0}`+"\n")
	m.Shell(`for writer in 1 2 3; do
			for round in {1..10}; do
				( flock 9; line=$(cat s.jsonl); echo "{\"count\":$(( ${line//[^0-9]/} + 1 ))}" > s.jsonl ) 9< s.jsonl
			done &
		done
		wait`)
	require.Equal(t, `{"count":30}`+"\n", m.Read(storyFile))
}
