package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// memoryBudget is the most anonymous memory that the daemon may hold.
const memoryBudget = 256 << 20

// cappedMount is not yet mounted. Its daemon is the release build, dies if it
// maps much more than the budget, and may spend only so much processor time,
// which a quadratic merge would exceed however idle or busy the machine is.
func cappedMount(t *testing.T) *harness.Mount {
	m := harness.NewMount(t)
	m.Program = harness.ReleaseBinary(t)
	m.Launcher = []string{"prlimit", fmt.Sprint("--data=", 4*memoryBudget), fmt.Sprint("--cpu=", harness.Scale(60, 1200))}
	m.Allow(harness.Scale(10*time.Minute, time.Hour))
	return m
}

func withinBudget(t *testing.T, m *harness.Mount, work func()) {
	peak := m.PeakMemory(work)
	t.Log("peak anonymous memory:", humanize.IBytes(peak))
	assert.LessOrEqual(t, peak, uint64(memoryBudget), "the daemon's anonymous memory")
}

// staleSave opens the transcript to read, lets another process append $2, and
// then saves the file $1 and the lines $3, without holding any of it in memory.
const staleSave = `: < s.jsonl
	sh -c 'printf %s "$0" >> s.jsonl' "$2"
	exec cat "$1" - <<< "${3%?}" > s.jsonl`

func TestHugeTranscript(t *testing.T) {
	t.Parallel()
	source, m := harness.PlainDir(t), cappedMount(t)
	file, err := os.Create(source.Path("huge"))
	require.NoError(t, err)
	require.NoError(t, transcript.NewAuthor(harness.Seed(t), "huge").WriteSession(file, harness.Scale[int64](300<<20, 5<<30)))
	require.NoError(t, file.Close())

	const compare = `cat "$1" - <<< "${2%?}" | cmp - "$3"`
	// 5 GB is past the 2,000,000 lines that are merged: the save stands, and a copy keeps the rest.
	want := harness.Scale(turnA+turnB, turnB)
	m.Start()
	withinBudget(t, m, func() {
		m.Shell(`cp "$1" s.jsonl`, file.Name())
		m.Shell(staleSave, file.Name(), turnA, turnB)
		m.Shell(compare, file.Name(), want, storyFile)
	})
	require.Len(t, m.Copies(), harness.Scale(0, 1))
	for _, name := range m.Copies() {
		m.Shell(compare, file.Name(), turnA, name)
	}
	m.Unmount()
	m.Shell(compare, file.Name(), want, storyFile)
}

func TestManyFiles(t *testing.T) {
	t.Parallel()
	count := harness.Scale(10_000, 100_000)
	m := cappedMount(t)
	name := func(n int) string { return fmt.Sprintf("d%d/s%d.jsonl", n%2*(n%100), n) } // half are in d0
	for n := range count {
		m.Write(name(n), transcript.Turn(name(n)))
	}
	const contents = `find . -name .mount -prune -o -type f -print | sort | xargs cat | cksum`
	imported := m.Shell(contents)

	var final string
	m.Start()
	withinBudget(t, m, func() {
		require.Equal(t, imported, m.Shell(contents))
		require.Len(t, m.List("d0"), count/2)
		writer := m.Actor()
		for n := 0; n < count; n += 25 {
			writer.Append(name(n), turnA)
		}
		m.Shell("mv d0 moved; rm -r d1")
		final = m.Shell(contents)
	})
	require.NotEqual(t, imported, final)
	m.Remount()
	require.Equal(t, final, m.Shell(contents))
	m.Unmount()
	require.Equal(t, final, m.Shell(contents))
}

func TestHardMergesKeepEverything(t *testing.T) {
	t.Parallel()
	const count = 100_000
	same := slices.Repeat([]string{transcript.User("continue")}, count)
	numbered := make([]string, count)
	for n := range numbered {
		numbered[n] = transcript.User(fmt.Sprint("n", n))
	}
	shuffled := slices.Clone(numbered)
	rand.New(rand.NewPCG(harness.Seed(t), 0)).Shuffle(count, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	long := func(word string) string { return transcript.User(strings.Repeat(word, (10<<20)/len(word))) }
	nested := strings.Repeat(`{"message":[`, 500_000) + strings.Repeat("]}", 500_000) + "\n"

	cases := map[string]struct{ loaded, saved []string }{
		"identical lines":  {same, slices.Concat([]string{turnC}, same)},
		"reordered lines":  {numbered, shuffled},
		"10 MB lines":      {[]string{long("one "), long("two ")}, []string{long("one "), long("three "), long("two ")}},
		"absurd nesting":   {[]string{opening, nested}, []string{opening, nested, nested}},
		"one endless line": {[]string{opening}, []string{opening, strings.Repeat("x", harness.Scale(30, 500)<<20) + "\n"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			m := cappedMount(t)
			m.Start()
			m.Write(storyFile, strings.Join(c.loaded, ""))
			submitted := strings.Join(c.saved, "")
			source := harness.PlainDir(t)
			source.Write("submitted", submitted)
			withinBudget(t, m, func() {
				m.Shell(staleSave, source.Path("submitted"), turnB, turnA)
				m.Read(storyFile)
			})

			// Merged, or past a limit for merging: then the save stands and the rest is in a copy.
			content := m.Read(storyFile)
			if copies := m.Copies(); len(copies) > 0 {
				t.Log("not merged: kept in a recovery copy")
				require.True(t, strings.Contains(m.Read(copies[0]), turnB), "the other writer's turn")
			} else {
				require.Equal(t, 1, strings.Count(content, turnB), "the other writer's turn")
				content = strings.Replace(content, turnB, "", 1)
			}
			requireSameBytes(t, submitted+turnA, content)
		})
	}
}
