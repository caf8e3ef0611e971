package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	docLink      = regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
)

// The examples run in one shell. In their output, "..." stands for any text.
func TestReadmeExamplesRun(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(harness.Root(t), "README.md"))
	require.NoError(t, err)
	var script, want strings.Builder
	for _, block := range consoleBlock.FindAllStringSubmatch(string(readme), -1) {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script.WriteString(command)
			} else {
				want.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*"))
			}
		}
	}
	require.NotEmpty(t, script.String())

	dir := harness.PlainDir(t)
	const setUp = `export HOME=$PWD PATH=$(dirname "$1"):$PATH LC_ALL=C
		unset XDG_DATA_HOME XDG_CONFIG_HOME
		trap 'cd /; reasonix-mount unmount ~/.reasonix >/dev/null 2>&1 || true' EXIT
		`
	require.Regexp(t, "^"+want.String()+"$", dir.Shell(setUp+script.String(), harness.Binary(t)))
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, err := filepath.Glob(filepath.Join(harness.Root(t), pattern))
		require.NoError(t, err)
		require.NotEmpty(t, pages)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			for _, link := range docLink.FindAllStringSubmatch(string(text), -1) {
				_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
				require.NoError(t, err, page)
			}
		}
	}
}
