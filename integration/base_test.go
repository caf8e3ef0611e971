package integration

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// These tests take the rules that choose a save's base in order.

func TestSaveOverAnEmptyFileIsStoredAsItIs(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, "")
		s.a.Add(storyFile, style, turnA)
		s.requireOnly(turnA)
	})
}

func TestReadUnderALockIsTheBase(t *testing.T) {
	t.Parallel()
	locks := []struct {
		name   string
		style  harness.SaveStyle
		counts bool
	}{
		{storyFile, harness.InPlace, true},
		{storyFile, harness.ByTruncate, true},
		{storyFile + ".lock", harness.ByTruncate, true},
		{storyFile + ".lock", harness.ByRename, true},
		{storyFile + ".lease.lock", harness.ByRename, false},
	}
	for _, lock := range locks {
		t.Run(lock.name+" "+string(lock.style), func(t *testing.T) {
			s := newStory(t, opening)
			s.a.Load(storyFile)
			s.b.Append(storyFile, turnB)

			held := s.a.Open(lock.name, os.O_RDONLY|os.O_CREATE)
			held.Flock(syscall.LOCK_EX)
			require.Equal(t, opening+turnB, s.a.Peek(storyFile))
			s.a.Add(storyFile, lock.style, turnA)
			held.Close()

			if lock.counts {
				s.requireWithCopy(opening+turnA, turnB)
			} else {
				s.requireOnly(opening + turnB + turnA)
			}
		})
	}
}

func TestPeekingDoesNotLicenseADelete(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening)
		s.a.Load(storyFile)
		s.b.Append(storyFile, turnB)
		s.a.Peek(storyFile)
		s.a.Add(storyFile, style, turnA)
		s.requireOnly(opening + turnB + turnA)
	})
}

func TestReloadingMovesTheBase(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening)
		s.a.Load(storyFile)
		s.b.Append(storyFile, turnB)
		s.a.Load(storyFile)
		s.b.Append(storyFile, turnC)
		s.a.Add(storyFile, style, turnA)
		s.requireOnly(opening + turnB + turnC + turnA)
	})
}

func TestLatestReadIsTheBaseWithoutRoles(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		const first, done, queued = `{"job":1}` + "\n", `{"job":2}` + "\n", `{"job":3}` + "\n"
		s := newStory(t, first)
		s.a.Load(storyFile)
		s.b.Append(storyFile, done)
		s.a.Peek(storyFile)
		s.b.Append(storyFile, queued)
		s.a.Save(storyFile, style)
		s.requireOnly(first + queued)
	})
}

func TestPipelinesReadIsTheBase(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening+turnA)
	s.Shell(`cat s.jsonl | grep -v '"A' > t
		sh -c 'printf %s "$0" >> s.jsonl' "$1"
		mv t s.jsonl`, turnB)
	s.requireWithCopy(opening+turnB, turnA)
}

func TestBlindSaveThatExtendsAKnownVersionMerges(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		s := newStory(t, opening)
		s.b.Load(storyFile)
		s.b.Add(storyFile, style, turnB)
		s.a.Add(storyFile, style, opening+turnA)
		s.requireOnly(opening + turnB + turnA)
	})
}

func TestBlindSaveDoesNotDoubleItsWritersOwnAppends(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		bare := func(text string) string { return `{"role":"user","content":"` + text + `"}` + "\n" }
		s := newStory(t, bare("start"))
		s.b.Append(storyFile, bare("go on"))
		s.a.Append(storyFile, bare("mine"))
		s.a.Append(storyFile, bare("forgotten"))
		s.a.Add(storyFile, style, bare("start")+bare("mine")+bare("go on"))
		s.requireOnly(bare("start") + bare("go on") + bare("mine") + bare("forgotten") + bare("go on"))
	})
}

func TestSharedSystemPromptIsNoKnownVersion(t *testing.T) {
	t.Parallel()
	prompt := transcript.Message{Role: "system", Content: "Be brief."}.Line()
	s := newStory(t, prompt)
	s.b.Load(storyFile)
	s.b.Add(storyFile, harness.ByRename, turnB)
	s.a.Add(storyFile, harness.ByRename, prompt+turnA)
	s.requireWithCopy(prompt+turnA, turnB)
}

func TestBlindSaveReplacesAndLeavesACopy(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"cp", "mv", "install"} {
		t.Run(command, func(t *testing.T) {
			s := newStory(t, opening)
			s.b.Append("other", turnB)
			s.Shell(command + " other s.jsonl")
			s.requireWithCopy(turnB, opening)

			require.Equal(t, opening, s.Shell("cat s-recovery-*; rm s-recovery-*"))
			s.requireOnly(turnB)
		})
	}
}

func TestRenameUsesTheViewsOfWhoeverWroteTheFile(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening+turnC)
	s.a.Load(storyFile)
	s.a.Memory = opening + turnA
	s.a.Save("next", harness.ByTruncate)
	s.a.Exit()
	s.b.Append(storyFile, turnB)
	s.b.Peek(storyFile)
	s.b.Rename("next", storyFile)
	s.requireOnly(opening + turnA + turnB)
}

// The writer replaces a turn, so nothing but a remembered view can explain its save.
func TestViewsSurviveTheDaemon(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]func(*harness.Mount){"remount": (*harness.Mount).Remount, "crash": (*harness.Mount).Crash} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, opening+turnC)
			s.a.Load(storyFile)
			s.b.Append(storyFile, turnB)
			restart(s.Mount)
			s.a.Memory = opening
			s.a.Add(storyFile, harness.ByRename, turnA)
			s.requireOnly(opening + turnA + turnB)
		})
	}
}

func TestAppendExtendsAView(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.b.Append(storyFile, turnB)
	s.a.Append(storyFile, turnA)
	s.a.Add(storyFile, harness.ByRename, turnA+turnC)
	s.requireOnly(opening + turnB + turnA + turnC)
}

func TestRemovalEndsAFile(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.b.Append(storyFile, turnB)
	s.b.Remove(storyFile)
	s.a.Add(storyFile, harness.ByTruncate, turnA)
	s.requireOnly(opening + turnA)
}
