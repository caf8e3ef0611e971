package integration

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// fakeSystemctl stands in for the user's service manager, and returns the file that lists its calls.
func fakeSystemctl(t *testing.T, m *harness.Mount, script string) (calls string) {
	t.Helper()
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "body"), []byte("#!/bin/sh\n"+`echo "$*" >> "$0.calls"`+"\n"+script), 0o644))
	// Another test's child could inherit a descriptor that wrote the script, and make it busy.
	m.Output(m.Command("install", filepath.Join(bin, "body"), filepath.Join(bin, "systemctl")))
	m.Env = append(m.Env, "PATH="+bin+":"+os.Getenv("PATH"))
	return filepath.Join(bin, "systemctl.calls")
}

func TestServiceUnitIsAcceptedBySystemd(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	calls := fakeSystemctl(t, m, "")
	dir := m.Path("my 100%h $HOME \"会话\" \\\n[Service]")

	var unit struct{ Unit, File string }
	installed := m.MustRun("service", "install", dir, "--json", "--store", "/s t", "--retention", "7d", "--plain", "a b", "--plain", "%c")
	require.NoError(t, json.Unmarshal([]byte(installed), &unit))

	verify := m.Command("systemd-analyze", "--user", "--man=no", "verify", unit.File)
	require.Equal(t, harness.Result{}, m.Exec(verify))
	// At this level systemd shows the words as it has parsed them, before it turns $$ into $.
	dump := m.Command("systemd-analyze", "--user", "--man=no", "verify", unit.File)
	dump.Env = append(dump.Env, "SYSTEMD_LOG_LEVEL=debug", "LC_ALL=C.UTF-8")
	parsed := m.Output(dump)
	require.Contains(t, parsed, m.Root+`/my 100%h \$\$HOME \"会话\" \\\n[Service]" --foreground "--store=/s t" "--plain=a b" --plain=%c --retention=7d`)
	require.Contains(t, parsed, "Type: notify")
	require.Contains(t, parsed, "Restart: on-failure")

	m.MustRun("service", "remove", dir)
	require.NoFileExists(t, unit.File)
	require.Equal(t, "--user daemon-reload\n--user enable "+unit.Unit+"\n--user start "+unit.Unit+
		"\n--user disable --now "+unit.Unit+"\n--user daemon-reload\n", m.Read(calls))
	require.Contains(t, m.Run("service", "remove", dir).Stderr, "no service is installed")
}

func TestServiceWithoutSystemdSaysWhatToDo(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	fakeSystemctl(t, m, "echo Failed to connect to bus >&2; exit 1")
	result := m.Run("service", "install", m.Root)
	require.Equal(t, 1, result.Code)
	require.Regexp(t, "Failed to connect to bus; without a systemd user session, run the mount command", result.Stderr)
	require.NoDirExists(t, filepath.Join(m.Home, ".config/systemd"))
}

func TestDaemonTellsSystemdWhenItIsReady(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	address := filepath.Join(m.Home, "notify")
	manager, err := net.ListenPacket("unixgram", address)
	require.NoError(t, err)
	defer manager.Close()
	require.NoError(t, manager.SetDeadline(time.Now().Add(time.Minute)))
	next := func() string {
		message := make([]byte, 100)
		n, _, err := manager.ReadFrom(message)
		require.NoError(t, err)
		return string(message[:n])
	}

	m.Env = append(m.Env, "NOTIFY_SOCKET="+address)
	m.Launch()
	require.Equal(t, "READY=1", next())
	require.True(t, m.IsMounted())
	m.Signal(syscall.SIGTERM)
	require.Equal(t, "STOPPING=1", next())
	require.NoError(t, m.Wait())
}
