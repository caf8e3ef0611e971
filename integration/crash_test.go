package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/socket"
)

// A crashWorker is a process that outlives many daemons. It repeats step until
// one fails, and verify then holds the next daemon to what it was told.
type crashWorker struct {
	step   func() error
	verify func()
}

// promises are lines that a worker has tried to write, and which of them it was told are kept.
type promises struct {
	tried []string
	kept  map[string]bool
}

func (p *promises) try(line string) { p.tried = append(p.tried, line) }

func (p *promises) keep(lines ...string) {
	if p.kept == nil {
		p.kept = map[string]bool{}
	}
	for _, line := range lines {
		p.kept[line] = true
	}
}

// requireIn checks that text has each kept line once, no other twice, and all in order.
func (p *promises) requireIn(t *testing.T, name, text string) {
	t.Helper()
	require.True(t, transcript.Whole(text), "%s is torn", name)
	places := map[string][]int{}
	for i, line := range transcript.Lines(text) {
		places[line] = append(places[line], i)
	}
	last := -1
	for _, line := range p.tried {
		if at := places[line]; len(at) > 0 || p.kept[line] {
			require.Len(t, at, 1, "times that %s holds %s", name, line)
			require.Greater(t, at[0], last, "in %s, out of order: %s", name, line)
			last = at[0]
		}
	}
}

// crashSaver loads a session once and then saves from memory, so that it
// depends on its view surviving every crash.
func crashSaver(t *testing.T, m *harness.Mount, name string, style harness.SaveStyle) crashWorker {
	a := m.Actor()
	a.Load(name)
	var p promises
	return crashWorker{
		step: func() error {
			turn := transcript.Turn(fmt.Sprint(style, " ", len(p.tried)))
			for _, line := range transcript.Lines(turn) {
				p.try(line)
			}
			err := a.Try(func() { a.Add(name, style, turn) })
			if err == nil {
				p.keep(p.tried...)
			}
			return err
		},
		verify: func() { p.requireIn(t, name, m.Read(name)) },
	}
}

func crashAppender(t *testing.T, m *harness.Mount, name, who string) crashWorker {
	a := m.Actor()
	var p promises
	return crashWorker{
		step: func() error {
			line := transcript.User(fmt.Sprint(who, " ", len(p.tried)))
			p.try(line)
			err := a.Try(func() { a.Append(name, line) })
			if err == nil {
				p.keep(line)
			}
			return err
		},
		verify: func() { p.requireIn(t, name, m.Read(name)) },
	}
}

// crashShuffler keeps one plain file, rewrites it, and moves it between two
// directories. Write-back that mistook its own work would bring an old one back.
func crashShuffler(t *testing.T, m *harness.Mount, dirs [2]string) crashWorker {
	a := m.Actor()
	version := func(n int) string { return strings.Repeat(fmt.Sprintln(n), 500) }
	m.Write(dirs[0]+"/file", version(0))
	m.Shell(`mkdir "$1"`, dirs[1])
	at, tried, kept := 0, 0, 0
	return crashWorker{
		step: func() error {
			tried++
			a.Memory = version(tried)
			if err := a.Try(func() { a.Save(dirs[at]+"/file", harness.ByRename) }); err != nil {
				return err
			}
			kept, at = tried, 1-at
			return a.Try(func() { a.Rename(dirs[1-at]+"/file", dirs[at]+"/file") })
		},
		verify: func() {
			found := strings.Fields(m.Shell(`find "$@" -name file -o -name '*-recovery-*'`, dirs[:]...))
			require.Len(t, found, 1)
			at = slices.Index(dirs[:], strings.TrimSuffix(found[0], "/file"))
			require.Contains(t, []string{version(kept), version(tried)}, m.Read(found[0]))
			if m.Read(found[0]) == version(tried) {
				kept = tried
			}
		},
	}
}

// crashForker writes recovery copies, which are folded and expire, and now and
// then continues them.
func crashForker(t *testing.T, m *harness.Mount, dir string) crashWorker {
	a := m.Actor()
	start := transcript.Turn("start")
	m.Write(dir+"/s.jsonl", start)
	// The recover command would clear a dead mount, and let the other workers at the plain files.
	daemon := socket.Client{StoreDir: m.Store()}
	var p promises
	return crashWorker{
		step: func() error {
			line := transcript.User(fmt.Sprint("fork ", len(p.tried)))
			p.try(line)
			a.Memory = start + line
			if err := a.Try(func() { a.Save(fmt.Sprintf("%s/s-recovery-%016x.jsonl", dir, len(p.tried)), harness.ByRename) }); err != nil {
				return err
			}
			p.keep(line)
			if len(p.tried)%5 != 0 {
				return nil
			}
			episodes, err := daemon.Episodes(t.Context(), api.EpisodesRequest{Path: dir})
			if err == nil && len(episodes.Items) > 0 {
				_, err = daemon.Decide(t.Context(), api.Decision{Episode: episodes.Items[0].ID, Action: api.Continue})
			}
			return err
		},
		verify: func() {
			session, listed := m.Read(dir+"/s.jsonl"), m.Shell(`cat "$1"/*.jsonl`, dir)
			for _, line := range p.tried {
				require.LessOrEqual(t, strings.Count(session, line), 1, line)
				require.True(t, !p.kept[line] || strings.Contains(listed, line), "no listed file holds %s", line)
			}
		},
	}
}

