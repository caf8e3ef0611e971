package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

func TestSignalsUnmountCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		m := harness.Mounted(t)
		m.Write("s.jsonl", transcript.Turn("one"))
		m.Signal(signal)
		require.NoError(t, m.Wait())
		require.False(t, m.IsMounted())
		require.Equal(t, transcript.Turn("one"), m.Read("s.jsonl"))
	}
}

func TestBusyMountIsNamedAndStillEndsOnSIGTERM(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	agent := m.Actor()
	agent.Open("s.jsonl", os.O_WRONLY|os.O_CREATE|os.O_APPEND).Write(transcript.Turn("one"))

	refused := m.Run("unmount", m.Root)
	require.Equal(t, 1, refused.Code)
	require.Contains(t, refused.Stderr, fmt.Sprintf("(pid %d, dir/s.jsonl)", agent.Pid))
	require.True(t, m.IsMounted())

	m.Signal(syscall.SIGTERM)
	require.NoError(t, m.Wait())
	require.False(t, m.IsMounted())
	require.Equal(t, transcript.Turn("one"), m.Read("s.jsonl"))
}

func TestProcessesOnThePlainFilesBlockMountingAndChanges(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("s.jsonl", transcript.Turn("one"))
	m.Unmount()
	reader := m.Actor()
	reader.Open("s.jsonl", os.O_RDONLY)

	for _, hold := range []func(*harness.Actor){
		func(a *harness.Actor) { a.Open("s.jsonl", os.O_WRONLY|os.O_APPEND) },
		func(a *harness.Actor) { a.Open("s.jsonl", os.O_RDONLY).Flock(syscall.LOCK_EX) },
	} {
		agent := m.Actor()
		hold(agent)
		for _, args := range [][]string{{m.Root}, {"reset", m.Path("s.jsonl")}} {
			refused := m.Run(args...)
			require.Equal(t, 1, refused.Code)
			require.Contains(t, refused.Stderr, fmt.Sprintf("(pid %d, dir/s.jsonl)", agent.Pid))
			require.NotContains(t, refused.Stderr, fmt.Sprintf("pid %d,", reader.Pid))
		}
		require.Equal(t, transcript.Turn("one"), m.MustRun("show", m.Path("s.jsonl")), "reading is allowed")
		agent.Exit()
	}
	m.Start()
}

func TestDeadMountIsClearedByMountAndByUnmount(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("s.jsonl", transcript.Turn("one"))
	m.Kill()

	m.MustRun(m.Root)
	require.Equal(t, transcript.Turn("one"), m.Read("s.jsonl"))
	m.Write("t.jsonl", transcript.Turn("two"))
	var status api.Status
	require.NoError(t, json.Unmarshal([]byte(m.MustRun("status", m.Root, "--json")), &status))
	require.NoError(t, syscall.Kill(status.PID, syscall.SIGKILL))

	m.MustRun("unmount", m.Root)
	require.False(t, m.IsMounted())
	require.Equal(t, transcript.Turn("one"), m.Read("s.jsonl"))
	require.Equal(t, transcript.Turn("two"), m.Read("t.jsonl"))
}

func TestDaemonCanBeKilledAsItsMountAppears(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	for attempt := range 20 {
		m.Launch()
		for deadline := time.Now().Add(time.Minute); !m.IsMounted(); {
			require.True(t, time.Now().Before(deadline), "the daemon did not mount")
		}
		time.Sleep(time.Duration(attempt) * 50 * time.Microsecond)
		m.Kill()
		m.MustRun("unmount", m.Root)
	}
}

func TestCommandsOnAnUnmountedDirectoryTakeTurns(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("s.jsonl", transcript.Turn("one"))
	m.Unmount()
	shown := m.Shell(`for i in 1 2 3; do reasonix-mount show s.jsonl & done; wait`)
	require.Equal(t, transcript.Turn("one")+transcript.Turn("one")+transcript.Turn("one"), shown)
}
