package conflict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"reasonix-mount/conflict"
)

func TestMissing(t *testing.T) {
	for _, c := range []struct {
		have, from string
		want       []int
	}{
		{"m n", "n _ m~", nil},
		{"m n", "m n'", []int{3}},
		{"m", "m m", []int{2, 3}},
		{"go? a! go? b!", "go? c! go? a!", []int{1}},
	} {
		for _, s := range []spelling{plain, withIDs} {
			assert.Equal(t, c.want, conflict.Missing(s.lines(c.have), s.lines(c.from)), c)
		}
	}
	assert.Empty(t, conflict.Missing(nil, conflict.ParseLines([]byte(`{"role":"us`))), "a torn last line is no message")
}

func TestUnion(t *testing.T) {
	for _, c := range [][3]string{
		{"m A B", "m B", "m A B"},
		{"m A", "m B", "m A B"},
		{"m A B", "m B C A", "m A B C"},
		{"", "sys m", "sys m"},
		{"m u? call1 A", "m u? call1 result1 a! B", "m u? call1 result1 a! A B"},
		{"m u? call1", "B m u? call1 result1", "m u? call1 result1 B"},
		{"m go? a!", "m go?/2 b!", "m go? a! go?/2 b!"},
		{"u? x! a! A", "u? x! a!'", "u? x! a! a!' A"},
		{"u? call1 result1", "u? call1 result1' b!", "u? call1 result1 call1 result1' b!"},
		{"sys m", "sys2 m", "sys sys2 m"},
		{"-a -b", "-a -c -a", "-a -b -c -a"},
	} {
		for _, s := range spellings() {
			got := join(conflict.Union(s.lines(c[0]), s.lines(c[1])), s.text(c[0]), s.text(c[1]))
			assert.Equal(t, string(s.text(c[2])), string(got), "%q %s", c, s)
		}
	}
}

func TestPendingAndFinished(t *testing.T) {
	for _, c := range []struct {
		words, rest string
		unanswered  int
		finished    bool
	}{
		{"", "", 0, false},
		{"m -x", "m -x", 0, true},
		{"-x", "-x", 0, true},
		{"m u?", "m u?", 0, false},
		{"m u? call1 result1", "m u? call1 result1", 0, false},
		{"m u? call1 result1 call2 -x", "m u? call1 result1 -x", 1, false},
		{"u? call1 call2 result2", "u? call2 result2", 1, false},
		{"u? call1 result1 call1/2", "u? call1 result1", 1, false},
		{"u? call1 a!", "u? call1 a!", 0, true},
		{"u? call1 A", "u? call1 A", 1, true},
		{"u? call12345 result1 result5", "u?", 1, false},
		{"u? call1234 result4 result3 result2 result1", "u? call1234 result4 result3 result2 result1", 0, false},
	} {
		for _, d := range dialects[:3] {
			s := spelling{d, true, "\n"}
			lines := s.lines(c.words)
			rest, taken := conflict.Split(lines, conflict.Pending(lines))
			assert.Equal(t, string(s.text(c.rest)), string(join(rest, s.text(c.words), nil)), c)
			assert.Len(t, pick(taken, lines, nil), len(lines)-len(s.lines(c.rest)), c)
			assert.Len(t, conflict.Unanswered(lines), c.unanswered, c)
			assert.Equal(t, c.finished, conflict.FinishedTurn(lines), c)
		}
	}
}

func TestDiff(t *testing.T) {
	old, edited := strings.Fields("p? a! q? b! r? c!"), strings.Fields("q? b!' r?~ c! s?")
	for _, s := range spellings() {
		var script []string
		for _, change := range conflict.Diff(s.lines(strings.Join(old, " ")), s.lines(strings.Join(edited, " "))) {
			script = append(script, fmt.Sprintf("%c%d:%d", "=-+~"[change.Op], change.Old, change.New))
		}
		assert.Equal(t, "-0:-1 -1:-1 =2:0 ~3:1 =4:2 =5:3 +-1:4", strings.Join(script, " "), s)
	}
}
