package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

func TestDivergedSavesMerge(t *testing.T) {
	t.Parallel()
	edit := func(text string) string {
		return transcript.Message{ID: "n", Role: "user", Content: text}.Line()
	}
	pieces := strings.NewReplacer(
		"m", opening, "A", turnA, "B", turnB, "o", turnC, " ", "",
		"n1", edit("edited once"), "n2", edit("edited otherwise"), "n", edit("original"),
		"sum1", transcript.User("a summary"), "sum2", transcript.User("another summary"),
		"u", transcript.User("build it"), "call", transcript.Call("c1"), "result", transcript.Result("c1", "ok"),
		"go", transcript.User("continue"), "a", transcript.Assistant("one way"), "b", transcript.Assistant("another way"),
	)
	cases := []struct{ why, base, current, submitted, want, copied string }{
		{"new turns go last", "m", "m A", "m B", "m A B", ""},
		{"a stale autosave changes nothing", "m", "m A", "m", "m A", ""},
		{"a turn is continued in place", "m u call", "m u call B", "m u call result", "m u call result B", ""},
		{"equal lines are two messages", "m", "m go a", "m go b", "m go a go b", ""},
		{"compaction keeps an unseen turn", "m n", "m n A", "sum1", "sum1 A", ""},
		{"compaction stands", "m n", "sum1", "m n B", "sum1 B", ""},
		{"a rewind stands", "m n", "m", "m n B", "m B", ""},
		{"a result brings its call", "m u call", "m", "m u call result", "m u call result", ""},
		{"an edit and an append", "m n", "m n A", "m n1", "m n1 A", ""},
		{"an edit beats a delete", "m n", "m", "m n1", "m n1", ""},
		{"a continued turn stays whole", "m u call", "m u call result", "m", "m u call result", ""},
		{"the later edit wins", "m n", "m n1", "m n2", "m n2", "n1"},
		{"the later summary wins", "m n o", "sum1", "sum2", "sum2", "sum1"},
	}
	for i, c := range cases {
		t.Run(c.why, func(t *testing.T) {
			s := newStory(t, pieces.Replace(c.base))
			s.a.Load(storyFile)
			s.b.Load(storyFile)
			s.a.Memory, s.b.Memory = pieces.Replace(c.current), pieces.Replace(c.submitted)
			s.a.Save(storyFile, harness.ByRename)
			s.requireOnly(s.a.Memory)
			s.b.Save(storyFile, harness.SaveStyles[i%len(harness.SaveStyles)])
			if c.copied == "" {
				s.requireOnly(pieces.Replace(c.want))
			} else {
				s.requireWithCopy(pieces.Replace(c.want), pieces.Replace(c.copied))
			}
		})
	}
}

func TestAutosaveKeepsTheTurnsOfAJobThatExited(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening)
		app, job := s.a, s.b
		app.Load(storyFile)
		job.Load(storyFile)
		job.Add(storyFile, style, turnB)
		job.Exit()
		app.Save(storyFile, style)
		s.requireOnly(opening + turnB)
		app.Add(storyFile, style, turnA)
		app.Add(storyFile, style, turnC)
		s.requireOnly(opening + turnB + turnA + turnC)
	})
}

func TestRewriteIsPrivateUntilItEnds(t *testing.T) {
	t.Parallel()
	for name, publish := range map[string]func(*harness.File){"close": (*harness.File).Close, "fsync": (*harness.File).Sync} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, opening+turnC)
			s.a.Load(storyFile)
			file := s.a.Open(storyFile, os.O_WRONLY|os.O_TRUNC)
			require.Equal(t, opening+turnC, s.b.Peek(storyFile))
			require.Empty(t, s.a.Peek(storyFile))

			file.Write(opening + turnA[:10])
			require.Equal(t, opening+turnA[:10], s.a.Peek(storyFile))
			s.b.Append(storyFile, turnB)
			s.requireOnly(opening + turnC + turnB)

			file.Write(turnA[10:])
			publish(file)
			s.requireOnly(opening + turnA + turnB) // A took the place of C
		})
	}
}

func TestOverlappingRewritesBothLand(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening+turnC)
	s.a.Load(storyFile)
	s.b.Load(storyFile)
	first, second := s.a.Open(storyFile, os.O_WRONLY|os.O_TRUNC), s.b.Open(storyFile, os.O_WRONLY|os.O_TRUNC)
	first.Write(opening)
	second.Write(opening)
	first.Write(turnC + turnA)
	first.Close()
	s.requireOnly(opening + turnC + turnA)
	second.Write(turnC + turnB)
	second.Close()
	s.requireOnly(opening + turnC + turnA + turnB)
}

