package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

var asNobody = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}

// nobodyRuns runs a script as another user, with $1 the mount and $2 its store.
func nobodyRuns(m *harness.Mount, script string) harness.Result {
	argv := slices.Concat(asNobody, []string{"env", "LC_ALL=C", "sh", "-ec", script, "sh", m.Root, m.Store()})
	cmd := m.Command(argv[0], argv[1:]...)
	cmd.Dir = "/"
	return m.Exec(cmd)
}

// publicMount leaves it to the product to keep others out: the way there is open.
func publicMount(t *testing.T, flags ...string) *harness.Mount {
	m := harness.NewMount(t)
	m.SetDataHome(m.Home)
	require.NoError(t, os.Chmod(m.Home, 0o755))
	m.Start(flags...)
	m.Write(storyFile, opening)
	m.Shell("cat s.jsonl; ls -lR . .mount") // what the kernel has cached must not leak either
	return m
}

func requireDenied(t *testing.T, m *harness.Mount, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		result := nobodyRuns(m, script)
		require.NotZero(t, result.Code, script)
		require.Regexp(t, "(?i)permission denied|not permitted|mounted by another user", result.Stderr, script)
		require.NotContains(t, result.Stdout, "opening", script)
	}
}

func TestOtherUsersAreKeptOut(t *testing.T) {
	t.Parallel()
	m := publicMount(t)
	requireDenied(t, m, `ls "$1"`, `cat "$1/s.jsonl"`, `touch "$1/new"`, `cat "$1/.mount/status.json"`,
		`ls "$2"`, `stat "$2/control.sock"`, `reasonix-mount show "$1/s.jsonl"`)
	require.NotZero(t, nobodyRuns(m, `reasonix-mount unmount "$1"`).Code)
	require.Equal(t, opening, m.Read(storyFile))
}

func TestAllowOtherEnforcesModesAndOwners(t *testing.T) {
	t.Parallel()
	m := publicMount(t, "--allow-other")
	m.Write("private.jsonl", opening)
	m.Shell("chmod 600 private.jsonl; mkdir -m 1777 shared; mkdir -m 700 closed; touch shared/roots closed/file")

	require.Equal(t, opening, nobodyRuns(m, `cat "$1/s.jsonl"`).Stdout)
	require.Zero(t, nobodyRuns(m, `umask 027; echo {} > "$1/shared/own.jsonl"; echo [] > "$1/shared/own.jsonl"`).Code)
	require.Equal(t, "65534:65534 640\n[]\n", m.Shell("stat -c '%u:%g %a' shared/own.jsonl; cat shared/own.jsonl"))

	requireDenied(t, m,
		`cat "$1/private.jsonl"`, `: > "$1/s.jsonl"`, `echo {} >> "$1/s.jsonl"`, `rm -f "$1/s.jsonl"`,
		`mv -f "$1/shared/own.jsonl" "$1/s.jsonl"`, `chmod 666 "$1/s.jsonl"`, `chown 0 "$1/shared/own.jsonl"`,
		`rm -f "$1/shared/roots"`, `cat "$1/closed/file"`, `touch "$1/new"`,
		`ls "$1/.mount"`, `cat "$1/.mount/status.json"`, `cat "$1/.mount/history/private.jsonl/1"`,
		`ls "$2"`, `reasonix-mount show "$1/private.jsonl"`)
	require.Equal(t, opening, m.Read(storyFile))
}

func TestRecoveryCopyIsAsPrivateAsItsSource(t *testing.T) {
	t.Parallel()
	m := publicMount(t, "--allow-other")
	m.Shell("chmod 600 s.jsonl")
	m.Actor().Add(storyFile, harness.ByTruncate, turnA)
	require.Equal(t, turnA, m.Read(storyFile))
	require.Len(t, m.Copies(), 1)
	requireDenied(t, m, `cat "$1"/s-recovery-*.jsonl`)
}

func TestOrdinaryUsersMountMerges(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Write(storyFile, opening)
	m.Shell(`chown -R 65534:65534 . "$HOME"`)
	m.Launcher = asNobody
	m.Start()
	m.Env = append(m.Env, "THEIRS="+turnA, "OURS="+turnB)
	result := nobodyRuns(m, `cd "$1"; bash -c 'mapfile lines < s.jsonl
		(printf %s "$THEIRS" >> s.jsonl)
		printf %s "${lines[@]}" "$OURS" > s.jsonl'
		cd /; reasonix-mount unmount "$1"`)
	require.Zero(t, result.Code, result.Stderr)
	require.NoError(t, m.Wait())
	require.Equal(t, opening+turnA+turnB, m.Read(storyFile))
}

var inOwnPidNamespace = []string{"unshare", "--pid", "--fork", "--kill-child"}

// Each writer is pid 1 to itself, as in a container.
func TestWritersInContainersMerge(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	turns := sixWritersSave(t, s.Mount, 10, false, inOwnPidNamespace...)
	requireTurnsOnce(t, s.Read(storyFile), opening, turns)
	require.Empty(t, s.Copies())
}

// A daemon in a container sees every caller outside it as pid 0.
func TestCallersThatCannotBeToldApartLoseNothing(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Launcher = inOwnPidNamespace
	m.Start()
	m.Launcher = nil
	m.Write(storyFile, opening)
	turns := sixWritersSave(t, m, 10, false)

	listed, err := filepath.Glob(m.Path("*.jsonl"))
	require.NoError(t, err)
	var kept []string
	for _, path := range listed {
		content := m.Read(path)
		require.True(t, transcript.Whole(content), path)
		tags := transcript.Tags(content)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(tags))), len(tags), "%s has doubled lines", path)
		kept = append(kept, tags...)
	}
	require.Subset(t, kept, transcript.Tags(opening+strings.Join(slices.Concat(turns...), "")))
}
