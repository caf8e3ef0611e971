package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Dir is a directory and the means to work in it. Names are relative to it
// unless they are absolute. A call that fails ends the test.
type Dir struct {
	// Root is the directory's path.
	Root string
	// Env is added to the environment of every process started here.
	Env []string

	t testing.TB
}

// PlainDir returns an ordinary directory, to compare a mount with.
func PlainDir(t testing.TB) *Dir { return DirAt(t, t.TempDir()) }

// DirAt returns the means to work in a directory that exists.
func DirAt(t testing.TB, root string) *Dir { return &Dir{Root: root, t: t} }

// Path returns the absolute path of name.
func (d *Dir) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Root, name)
}

// Read returns a file's content, read by the test process.
func (d *Dir) Read(name string) string {
	d.t.Helper()
	content, err := os.ReadFile(d.Path(name))
	require.NoError(d.t, err)
	return string(content)
}

// Write makes or rewrites a file from the test process, with its directories.
func (d *Dir) Write(name, content string) {
	d.t.Helper()
	require.NoError(d.t, os.MkdirAll(filepath.Dir(d.Path(name)), 0o755))
	require.NoError(d.t, os.WriteFile(d.Path(name), []byte(content), 0o644))
}

// List returns the sorted names in a directory; "." is the root.
func (d *Dir) List(name string) []string {
	d.t.Helper()
	entries, err := os.ReadDir(d.Path(name))
	require.NoError(d.t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Copies returns the recovery copies that the root lists, without sidecars.
func (d *Dir) Copies() []string {
	d.t.Helper()
	var copies []string
	for _, name := range d.List(".") {
		if strings.Contains(name, "-recovery-") && strings.Count(name, ".") == 1 {
			copies = append(copies, name)
		}
	}
	return copies
}

// Eventually waits until done reports true, and ends the test if that takes
// far longer than it should on a busy machine.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting: %s", what)
	}
}
