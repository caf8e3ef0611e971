package conflict_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"reasonix-mount/conflict"
)

// workload is a save of a transcript of about n lines, and how many lines the result has.
type workload struct {
	name  string
	build func(n int) (save conflict.Save, want int)
}

func numbered(s spelling, name string, n int) []conflict.Line {
	var text []byte
	turn := s.word("@")
	for i := range n / 2 {
		text = append(text, strings.ReplaceAll(turn, "@", fmt.Sprint(name, i))...)
	}
	return conflict.ParseLines(text)
}

func shuffled(lines []conflict.Line) []conflict.Line {
	lines = slices.Clone(lines)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

// diverged is a save against base after another writer added theirs.
func diverged(base, theirs, submitted []conflict.Line) conflict.Save {
	current := slices.Concat(base, theirs)
	for i := range current {
		current[i].Origin = uint64(i)
	}
	return conflict.Save{
		Current: current, Submitted: submitted, NextOrigin: uint64(len(current)),
		Views: []conflict.View{{Lines: current[:len(base)], Submitted: true}},
	}
}

var workloads = []workload{
	{"tail", func(n int) (conflict.Save, int) {
		base := numbered(plain, "m", n)
		return diverged(base, plain.lines("A"), slices.Concat(base, plain.lines("B"))), n + 4
	}},
	{"tail after a peek", func(n int) (conflict.Save, int) {
		base := numbered(plain, "m", n)
		save := diverged(base, plain.lines("A"), slices.Concat(base, plain.lines("B")))
		save.Views = append(save.Views, conflict.View{Lines: save.Current})
		return save, n + 4
	}},
	{"six writers", func(n int) (conflict.Save, int) {
		// The writer has every sixth turn of the second half, and goes on with its last.
		turn := withIDs.text("@? call1/@ result1/@ @!")
		var current, view []conflict.Line
		for i := range n / 4 {
			for _, line := range conflict.ParseLines([]byte(strings.ReplaceAll(string(turn), "@", fmt.Sprint(i)))) {
				line.Origin = uint64(len(current))
				if current = append(current, line); i < n/8 || i%6 == 0 {
					view = append(view, line)
				}
			}
		}
		submitted := slices.Concat(view, withIDs.lines("a! u? call1 result1 b!"))
		return conflict.Save{Current: current, Submitted: submitted, Views: []conflict.View{{Lines: view}}, NextOrigin: uint64(n)}, n + 5
	}},
	{"edit at the start", func(n int) (conflict.Save, int) {
		base := numbered(withIDs, "m", n)
		return diverged(base, withIDs.lines("A"), slices.Concat(withIDs.lines("m0'"), base[2:])), n + 2
	}},
	{"identical", func(n int) (conflict.Save, int) {
		base := slices.Repeat(plain.lines("go?"), n)
		return diverged(base, base, slices.Concat(plain.lines("B"), base, base)), 3*n + 2
	}},
	{"one turn of identical calls", func(n int) (conflict.Save, int) {
		base := slices.Repeat(plain.lines("call1 result1"), n/2)
		return diverged(base, base, slices.Concat(base[2:], plain.lines("a!"))), 2*n - 1
	}},
	{"reordered", func(n int) (conflict.Save, int) {
		base := numbered(plain, "m", n)
		return diverged(base, plain.lines("A"), shuffled(base)), n + 2
	}},
	{"reordered on both sides", func(n int) (conflict.Save, int) {
		base := numbered(withIDs, "m", n)
		save := diverged(base, withIDs.lines("A"), shuffled(base))
		save.Current = slices.Clone(save.Current)
		slices.Reverse(save.Current)
		return save, n + 2
	}},
	{"events between anchors", func(n int) (conflict.Save, int) {
		base := slices.Concat(plain.lines("u?"), slices.Repeat(plain.lines("-x"), n))
		return diverged(base, plain.lines("A"), slices.Concat(base[:1], slices.Repeat(plain.lines("-x a!"), n))), 2*n + 3
	}},
}

// At this size a quadratic step would run into the test timeout.
func TestLargeMerges(t *testing.T) {
	for _, w := range workloads {
		save, want := w.build(100_000)
		out := conflict.Merge(save)
		assert.Equal(t, want, len(pick(out.Result, save.Current, save.Submitted)), w.name)
		assert.Empty(t, out.Copy, w.name)

		both := pick(conflict.Union(save.Current, save.Submitted), save.Current, save.Submitted)
		assert.Empty(t, conflict.Missing(both, save.Submitted), w.name)
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, w := range workloads {
		for _, n := range []int{2_000, 10_000, 100_000} {
			b.Run(fmt.Sprint(w.name, "/", n), func(b *testing.B) {
				save, _ := w.build(n)
				for b.Loop() {
					conflict.Merge(save)
				}
			})
		}
	}
}

func BenchmarkParseLines(b *testing.B) {
	prose := strings.Repeat(`The test fails because the \"lock\" is released before the file is closed.\n`, 12)
	for _, d := range dialects[:2] {
		b.Run(d.name, func(b *testing.B) {
			turn := string(spelling{d, true, "\n"}.text("q? call1 result1 @!"))
			text := []byte(strings.Repeat(strings.NewReplacer(`"content":"@!"`, `"content":"`+prose+`"`, `"content":"result1"`, `"content":"`+prose+`"`).Replace(turn), 500))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				conflict.ParseLines(text)
			}
		})
	}
}

func BenchmarkMergeDocument(b *testing.B) {
	for _, n := range []int{1_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var index strings.Builder
			for i := range n {
				fmt.Fprintf(&index, `{"id":"s%d","title":"a session about something","turns":%d},`, i, i)
			}
			document := func(last string) []byte { return []byte(`{"sessions":[` + index.String() + last + `]}`) }
			base, current, submitted := document(`{"id":0}`), document(`{"id":0},{"id":1}`), document(`{"id":0},{"id":2}`)
			b.SetBytes(int64(len(base)))
			for b.Loop() {
				conflict.MergeDocument(base, current, submitted)
			}
		})
	}
}
