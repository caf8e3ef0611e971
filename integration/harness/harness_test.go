package harness_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestActorSavesInEveryStyle(t *testing.T) {
	d := harness.PlainDir(t)
	a := d.Actor()
	for _, style := range harness.SaveStyles {
		d.Write("f", "a long first version\n")
		a.Memory = "short\n"
		a.Add("f", style, string(style))
		require.Equal(t, "short\n"+string(style), d.Read("f"))
		require.Equal(t, []string{"f"}, d.List("."))
	}
	a.Exit()
}

func TestActorsAreSeparateProcesses(t *testing.T) {
	d := harness.PlainDir(t)
	a, b := d.Actor(), d.Actor()
	a.Open("f", os.O_RDWR|os.O_CREATE).Flock(syscall.LOCK_EX)
	file := b.Open("f", os.O_RDWR)
	lock := func() { file.Flock(syscall.LOCK_EX | syscall.LOCK_NB) }
	require.ErrorIs(t, b.Try(lock), syscall.EWOULDBLOCK)
	a.Kill()
	require.NoError(t, b.Try(lock))
	b.Signal(syscall.SIGSTOP) // clean-up must cope with a stopped actor
}

func TestPowerCutLosesOnlyUnsyncedData(t *testing.T) {
	d := harness.NewDisk(t, 32<<20)
	d.Shell("echo kept > synced; sync synced .; echo lost > unsynced")
	d.CutPower()
	d.Reboot()
	require.Equal(t, "kept\n", d.Shell("cat *synced"))
}

func TestFullDiskRefusesWrites(t *testing.T) {
	d := harness.NewDisk(t, 32<<20)
	free := d.Fill(0)
	require.ErrorIs(t, os.WriteFile(d.Path("f"), make([]byte, 1<<20), 0o644), syscall.ENOSPC)
	free()
	require.NoError(t, os.WriteFile(d.Path("f"), make([]byte, 1<<20), 0o644))
}
