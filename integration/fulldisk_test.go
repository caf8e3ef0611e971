package integration

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	for _, under := range []struct{ dir, store bool }{{store: true}, {dir: true}, {dir: true, store: true}} {
		t.Run(fmt.Sprintf("%+v", under), func(t *testing.T) {
			t.Parallel()
			disk := harness.NewDisk(t, 512<<20)
			pick := map[bool]*harness.Disk{true: disk}
			m := mountOn(t, pick[under.dir], pick[under.store])
			author := transcript.NewAuthor(harness.Seed(t), "a")
			kept := author.Session(100 << 10)
			for _, name := range []string{"s.jsonl", "removed.jsonl", "purged.jsonl"} {
				m.Write(name, kept)
			}
			m.Start(writeBackOften)
			a := m.Actor()
			// write reports whether the write call itself took a line.
			write := func() bool {
				line := author.Line(50 << 10)
				file := a.Open("s.jsonl", os.O_WRONLY|os.O_APPEND)
				defer file.Close()
				if err := a.Try(func() { file.Write(line) }); err != nil {
					require.ErrorIs(t, err, syscall.ENOSPC)
					return false
				}
				kept += line
				return true
			}

			free := disk.Fill(0)
			harness.Eventually(t, "ENOSPC", func() bool { return !write() })
			require.Equal(t, kept, m.Read("s.jsonl"))
			a.Load("s.jsonl")
			if err := a.Try(func() { a.Add("s.jsonl", harness.ByTruncate, author.TurnText()) }); err == nil {
				kept = a.Memory
			}
			require.Equal(t, kept, m.Read("s.jsonl"), "a save that is refused changes nothing")

			m.Crash()
			require.Equal(t, kept, m.Read("s.jsonl"), "it starts on a full disk")
			a.Remove("removed.jsonl")
			a.Remove("purged.jsonl")
			m.MustRun("purge", m.Path("purged.jsonl"))

			free()
			harness.Eventually(t, "room to write", write)
			m.Unmount()
			require.Equal(t, []string{".mount", "s.jsonl"}, m.List("."))
			require.Equal(t, kept, m.Read("s.jsonl"))
		})
	}
}

func TestUnmountSaysWhenThePlainFilesAreIncomplete(t *testing.T) {
	t.Parallel()
	disk := harness.NewDisk(t, 64<<20)
	m := mountOn(t, disk, nil)
	author := transcript.NewAuthor(1, "a")
	old, tail, other := author.Session(10<<10), author.Session(1<<20), author.Session(1<<20)
	m.Write("grown.jsonl", old)
	m.Write("replaced.txt", old)
	m.Start()
	m.Actor().Append("grown.jsonl", tail)
	m.Write("replaced.txt", other)
	free := disk.Fill(200 << 10)

	result := m.Run("unmount", m.Root)
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "no space left")
	require.Error(t, m.Wait())
	require.Equal(t, old, m.Read("grown.jsonl"), "half a tail is taken back")
	require.Equal(t, old, m.Read("replaced.txt"))

	free()
	m.Start()
	m.Unmount()
	require.Equal(t, old+tail, m.Read("grown.jsonl"))
	require.Equal(t, other, m.Read("replaced.txt"))
}
