package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

func TestOpenRewriteOutlivesTheDaemonInACopy(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.a.Open(storyFile, os.O_WRONLY|os.O_TRUNC).Write(turnA)
	time.Sleep(3 * time.Second) // the promise is one second
	s.Crash()
	s.requireWithCopy(opening, turnA)
}

func TestAppendsToADocumentShowAtOnce(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	a, b := m.Actor().Open("log.json", os.O_WRONLY|os.O_APPEND|os.O_CREATE), m.Actor().Open("log.json", os.O_WRONLY|os.O_APPEND)
	a.Write("{\"a\":1}\n")
	b.Write("{\"b\":1}\n")
	a.Write("{\"a\":2}\n")
	require.Equal(t, "{\"a\":1}\n{\"b\":1}\n{\"a\":2}\n", m.Read("log.json"))
	require.Empty(t, m.Copies())
}

// After a run of whole lines, the closes of an appender are no longer reported.
func TestSeasonedAppenderMayStillSplitALine(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(story, *harness.File) string{
		"close": func(_ story, f *harness.File) string { f.Close(); return `{"half":` },
		"kill":  func(s story, _ *harness.File) string { s.a.Kill(); return "" },
		"crash": func(s story, f *harness.File) string { f.Close(); s.Crash(); return `{"half":` },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, opening)
			for range 20 {
				s.a.Append(storyFile, turnA)
			}
			file := s.a.Open(storyFile, os.O_WRONLY|os.O_APPEND)
			file.Write(`{"half":`)
			tail := end(s, file)
			require.Equal(t, opening+strings.Repeat(turnA, 20)+tail, s.Read(storyFile))
		})
	}
}

func TestALockMovesOnlyItsHolderToTheNewVersion(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	writer := s.Actor()
	locked := writer.Open(storyFile, os.O_RDONLY)
	locked.Flock(syscall.LOCK_SH)
	locked.Close()
	locker, bystander := s.a.Open(storyFile, os.O_RDONLY), s.b.Open(storyFile, os.O_RDONLY)
	writer.Memory = turnC
	writer.Save(storyFile, harness.ByTruncate)
	locker.Flock(syscall.LOCK_SH)
	require.Equal(t, turnC, locker.ReadAll())
	require.Equal(t, opening, bystander.ReadAll())
}
