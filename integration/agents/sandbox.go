package agents

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
)

// sandbox is what every agent gets: a closed network with a model in it, a home
// and a workspace.
type sandbox struct {
	// Provider is the agent's model.
	Provider *Provider
	// Work is the agent's working directory, an ordinary one.
	Work *harness.Dir

	t       testing.TB
	state   *harness.Dir
	home    *harness.Dir
	network string // the path of the namespace
	url     string
}

func newSandbox(t testing.TB, state *harness.Dir, writeTool string) sandbox {
	t.Helper()
	namespace, listener, err := closedNetwork()
	require.NoError(t, err, "make a network namespace")
	provider := newProvider(writeTool)
	server := &http.Server{Handler: provider}
	go func() { _ = server.Serve(listener) }() // ends with Close
	t.Cleanup(func() { require.NoError(t, errors.Join(server.Close(), namespace.Close())) })
	return sandbox{
		Provider: provider, Work: harness.PlainDir(t), t: t, state: state, home: harness.PlainDir(t),
		network: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), namespace.Fd()),
		url:     "http://" + listener.Addr().String() + "/v1",
	}
}

// command prepares a program that sees only the sandbox and env. nsenter and env
// both become the program, so the process is the agent itself.
func (s *sandbox) command(env []string, program ...string) *exec.Cmd {
	cmd := s.state.Command("nsenter", slices.Concat([]string{
		"--net=" + s.network, "env", "-i", "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "HOME=" + s.home.Root, "DO_NOT_TRACK=1",
	}, env, program)...)
	cmd.Dir = s.Work.Root
	return cmd
}

// installed returns the path of a file of an npm package.
func installed(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(harness.Root(t), "integration/agents/node_modules", name)
	require.FileExists(t, path, "run `npm install --no-save --ignore-scripts` in integration/agents")
	return path
}

// closedNetwork makes a network namespace with only loopback, and listens in it.
// A namespace is a thread's, and a socket stays in the one that it was made in.
func closedNetwork() (namespace *os.File, listener net.Listener, err error) {
	const current = "/proc/thread-self/ns/net"
	runtime.LockOSThread()
	outer, err := os.Open(current)
	if err != nil {
		return nil, nil, err
	}
	defer outer.Close()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, nil, err
	}
	if namespace, err = os.Open(current); err == nil {
		err = loopbackUp()
	}
	if err == nil {
		listener, err = net.Listen("tcp4", "127.0.0.1:0")
	}
	// After a failure the thread stays locked, and so ends with the test.
	if err = errors.Join(err, unix.Setns(int(outer.Fd()), unix.CLONE_NEWNET)); err == nil {
		runtime.UnlockOSThread()
	}
	return namespace, listener, err
}

func loopbackUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
