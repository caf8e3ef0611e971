package integration

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// terminal is a command that runs on a pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	device *os.File
	unread string
}

func onTerminal(t *testing.T, cmd *exec.Cmd, env ...string) *terminal {
	t.Helper()
	cmd.SysProcAttr = nil // it gets a session of its own instead
	cmd.Env = append(append(cmd.Env, "TERM=xterm", "NO_COLOR="), env...)
	device, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 100})
	require.NoError(t, err)
	hung := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		hung.Stop()
		device.Close()
	})
	return &terminal{t: t, cmd: cmd, device: device}
}

// answer waits for question, types reply, and returns what came before the question.
func (term *terminal) answer(question, reply string) string {
	term.t.Helper()
	for buffer := make([]byte, 4096); !strings.Contains(term.unread, question); {
		n, err := term.device.Read(buffer)
		require.NoError(term.t, err, "waiting for %q after:\n%s", question, term.unread)
		term.unread += string(buffer[:n])
	}
	var screen string
	screen, term.unread, _ = strings.Cut(term.unread, question)
	_, err := term.device.WriteString(reply)
	require.NoError(term.t, err)
	return screen
}

// finish expects an exit status and returns the rest of the output.
func (term *terminal) finish(status int) string {
	term.t.Helper()
	rest, _ := io.ReadAll(term.device) // a terminal ends with EIO
	_ = term.cmd.Wait()
	require.Equal(term.t, status, term.cmd.ProcessState.ExitCode(), "%s%s", term.unread, rest)
	return term.unread + string(rest)
}

const promptQuestion = "[c/r/d/s/q] "

// mountWithCopies gives each named session a recovery copy with one turn and a tool call more.
func mountWithCopies(t *testing.T, sessions ...string) *harness.Mount {
	t.Helper()
	m := harness.Mounted(t)
	for i, name := range sessions {
		m.Write(name+".jsonl", transcript.Turn("start"))
		m.Write(fmt.Sprintf("%s-recovery-%016x.jsonl", name, i), transcript.Turn("start")+transcript.User("only in "+name)+transcript.Call("call"))
		m.List(".") // judges the copy now, so that the episodes open in order
	}
	return m
}

func TestPromptCarriesOutEachChoice(t *testing.T) {
	t.Parallel()
	m := mountWithCopies(t, "a", "b", "c", "d", "e")
	term := onTerminal(t, m.CLI("recover", m.Root), "NO_COLOR=1")

	screen := term.answer(promptQuestion, "what?\n")
	require.Regexp(t, `Recovery paused: .*/a.jsonl \(1 of 5\)`, screen)
	require.Regexp(t, `\[c\]ontinue +2 messages added.*\s+\+ user: only in a`, screen)
	require.Regexp(t, `\[r\]evise +1 message added`, screen)
	require.Regexp(t, `\[d\]iscard +no change to the session`, screen)
	require.NotContains(t, screen, "\x1b")
	term.answer(promptQuestion, "c\n")
	term.answer(promptQuestion, "Revise\n")
	term.answer("Note to the agent", "换个办法\n")
	term.answer(promptQuestion, "d\n")
	term.answer(promptQuestion, "s\n")
	term.answer(promptQuestion, "q\n")
	term.finish(0)

	start := transcript.Turn("start")
	require.Equal(t, start+transcript.User("only in a")+transcript.Call("call"), m.Read("a.jsonl"))
	require.Contains(t, m.Read("b.jsonl"), "only in b")
	require.Contains(t, m.Read("b.jsonl"), "换个办法")
	require.NotContains(t, m.Read("b.jsonl"), "tool_calls")
	require.Equal(t, start, m.Read("c.jsonl"))
	for name, waiting := range map[string]bool{"a": false, "c": false, "d": true, "e": true} {
		require.Equal(t, waiting, strings.Contains(m.MustRun("recover", m.Path(name)), "conflict"), name)
	}
}

func TestPromptCanBeLeftOrOvertaken(t *testing.T) {
	t.Parallel()
	m := mountWithCopies(t, "a")
	for key, status := range map[string]int{"\x03": 1, "\x04": 0} {
		term := onTerminal(t, m.CLI("recover", m.Root))
		term.answer(promptQuestion, key)
		term.finish(status)
		require.Len(t, m.Copies(), 1)
	}

	term := onTerminal(t, m.CLI("recover", m.Root))
	term.answer(promptQuestion, "")
	m.MustRun("recover", m.Root, "--discard")
	term.answer("", "c\n")
	require.Contains(t, term.finish(0), "closed meanwhile")
	require.Equal(t, transcript.Turn("start"), m.Read("a.jsonl"))
}

func TestProgressShowsOnATerminalAndIsErased(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Unmount()
	holder := m.Actor()
	holder.Open(m.Store(), os.O_RDONLY).Flock(syscall.LOCK_EX)

	term := onTerminal(t, m.CLI(m.Root))
	term.answer("Waiting for the store", "")
	holder.Exit()
	require.Regexp(t, `\r +\rMounted `, term.finish(0))
}

func TestTerminalGetsColourButNoEscapesFromFiles(t *testing.T) {
	t.Parallel()
	const wipe = "\x1b[2J"
	m := harness.Mounted(t)
	name := "s" + wipe + ".jsonl"
	m.Write(name, transcript.Turn("start"))
	m.Write(name, transcript.Turn("start")+transcript.User(wipe)+"not JSON "+wipe+"\n")
	m.MustRun("checkpoint", m.Path(name), "--reason", wipe)

	require.Contains(t, onTerminal(t, m.CLI("diff", m.Path(name))).finish(0), "\x1b[32m+ ")
	for _, args := range [][]string{{"diff"}, {"show"}, {"show", "--messages"}, {"recover", "--discard"}, {"reset"}} {
		screen := onTerminal(t, m.CLI(append(args, m.Path(name))...), "NO_COLOR=1").finish(0)
		require.Contains(t, screen, `\x1b[2J`, args)
		require.NotContains(t, screen, "\x1b", args)
	}
}
