package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// binDir holds the built binary while the tests run.
var binDir string

// Main is the whole of TestMain. In a process started by [Dir.Actor] it serves
// file calls instead of running tests.
func Main(m *testing.M) {
	if os.Getenv(actorVariable) != "" {
		serveCalls(os.Stdin, os.Stdout)
		return
	}
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func prepare() (err error) {
	if uid := os.Geteuid(); uid != 0 {
		return fmt.Errorf("the integration tests need root, not uid %d: run scripts/test", uid)
	}
	if os.Getenv(namespaceVariable) == "" {
		return restartInMountNamespace()
	}
	if binDir, err = publicTempDir(); err != nil {
		return err
	}
	return errors.Join(os.Unsetenv(namespaceVariable), provideFUSEDevice(binDir))
}

// publicTempDir makes a directory that other users can enter, with a path
// short enough for a socket below it.
func publicTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "rxm")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Long reports whether the long runs were asked for with REASONIX_MOUNT_LONG=1.
func Long() bool { return os.Getenv("REASONIX_MOUNT_LONG") != "" }

// Scale chooses between a test's size in the short run and in the long one.
func Scale[T any](short, long T) T {
	if Long() {
		return long
	}
	return short
}

// Seed returns the seed for random tests: REASONIX_MOUNT_SEED, or 1.
func Seed(t testing.TB) uint64 {
	t.Helper()
	text := os.Getenv("REASONIX_MOUNT_SEED")
	if text == "" {
		return 1
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, "REASONIX_MOUNT_SEED")
	return seed
}

// Root returns the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	require.NoError(t, err)
	return root
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// Binary returns the path of reasonix-mount, built once, with the race
// detector when the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := testedBinary()
	require.NoError(t, err)
	return path
}

// ReleaseBinary returns a build that never has the race detector, whose shadow
// memory would spoil a measurement.
func ReleaseBinary(t testing.TB) string {
	t.Helper()
	path, err := releaseBinary()
	require.NoError(t, err)
	return path
}

var (
	releaseBinary = sync.OnceValues(func() (string, error) { return build("release") })
	testedBinary  = sync.OnceValues(func() (string, error) {
		info, _ := debug.ReadBuildInfo()
		if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			return build("race", "-race")
		}
		return releaseBinary()
	})
)

func build(variant string, flags ...string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(binDir, variant, "reasonix-mount")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"./cmd/reasonix-mount"})...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build reasonix-mount: %w\n%s", err, output)
	}
	return path, dependOnSources(root)
}

// dependOnSources lists every source directory. `go test` notes what a test
// lists, so a change to the product keeps it from repeating a cached result.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
