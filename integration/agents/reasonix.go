package agents

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

const reasonixConfig = `config_version = 10
default_model = "mock"
[telemetry]
cli_metrics = "off"
[desktop]
check_updates = false
telemetry = false
metrics = false
[environment]
enabled = false
[agent]
system_prompt = "Test agent."
[skills]
disabled_skills = ["explore", "init", "install-capability", "reasonix-guide", "research", "review", "security-review", "test"]
[[providers]]
name = "mock"
kind = "openai"
base_url = %q
model = "mock-1"
api_key_env = "MOCK_KEY"
context_window = %d
`

// Reasonix is the Reasonix CLI.
type Reasonix struct {
	sandbox
	// EventLog is "v1" to have new event logs written in schema 1.
	EventLog string

	binary string
}

// NewReasonix sets Reasonix up with state as its state root.
func NewReasonix(t testing.TB, state *harness.Dir) *Reasonix {
	t.Helper()
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	r := &Reasonix{sandbox: newSandbox(t, state, "write_file"), binary: installed(t, "@reasonix/cli-linux-"+arch+"/bin/reasonix")}
	r.home.Write(".reasonix/.env", "MOCK_KEY=not-a-secret\n")
	r.SetContextWindow(1_000_000)
	return r
}

// SetContextWindow sets the model's size in tokens. A small one brings compaction.
func (r *Reasonix) SetContextWindow(tokens int) {
	r.home.Write(".reasonix/config.toml", fmt.Sprintf(reasonixConfig, r.url, tokens))
}

// Command prepares one turn, with flags such as --continue or --resume PATH.
func (r *Reasonix) Command(prompt string, flags ...string) *exec.Cmd {
	env := []string{
		"REASONIX_HOME=" + r.home.Path(".reasonix"), "REASONIX_STATE_HOME=" + r.state.Root,
		"REASONIX_SESSION_LOG=" + r.EventLog, "REASONIX_TELEMETRY=0",
	}
	return r.command(env, slices.Concat([]string{r.binary, "run", "-p"}, flags, []string{prompt})...)
}

// Say runs one turn that must succeed, and returns the answer.
func (r *Reasonix) Say(prompt string, flags ...string) string {
	r.t.Helper()
	return strings.TrimSpace(r.state.Output(r.Command(prompt, flags...)))
}

// Session returns the one sessions-v4 directory, relative to the state root.
func (r *Reasonix) Session() string {
	r.t.Helper()
	logs, err := filepath.Glob(r.state.Path("projects/*/sessions-v4/[^.]*/events.frames"))
	require.NoError(r.t, err)
	require.Len(r.t, logs, 1)
	return strings.TrimPrefix(filepath.Dir(logs[0]), r.state.Root+"/")
}
