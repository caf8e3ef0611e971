package bench

import (
	"os"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
)

// The filesystems, in the order of the table's columns.
const (
	onMount = iota
	onExt4
	onBindfs
	onGocryptfs
	filesystemCount
)

// newMount is not mounted yet. Checking gigabytes is left to the tests.
func newMount(b *testing.B) *harness.Mount {
	m := harness.NewMount(b)
	m.SkipCheck = true
	m.Allow(30 * time.Minute)
	return m
}

func mounted(b *testing.B) *harness.Mount {
	m := newMount(b)
	m.Start()
	return m
}

// filesystems returns an empty directory on each, all with default settings and on one disk.
func filesystems(b *testing.B) [filesystemCount]*harness.Dir {
	under := harness.PlainDir(b)
	under.Shell(`mkdir ext4 bound cipher; echo benchmark > password; gocryptfs -q -init -scryptn 10 -passfile password cipher`)
	return [...]*harness.Dir{
		onMount:     mounted(b).Dir,
		onExt4:      harness.DirAt(b, under.Path("ext4")),
		onBindfs:    mountPeer(b, "bindfs", "-f", under.Path("bound")),
		onGocryptfs: mountPeer(b, "gocryptfs", "-q", "-fg", "-passfile", under.Path("password"), under.Path("cipher")),
	}
}

func mountPeer(b *testing.B, program string, args ...string) *harness.Dir {
	dir := harness.PlainDir(b)
	server := dir.Command(program, append(args, dir.Root)...)
	server.Stderr = os.Stderr
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		_ = server.Wait() // killed as the row ends
		require.NoError(b, unix.Unmount(dir.Root, unix.MNT_DETACH))
	})
	harness.Eventually(b, program+" to mount", func() bool { return must(mountinfo.Mounted(dir.Root)) })
	return dir
}
