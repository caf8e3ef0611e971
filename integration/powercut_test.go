package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// mountOn returns a mount whose directory and store lie on the given disks; nil is the ordinary one.
func mountOn(t *testing.T, dirDisk, storeDisk *harness.Disk) *harness.Mount {
	t.Helper()
	m := harness.NewMount(t)
	if dirDisk != nil {
		m.Root = dirDisk.Path("dir")
		require.NoError(t, os.Mkdir(m.Root, 0o755))
		dirDisk.Shell("sync -f .")
	}
	if storeDisk != nil {
		m.SetDataHome(storeDisk.Path("data"))
	}
	return m
}

// powerWriter writes numbered versions of one file. After a cut the file must
// be one of them, and none older than the last that write called durable.
func powerWriter(t *testing.T, m *harness.Mount, name string, version func(int) string, write func(a *harness.Actor, n int) (durable bool)) crashWorker {
	m.Write(name, version(0))
	m.Shell(`sync "$1"`, name)
	a := m.Actor()
	a.Load(name)
	tried, kept := 0, 0
	return crashWorker{
		step: func() error {
			tried++
			a.Memory = version(tried)
			var durable bool
			err := a.Try(func() { durable = write(a, tried) })
			if err == nil && durable {
				kept = tried
			}
			return err
		},
		verify: func() {
			// The machine went down, so the writer starts again from what it finds.
			a.Exit()
			a = m.Actor()
			a.Load(name)
			for tried > kept && a.Memory != version(tried) {
				tried--
			}
			require.Equal(t, version(tried), a.Memory, "%s is none of its versions since %d, which was synced", name, kept)
		},
	}
}

func powerWriters(t *testing.T, m *harness.Mount) []crashWorker {
	line := func(n int) string { return transcript.User(fmt.Sprint("message ", n)) }
	growing := func(n int) string {
		var text strings.Builder
		for i := range n + 1 {
			text.WriteString(line(i))
		}
		return text.String()
	}
	rewritten := func(n int) string {
		return `{"n":` + strconv.Itoa(n) + `,"pad":"` + strings.Repeat("x", n%7*3000) + `"}`
	}
	saving := func(name string, version func(int) string, style harness.SaveStyle) crashWorker {
		return powerWriter(t, m, name, version, func(a *harness.Actor, _ int) bool {
			a.Save(name, style)
			return style == harness.ByDurableRename
		})
	}
	return []crashWorker{
		crashPurger(t, m),
		saving("s.jsonl", growing, harness.ByDurableRename),
		saving("s.jsonl.meta", rewritten, harness.ByTruncate),
		saving("unsynced.jsonl", growing, harness.ByTruncate),
		saving("settings.json", rewritten, harness.ByTruncate),
		saving("plain.bin", rewritten, harness.ByDurableRename),
		powerWriter(t, m, "appended.jsonl", growing, func(a *harness.Actor, n int) bool {
			file := a.Open("appended.jsonl", os.O_WRONLY|os.O_APPEND)
			defer file.Close()
			file.Write(line(n))
			if n%3 == 0 {
				file.Sync()
			}
			return n%3 == 0
		}),
	}
}

func TestPowerCutsKeepWhatWasSyncedAndTearNothing(t *testing.T) {
	t.Parallel()
	for story := range harness.Scale(1, 20) {
		t.Run(fmt.Sprint(story), func(t *testing.T) {
			random := rand.New(rand.NewPCG(harness.Seed(t), uint64(story)))
			disk := harness.NewDisk(t, 1<<30)
			m := mountOn(t, disk, disk)
			m.Start(writeBackOften)
			workers := powerWriters(t, m)
			for range 10 {
				workUntil(workers, func() {
					pauseUpTo(random, 400*time.Millisecond)
					// Stopped first, or the daemon would go on answering for a disk that is gone.
					m.Signal(syscall.SIGSTOP)
					disk.CutPower()
					m.Kill()
				})
				m.Detach()
				disk.Reboot()
				m.Start(writeBackOften)
				for _, w := range workers {
					w.verify()
				}
				require.Empty(t, textOfCopies(m), "write-back took its own work for another writer's")
				m.MustRun("check", m.Root)
			}
		})
	}
}

func TestPowerCutAfterUnmountKeepsThePlainFiles(t *testing.T) {
	t.Parallel()
	disk := harness.NewDisk(t, 256<<20)
	m := mountOn(t, disk, nil)
	for _, script := range []string{makeEveryKindOfFile, `echo more >> a/b/c/random.bin; echo new > tool; rm nothing`} {
		m.Start()
		m.Shell(script)
		want := inventory(m.Dir)
		m.Unmount()
		disk.CutPower()
		disk.Reboot()
		require.Equal(t, want, inventory(m.Dir))
	}
}

func TestPowerCutAfterImportKeepsWhatTheMountShowed(t *testing.T) {
	t.Parallel()
	disk := harness.NewDisk(t, 256<<20)
	m := mountOn(t, disk, nil)
	m.Write("s.jsonl", transcript.Turn("never synced by its writer"))
	m.Start()
	uncover(m)
	disk.CutPower()
	disk.Reboot()
	m.Start()
	require.Equal(t, transcript.Turn("never synced by its writer"), m.Read("s.jsonl"))
}
