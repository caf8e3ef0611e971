package recovery

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestCopyOfKnowsCopiesAndTheirSidecars(t *testing.T) {
	const stem = "s-recovery-0123456789abcdef"
	for name, want := range map[string]string{
		stem + ".jsonl":            stem + ".jsonl",
		stem + ".events.jsonl":     stem + ".jsonl",
		stem + ".jsonl.lease.lock": stem + ".jsonl",
		stem + ".json":             stem + ".json",
		stem + ".jsonl.bak":        "",
		"my-recovery-notes.jsonl":  "",
		"s.jsonl":                  "",
	} {
		got, ok := CopyOf(name)
		require.Equal(t, want != "", ok, name)
		if ok {
			require.Equal(t, want, got)
		}
	}
}

func TestEverySourceGetsALegalCopyName(t *testing.T) {
	for _, source := range []string{"s.jsonl", "s.ndjson", "a.b.json", ".jsonl", "plain", strings.Repeat("会", 83) + ".jsonl", "x." + strings.Repeat("y", 250)} {
		name := newCopyName(source)
		_, ok := CopyOf(name)
		require.True(t, ok && utf8.ValidString(name) && len(name) <= 255, name)
	}
}