func TestNewTranscriptStreamsWholeLines(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	stream := m.Actor().Open(storyFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	stream.Write(turnA + turnB[:10])
	require.Equal(t, turnA, m.Read(storyFile))
	stream.Write(turnB[10:])
	require.Equal(t, turnA+turnB, m.Read(storyFile))
}

func TestOpenReaderKeepsAWholeVersion(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening+turnC)
		reader := s.b.Open(storyFile, os.O_RDONLY)
		s.a.Load(storyFile)
		s.a.Memory = transcript.User("a summary")
		s.a.Save(storyFile, style)
		require.Contains(t, []string{opening + turnC, s.a.Memory}, reader.ReadAll())
	})
}

func TestRecreatingANameIsASave(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.b.Append(storyFile, turnB)
	s.a.Remove(storyFile)
	s.a.Add(storyFile, harness.ByTruncate, turnA)
	s.requireOnly(opening + turnB + turnA)
	require.Empty(t, s.List(".mount/trash"))
}

func TestVimSavesOneVersion(t *testing.T) {
	t.Parallel()
	for _, backupCopy := range []string{"no", "yes"} {
		t.Run("backupcopy="+backupCopy, func(t *testing.T) {
			s := newStory(t, opening+turnA)
			s.Shell(`vim -es -N -u NONE -i NONE -c "set writebackup backupskip= backupdir=. backupcopy=$1" -c '%s/A\./edited/' -c wq s.jsonl`, backupCopy)
			s.requireOnly(opening + strings.Replace(turnA, "A.", "edited", 1))
			require.Equal(t, []string{storyFile}, s.List("."))
			require.Equal(t, []string{"1", "2"}, s.List(".mount/history/s.jsonl"))
			require.Equal(t, opening+turnA, s.Read(".mount/history/s.jsonl/1"))
			require.Empty(t, s.List(".mount/trash"))
		})
	}
}

func TestStaleAutosaveMakesNoVersion(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening)
		s.a.Load(storyFile)
		s.b.Load(storyFile)
		s.b.Add(storyFile, style, turnB)
		s.a.Save(storyFile, style)
		s.requireOnly(opening + turnB)
		require.Equal(t, []string{"1", "2"}, s.List(".mount/history/s.jsonl"))
	})
}

func TestRewritingInPlaceKeepsTheInodeNumber(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	inode := func() uint64 {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Stat(s.Path(storyFile), &stat))
		return stat.Ino
	}
	want := inode()
	s.a.Load(storyFile)
	s.b.Append(storyFile, turnB)
	s.a.Add(storyFile, harness.ByTruncate, turnA)
	require.Equal(t, want, inode())
	s.a.Add(storyFile, harness.InPlace, turnC)
	require.Equal(t, want, inode())
	s.Remount()
	require.Equal(t, want, inode())
}

func TestOddBytesAreCarriedThrough(t *testing.T) {
	t.Parallel()
	repeated := `{"uuid":"u1","role":"user","content":"again"}` + "\n"
	cases := map[string]string{
		"repeated uuid":  repeated + repeated + `{"uuid":"u1","role":"assistant","content":"same id"}` + "\n",
		"line separator": `{"role":"user","content":"a` + "\u2028b\u2029c\u0085" + `"}` + "\n",
		"lone surrogate": `{"role":"user","content":"\ud83d and \udc00"}` + "\n",
		"invalid UTF-8":  `{"role":"user","content":"` + "\xff\xc0" + `"}` + "\n",
		"CRLF":           strings.ReplaceAll(turnC, "\n", "\r\n"),
		"blank and text": turnC + "\n\nnot JSON\n\n",
		"10 MB line":     transcript.User(strings.Repeat("ten megabytes in a line. ", 420_000)),
	}
	for name, odd := range cases {
		t.Run(name, func(t *testing.T) {
			const byteOrderMark = "\ufeff"
			s := newStory(t, byteOrderMark+opening)
			s.b.Append(storyFile, odd)
			s.a.Load(storyFile)
			s.b.Append(storyFile, odd)
			want := byteOrderMark + opening + odd + odd
			requireSameBytes(t, want, s.Read(storyFile))

			s.a.Add(storyFile, harness.ByRename, turnA)
			s.a.Add(storyFile, harness.ByTruncate, turnB)
			requireSameBytes(t, want+turnA+turnB, s.Read(storyFile))
			require.Empty(t, s.Copies())
			s.Unmount()
			requireSameBytes(t, want+turnA+turnB, s.Read(storyFile))
		})
	}
}