// crashPurger keeps the store collecting and compacting around a file that must stay.
func crashPurger(t *testing.T, m *harness.Mount) crashWorker {
	a, daemon := m.Actor(), socket.Client{StoreDir: m.Store()}
	author := transcript.NewAuthor(harness.Seed(t), "purged")
	kept := author.Session(100 << 10)
	m.Write("bystander.jsonl", kept)
	m.Shell("sync bystander.jsonl")
	return crashWorker{
		step: func() error {
			a.Memory = kept + author.Session(100<<10)
			if err := a.Try(func() { a.Save("purged.jsonl", harness.ByTruncate); a.Remove("purged.jsonl") }); err != nil {
				return err
			}
			_, err := daemon.Purge(t.Context(), api.PurgeRequest{Path: "purged.jsonl"})
			return err
		},
		verify: func() {
			require.Equal(t, kept, m.Read("bystander.jsonl"))
			m.Shell("rm -f purged.jsonl") // or the next save would displace it
		},
	}
}

func crashWorkers(t *testing.T, m *harness.Mount) []crashWorker {
	m.Write("saved.jsonl", transcript.Turn("start"))
	m.Write("appended.jsonl", "")
	workers := []crashWorker{
		crashAppender(t, m, "appended.jsonl", "a"), crashAppender(t, m, "appended.jsonl", "b"),
		crashShuffler(t, m, [2]string{"here", "there"}), crashForker(t, m, "forks"), crashPurger(t, m),
	}
	for _, style := range harness.SaveStyles {
		workers = append(workers, crashSaver(t, m, "saved.jsonl", style))
	}
	return workers
}

// workUntil runs the workers until each has failed, which stop must bring about.
func workUntil(workers []crashWorker, stop func()) {
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() {
			for w.step() == nil {
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	stop()
	running.Wait()
}

func pauseUpTo(random *rand.Rand, most time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(most))))
}

func TestKillingTheDaemonLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	const kills = 20
	for story := range harness.Scale(1, 50) {
		t.Run(fmt.Sprint(story), func(t *testing.T) {
			random := rand.New(rand.NewPCG(harness.Seed(t), uint64(story)))
			flags := []string{writeBackOften, "--retention=1s", "--throttle-window=1s"}
			m := harness.Mounted(t, flags...)
			workers := crashWorkers(t, m)
			for range kills {
				workUntil(workers, func() {
					pauseUpTo(random, 300*time.Millisecond)
					m.Kill()
				})
				m.Start(flags...)
				for _, w := range workers {
					w.verify()
				}
			}
			require.Empty(t, m.Copies(), "nothing here conflicts")
			m.Remount()
			for _, w := range workers {
				w.verify()
			}
		})
	}
}

func TestKillingTheDaemonInImportAndWriteBack(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(harness.Seed(t), 0))
	const change = `
		for d in a b c; do
			mkdir -p $d
			for f in {1..30}; do echo "{\"round\":$1}" >> $d/$f.jsonl; echo $1 > $d/$f.txt; done
		done
		rm -rf old; mv c old; ln -sfn $1 link`
	m := harness.NewMount(t)
	// Each kill falls within the time that the same work took when left alone.
	m.Shell(change, "0")
	began := time.Now()
	m.Start()
	starting := time.Since(began)
	m.Shell(change, "1")
	began = time.Now()
	m.Unmount()
	stopping := time.Since(began)

	for round := range harness.Scale(5, 100) {
		m.Shell(change, fmt.Sprint(2*round+2))
		want := inventory(m.Dir)
		m.Launch()
		pauseUpTo(random, starting)
		m.Kill()
		m.Start()
		require.Equal(t, want, inventory(m.Dir), "after a kill in import")

		m.Shell(change, fmt.Sprint(2*round+3))
		want = inventory(m.Dir)
		m.Signal(syscall.SIGTERM)
		pauseUpTo(random, stopping)
		m.Kill()
		m.Start()
		require.Equal(t, want, inventory(m.Dir), "after a kill in write-back")
		m.Unmount()
		require.Equal(t, want, inventory(m.Dir), "underneath")
	}
}

func TestMountCommandClearsADeadMount(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("s.jsonl", transcript.Turn("kept"))
	m.Kill()
	require.ErrorIs(t, syscall.Statfs(m.Root, new(syscall.Statfs_t)), syscall.ENOTCONN)
	m.MustRun(m.Root)
	require.Equal(t, transcript.Turn("kept"), m.Read("s.jsonl"))
}
