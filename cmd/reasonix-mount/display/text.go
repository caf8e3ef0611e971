package display

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"
)

// Line makes s harmless and keeps it on one line.
func Line(s string) string { return neutralise(s, "") }

// Text makes s harmless and keeps its lines and tabs.
func Text(s string) string { return neutralise(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// neutralise spells out control characters, the marks that reverse the
// direction of text, and bytes that are not UTF-8.
func neutralise(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		acts := unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if acts && !strings.ContainsRune(keep, r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Excerpt returns the start of s on one line of at most width columns.
func Excerpt(s string, width int) string {
	return runewidth.Truncate(Line(strings.Join(strings.Fields(s), " ")), width, "…")
}

// Size gives a number of bytes as people read it.
func Size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// Count gives a number with its noun, as in "1 copy" and "1,200 copies".
func Count[N int | uint64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// Time gives a recent time by its age, and an older one by its date.
func Time(t time.Time) string {
	if time.Since(t).Abs() < 24*time.Hour {
		return humanize.Time(t)
	}
	return t.Local().Format("2006-01-02 15:04")
}

// Process names a process. One without a pid is an import, or in another pid namespace.
func Process(command string, pid int) string {
	const width = 40
	if pid == 0 {
		return Excerpt(cmp.Or(command, "-"), width)
	}
	return fmt.Sprintf("%s (pid %d)", Excerpt(command, width), pid)
}
