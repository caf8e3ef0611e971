package integration

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

const forAppending = os.O_WRONLY | os.O_APPEND

func TestAppendSurvivesAStaleSave(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening)
		s.a.Load(storyFile)
		s.b.Append(storyFile, turnB)
		s.a.Add(storyFile, style, turnA)
		s.requireOnly(opening + turnB + turnA)
	})
}

func TestOpenAppenderFollowsSaves(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening+turnC)
		log := s.a.Open(storyFile, forAppending)
		s.b.Load(storyFile)
		s.b.Memory = turnB
		s.b.Save(storyFile, style)
		s.requireOnly(turnB)
		log.Write(turnA)
		s.requireOnly(turnB + turnA)
	})
}

func TestOpenAppenderFollowsAPlainRename(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	log := s.a.Open(storyFile, forAppending)
	s.b.Rename(storyFile, "old.jsonl")
	s.Actor().Append(storyFile, turnB)
	log.Write(turnA)
	log.Close()
	require.Equal(t, opening+turnA, s.Read("old.jsonl"))
	s.requireOnly(turnB)
}

func TestOpenAppenderStaysWithARemovedFile(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	log := s.a.Open(storyFile, os.O_RDWR|os.O_APPEND)
	s.b.Remove(storyFile)
	s.Actor().Append(storyFile, turnB)
	log.Write(turnA)
	require.Equal(t, opening+turnA, log.ReadAll())
	log.Close()
	s.requireOnly(turnB)
}

func TestAppendInTheMiddleOfARecreatingSaveIsKept(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	log := s.a.Open(storyFile, os.O_WRONLY|os.O_APPEND)
	s.b.Load(storyFile)
	s.b.Save(storyFile, harness.ByRename)
	s.b.Remove(storyFile)
	log.Write(turnA)
	s.b.Add(storyFile, harness.ByTruncate, turnB)
	log.Close()
	s.requireWithCopy(opening+turnB, turnA)
}

// The descriptor of a plain file writes through the kernel's cache.
func TestOpenLogIsRenamedIntoATranscript(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.Write("log", opening)
	log := s.a.Open("log", os.O_WRONLY|os.O_APPEND)
	s.b.Rename("log", "log.jsonl")
	log.Write(turnA)
	log.Write(turnB)
	log.Close()
	require.Equal(t, opening+turnA+turnB, s.Read("log.jsonl"))
}

func TestAppendedLineGoesBackIntoItsTurn(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	asked, answered := transcript.User("build it")+transcript.Call("c1"), transcript.Result("c1", "ok")+transcript.Assistant("built")
	s.a.Append(storyFile, asked)
	s.b.Append(storyFile, turnB)
	s.a.Append(storyFile, answered)
	s.requireOnly(opening + asked + answered + turnB)
}

func TestLinkedLinesStayInOrderOfArrival(t *testing.T) {
	t.Parallel()
	line := func(id, parent, role string) string {
		return fmt.Sprintf(`{"uuid":%q,"parentUuid":%q,"message":{"role":%q,"content":"text"}}`+"\n", id, parent, role)
	}
	root, asked, other, answered := line("r", "", "user"), line("a1", "r", "user"), line("b1", "r", "user"), line("a2", "a1", "assistant")
	s := newStory(t, root)
	s.a.Append(storyFile, asked)
	s.b.Append(storyFile, other)
	s.a.Append(storyFile, answered)
	s.requireOnly(root + asked + other + answered)
}

func TestCompleteTailGetsItsNewline(t *testing.T) {
	t.Parallel()
	s := newStory(t, strings.TrimSuffix(opening, "\n"))
	require.Equal(t, strings.TrimSuffix(opening, "\n"), s.b.Peek(storyFile))
	for _, turn := range []string{turnA, turnB, turnC} {
		s.a.Append(storyFile, turn)
	}
	s.requireOnly(opening + turnA + turnB + turnC)
}

func TestRecordAndNewlineInTwoCalls(t *testing.T) {
	t.Parallel()
	ours, theirs := transcript.User("ours"), transcript.User("theirs")
	record := strings.TrimSuffix(ours, "\n")
	requireTwoCleanLines := func(s story) {
		require.Contains(s.t, []string{opening + ours + theirs, opening + theirs + ours}, s.Read(storyFile))
		require.Empty(s.t, s.Copies())
	}
	t.Run("one descriptor", func(t *testing.T) {
		s := newStory(t, opening)
		log := s.a.Open(storyFile, forAppending)
		log.Write(record)
		s.b.Append(storyFile, theirs)
		log.Write("\n")
		requireTwoCleanLines(s)
	})
	t.Run("opened for each call", func(t *testing.T) {
		s := newStory(t, opening)
		s.a.Append(storyFile, record)
		s.b.Append(storyFile, theirs)
		s.a.Append(storyFile, "\n")
		requireTwoCleanLines(s)
	})
}

func TestHalfALineIsVisibleOnlyToItsWriter(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	log := s.a.Open(storyFile, forAppending)
	log.Write(turnA[:10])
	require.Equal(t, opening, s.b.Peek(storyFile))
	require.Equal(t, opening+turnA[:10], s.a.Peek(storyFile))
	require.Equal(t, opening, s.b.Peek(storyFile))
	log.Write(turnA[10:])
	s.requireOnly(opening + turnA)
}

func TestLargeAppendsNeverMix(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	lines := make([][]string, 4)
	var running sync.WaitGroup
	for i := range lines {
		log := s.Actor().Open(storyFile, forAppending)
		author := transcript.NewAuthor(harness.Seed(t), fmt.Sprint("w", i))
		pieceSize := []int{4 << 20, 65536, 8192, 5000}[i]
		for _, size := range []int{100, 1500 << 10, 5000, 70 << 10, 300 << 10, 100} {
			lines[i] = append(lines[i], author.Line(size))
		}
		running.Go(func() {
			for rest := strings.Join(lines[i], ""); rest != ""; rest = rest[min(pieceSize, len(rest)):] {
				log.Write(rest[:min(pieceSize, len(rest))])
			}
			log.Close()
		})
	}
	running.Wait()
	requireTurnsOnce(t, s.Read(storyFile), opening, lines)
}
