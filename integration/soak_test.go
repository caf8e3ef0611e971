package integration

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// 64 writers work in rounds. Each round has new sessions and leaves nothing
// listed, so whatever the daemon holds more of than before is a leak.
func TestSoak(t *testing.T) {
	m := harness.Mounted(t, "--retention", "1m")
	m.Allow(harness.Scale(10*time.Minute, time.Hour))
	random := rand.New(rand.NewPCG(harness.Seed(t), 0))
	writers := make([]*harness.Actor, 64)
	for i := range writers {
		writers[i] = m.Actor()
	}

	var memory []uint64
	var descriptors []int
	end := time.Now().Add(harness.Scale(15*time.Second, 30*time.Minute))
	for round := 0; round < 6 || time.Now().Before(end); round++ {
		soakRound(t, m, writers, random.Uint64())
		for range 8 {
			i := random.IntN(len(writers))
			writers[i].Exit()
			writers[i] = m.Actor()
		}
		memory, descriptors = append(memory, m.AnonymousMemory()), append(descriptors, m.Descriptors())
	}

	// A dump is the one way to count goroutines from outside. It ends the daemon.
	m.Signal(syscall.SIGQUIT)
	require.Error(t, m.Wait())
	goroutines := len(regexp.MustCompile(`(?m)^goroutine \d+ `).FindAllString(m.Log(), -1))
	m.Start()

	third := len(memory) / 3
	early, late := slices.Max(memory[:third]), slices.Max(memory[2*third:])
	fewDescriptors, manyDescriptors := slices.Max(descriptors[:third]), slices.Max(descriptors[2*third:])
	t.Logf("%d rounds; memory %s early and %s late; descriptors %d and %d; %d goroutines at the end",
		len(memory), humanize.IBytes(early), humanize.IBytes(late), fewDescriptors, manyDescriptors, goroutines)
	if harness.Long() { // the short run ends while the daemon's caches are still filling
		assert.LessOrEqual(t, late, early*5/4, "memory grows")
	}
	assert.LessOrEqual(t, manyDescriptors, fewDescriptors+len(writers), "descriptors grow")
	assert.Positive(t, goroutines)
	assert.Less(t, goroutines, 100, "goroutines stay after the work is done")
}

// soakRound has eight writers to a session, which peek, reload, append and save.
func soakRound(t *testing.T, m *harness.Mount, writers []*harness.Actor, seed uint64) {
	const writersPerSession = 8
	dir := fmt.Sprintf("round-%x", seed)
	var sessions sync.WaitGroup
	for group := range slices.Chunk(writers, writersPerSession) {
		name := fmt.Sprintf("%s/s%d.jsonl", dir, group[0].Pid)
		start := transcript.NewAuthor(seed, name).Session(20 << 10)
		m.Write(name, start)
		sessions.Go(func() {
			turns, steps := make([][]string, len(group)), make([][]string, len(group))
			var running sync.WaitGroup
			for i, writer := range group {
				running.Go(func() { turns[i], steps[i] = soakWrite(t, writer, name, seed+uint64(writer.Pid)) })
			}
			running.Wait()
			whole := false
			defer func() {
				if !whole {
					t.Logf("steps: %v\nmessages: %v\n%s", steps, transcript.Tags(m.Read(name)), m.MustRun("log", m.Path(name)))
				}
			}()
			requireTurnsOnce(t, m.Read(name), start, turns)
			whole = true
		})
	}
	sessions.Wait()
	require.False(t, t.Failed())
	require.Len(t, m.List(dir), len(writers)/writersPerSession, "no copies, no temporary files")
	m.Shell(`rm -r "$1"`, dir)
}

func soakWrite(t *testing.T, writer *harness.Actor, name string, seed uint64) (turns, steps []string) {
	random, author := rand.New(rand.NewPCG(seed, 0)), transcript.NewAuthor(seed, fmt.Sprint("p", writer.Pid))
	writer.Load(name)
	steps = append(steps, fmt.Sprint(writer.Pid, ":"))
	for range harness.Scale(3, 20) {
		turn := author.TurnText()
		turns = append(turns, turn)
		switch random.IntN(6) {
		case 0:
			writer.Load(name)
			steps = append(steps, "load")
		case 1:
			require.True(t, transcript.Whole(writer.Peek(name)), "a torn read")
			steps = append(steps, "peek")
		case 2:
			writer.Append(name, turn)
			writer.Memory, steps = writer.Memory+turn, append(steps, "append")
			continue
		}
		style := pick(random, harness.SaveStyles)
		writer.Add(name, style, turn)
		steps = append(steps, string(style))
	}
	return turns, steps
}
