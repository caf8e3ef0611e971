package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"reasonix-mount/cmd/reasonix-mount/config"
	"reasonix-mount/vfs/api"
)

func load(t *testing.T, file string, args ...string) (api.Settings, error) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	if file != "" {
		require.NoError(t, os.Mkdir(filepath.Join(home, "reasonix-mount"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, "reasonix-mount", "config.toml"), []byte(file), 0o600))
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	require.NoError(t, set.Parse(args))
	return flags.Load()
}

func TestNoFileGivesTheDefaults(t *testing.T) {
	settings, err := load(t, "")
	require.NoError(t, err)
	require.Equal(t, api.DefaultSettings(), settings)
}

func TestFlagsWinOverTheFile(t *testing.T) {
	const file = "\ufeff[checkpoints]\r\nmax_copies = 5\r\nretention = '1.5d'\r\nthrottle_window = '0s'\r\n[files]\r\nplain = ['a', '{b,c}']"
	settings, err := load(t, file, "--max-copies=2")
	require.NoError(t, err)
	require.Equal(t, api.Settings{MaxCopies: 2, Retention: 36 * time.Hour, StallTimeout: 10 * time.Minute, Plain: []string{"a", "{b,c}"}}, settings)

	settings, err = load(t, file, "--plain={x,y}", "--plain=z")
	require.NoError(t, err)
	require.Equal(t, []string{"{x,y}", "z"}, settings.Plain)
}

func TestMistakesAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"[checkpoints]\nmax_copy = 1":          "unknown key checkpoints.max_copy",
		"max_copies = 1":                       "unknown key max_copies",
		"[checkpoints]\nmax_copies = 0":        `checkpoints.max_copies: "0" is not a whole number`,
		"[checkpoints]\nretention = 30":        `checkpoints.retention: "30" is not a length of time`,
		"[checkpoints]\nretention = '-1h'":     `checkpoints.retention: "-1h" is not`,
		"[checkpoints]\nretention = '999999d'": `checkpoints.retention: "999999d" is not`,
		"[checkpoints]\nstall_timeout = '0s'":  "checkpoints.stall_timeout: it must be longer than zero",
		"[checkpoints]\nretention = 30d":       `line 2, "retention = 30d"`,
		"[files]\nplain = '*.log'":             "files.plain: want a list of globs",
		"[files]\nplain = ['[']":               `files.plain: "[" is not a glob`,
	} {
		_, err := load(t, file, "--max-copies=2")
		require.ErrorIs(t, err, api.ErrInvalid, file)
		require.ErrorContains(t, err, want)
	}
}
