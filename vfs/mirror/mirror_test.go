package mirror

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/store"
)

type fixture struct {
	*Mirror
	t    *testing.T
	fake *fakeTree
}

func newFixture(t *testing.T) *fixture {
	st, err := store.Open(t.TempDir())
	require.NoError(t, err)
	f := &fixture{t: t, fake: &fakeTree{t: t, st: st, entries: map[string]Entry{}, changed: map[string]bool{}}}
	f.fake.mkdir(".")
	f.start(t.TempDir())
	t.Cleanup(func() {
		require.NoError(t, f.Close())
		require.NoError(t, st.Close())
	})
	return f
}

// start begins with no memory but the store's.
func (f *fixture) start(dir string) {
	var err error
	f.Mirror, err = Open(dir, f.fake.st, f.fake, Options{})
	require.NoError(f.t, err)
	clear(f.fake.changed)
	require.NoError(f.t, f.TakeIn(f.t.Context()))
}

func (f *fixture) restart() {
	require.NoError(f.t, f.Close())
	f.start(f.dir)
}

// interrupt runs a write-back up to its intents, and then only the steps that applied picks.
func (f *fixture) interrupt(applied func(*step) bool) {
	p := f.newPass()
	steps, err := p.plan(f.fake.Changed(slices.Collect(maps.Keys(f.pending))))
	require.NoError(f.t, err)
	require.NoError(f.t, p.stageAll(context.Background(), steps))
	require.NoError(f.t, p.commitRecords(steps))
	require.NoError(f.t, p.advance())
	p.applyAll(slices.DeleteFunc(steps, func(s *step) bool { return !applied(s) }))
}

func (f *fixture) requireWritesBack() {
	f.t.Helper()
	require.NoError(f.t, f.WriteBack(f.t.Context()))
	require.Equal(f.t, f.fake.contents(), diskContents(f.t, f.dir))
	staged, err := os.ReadDir(filepath.Join(f.dir, stagingDir))
	require.NoError(f.t, err)
	require.Empty(f.t, staged)
}

func (f *fixture) changeAtRandom(random *rand.Rand) {
	pick := func() string {
		names := []string{"a", "b", "c.jsonl"}
		name := names[random.IntN(3)]
		for isDir(f.fake.entries[name].Attr) && random.IntN(3) > 0 {
			name = path.Join(name, names[random.IntN(3)])
		}
		return name
	}
	name, other, line := pick(), pick(), strconv.Itoa(random.Int())+"\n"
	switch attr, choice := f.fake.entries[name].Attr, random.IntN(6); {
	case attr.Mode == 0 && choice < 2:
		f.fake.mkdir(name)
	case choice < 3 && !isDir(attr):
		f.fake.write(name, f.fake.read(name)+line)
	case choice == 3 && !isDir(attr):
		f.fake.write(name, line)
	case choice == 4:
		f.fake.remove(name)
	case attr.Mode != 0 && !strings.HasPrefix(other, name) && !strings.HasPrefix(name, other):
		f.fake.rename(name, other)
	}
}

func TestInterruptedWriteBackIsNeverTakenForAnotherWriter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	f := newFixture(t)
	for range 300 {
		for range random.IntN(10) {
			f.changeAtRandom(random)
		}
		want := f.fake.contents()
		if random.IntN(2) == 0 {
			f.requireWritesBack()
		} else {
			f.interrupt(func(*step) bool { return random.IntN(3) > 0 })
			f.restart()
		}
		require.Empty(t, f.fake.actions)
		require.Equal(t, want, f.fake.contents())
	}
}

func TestInterruptedTail(t *testing.T) {
	const base, tail = "{base}\n", "{one}\n{two}\n"
	for name, c := range map[string]struct{ found, want string }{
		"nothing written":            {"", base + tail},
		"half written":               {"{one}\n{t", base + tail},
		"zeros after a power cut":    {"{on\x00\x00\x00\x00", base + tail},
		"all written":                {tail, base + tail},
		"all written, then added to": {tail + "{theirs}\n", base + tail + "{theirs}\n"},
		"one line, then added to":    {"{one}\n{theirs}\n", base + tail + "{theirs}\n"},
		"added to with a like start": {"{other}\n", base + tail + "{other}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.fake.write("s.jsonl", base)
			f.requireWritesBack()
			f.fake.write("s.jsonl", base+tail)
			f.interrupt(func(*step) bool { return false })
			require.NoError(t, os.WriteFile(filepath.Join(f.dir, "s.jsonl"), []byte(base+c.found), 0))
			f.restart()
			require.Equal(t, c.want, f.fake.read("s.jsonl"))
			f.requireWritesBack()
		})
	}
}

func TestEditThatKeepsSizeAndTimeIsNotOverwritten(t *testing.T) {
	f := newFixture(t)
	f.fake.write("file", "base")
	f.requireWritesBack()
	name := filepath.Join(f.dir, "file")
	var before, after syscall.Stat_t
	require.NoError(t, syscall.Stat(name, &before))
	for after = before; after.Ctim == before.Ctim; require.NoError(t, syscall.Stat(name, &after)) {
		require.NoError(t, os.WriteFile(name, []byte("edit"), 0))
		require.NoError(t, syscall.UtimesNano(name, []syscall.Timespec{before.Atim, before.Mtim}))
	}
	f.fake.remove("file")
	f.requireWritesBack()
	require.Equal(t, "edit", f.fake.read("file"))
}

func TestOnlyAnImportThatReplacesCallsForACollection(t *testing.T) {
	f := newFixture(t)
	before := f.st.SinceCollect()
	for _, replaces := range []bool{false, true} {
		text := make([]byte, 1<<20)
		_, _ = rand.NewChaCha8([32]byte{byte(len(f.fake.entries))}).Read(text) // it never fails
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, "large"), text, 0o600))
		require.NoError(t, f.TakeIn(t.Context()))
		require.Equal(t, replaces, f.st.SinceCollect()-before >= 1<<20)
	}
}

func TestMarkerLostWhileRunningIsWrittenAgain(t *testing.T) {
	f := newFixture(t)
	f.fake.write("file", "unwritten")
	require.NoError(t, os.RemoveAll(filepath.Join(f.dir, ownDir)))
	f.requireWritesBack()
	f.fake.write("other", "unwritten")
	f.restart()
	require.Empty(t, f.fake.actions)
}

func TestUnreadableContentLeavesThePlainFilesAlone(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"rewritten", "moved", "sound"} {
		f.fake.write(name, "good "+name)
	}
	f.requireWritesBack()

	// No record holds these versions, so collecting loses them as damage would.
	f.fake.write("rewritten", "lost")
	f.fake.write("moved", "lost too")
	f.fake.rename("moved", "elsewhere")
	_, err := f.st.Collect(func(func(store.Content)) error { return nil })
	require.NoError(t, err)
	require.NoError(t, f.st.Compact())
	f.fake.write("sound", "better")

	require.ErrorIs(t, f.WriteBack(t.Context()), store.ErrCorrupt)
	require.Equal(t, map[string]string{".": "/", "rewritten": "good rewritten", "moved": "good moved", "sound": "better"}, diskContents(t, f.dir))
}
