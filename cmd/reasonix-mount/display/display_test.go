package display_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

func TestWhatATerminalActsOnIsSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2Jgone":             `\x1b[2Jgone`,
		"\x1b]0;title\a":          `\x1b]0;title\a`,
		"c1 \u009b31m":            `c1 \u009b31m`,
		"raw \x9b\xff":            `raw \x9b\xff`,
		"over\rwritten\x7f":       `over\rwritten\x7f`,
		"txt.\u202eexe":           `txt.\u202eexe`,
		"会话 café 👩\u200d💻 \ufffd": "会话 café 👩\u200d💻 \ufffd",
	} {
		require.Equal(t, want, display.Line(text))
		require.Equal(t, want, display.Text(text))
	}
	require.Equal(t, `a\n\tb`, display.Line("a\n\tb"))
	require.Equal(t, "a\n\tb\n", display.Text("a\r\n\tb\n"))
}

func TestTableAlignsChinese(t *testing.T) {
	var out strings.Builder
	display.NewPrinter(&out).Table([]string{"NAME", "SIZE"}, [][]string{{"会话记录", "1"}, {"a\nb", "2"}, {"abcdef", ""}})
	require.Equal(t, "NAME      SIZE\n会话记录  1\na\\nb      2\nabcdef\n", out.String())
}

func TestExcerptCountsColumns(t *testing.T) {
	require.Equal(t, "a 会话…", display.Excerpt("a\n 会话记录", 8))
}

func TestEmptyListsAreNotNull(t *testing.T) {
	var out strings.Builder
	require.NoError(t, display.NewPrinter(&out).JSON([]api.Outcome{{}}))
	require.NoError(t, display.NewPrinter(&out).JSON([]api.Episode(nil)))
	require.NotContains(t, out.String(), "null")
}
