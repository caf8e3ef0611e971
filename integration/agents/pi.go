package agents

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"reasonix-mount/integration/harness"
)

const piModels = `{"providers":{"mock":{"baseUrl":%q,"api":"openai-completions","apiKey":"not-a-secret","models":[{"id":"mock-1"}]}}}`

// Pi is the pi coding agent, which appends to JSONL files whose lines name their parents.
type Pi struct {
	sandbox
	script string
}

// NewPi sets pi up with state as its ~/.pi/agent: settings, credentials and sessions.
func NewPi(t testing.TB, state *harness.Dir) *Pi {
	t.Helper()
	p := &Pi{newSandbox(t, state, "write"), installed(t, "@mariozechner/pi-coding-agent/dist/cli.js")}
	state.Write("models.json", fmt.Sprintf(piModels, p.url))
	return p
}

// Command prepares one turn, with flags such as --continue.
func (p *Pi) Command(prompt string, flags ...string) *exec.Cmd {
	env := []string{"PI_CODING_AGENT_DIR=" + p.state.Root, "PI_OFFLINE=1", "PI_TELEMETRY=0"}
	return p.command(env, slices.Concat([]string{"node", p.script, "--provider", "mock", "--model", "mock-1"}, flags, []string{"-p", prompt})...)
}

// Say runs one turn that must succeed, and returns the answer.
func (p *Pi) Say(prompt string, flags ...string) string {
	p.t.Helper()
	return strings.TrimSpace(p.state.Output(p.Command(prompt, flags...)))
}
