package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// uncover leaves the store ahead of the plain files, as a crash does.
func uncover(m *harness.Mount) {
	m.Kill()
	m.Detach()
}

// textOfCopies returns all that the recovery copies below the root hold.
func textOfCopies(m *harness.Mount) string {
	return m.Shell(`find . -name '*-recovery-*' -type f -exec cat {} +`)
}

func TestEditsWhileUnmountedAreTakenIn(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Shell(makeEveryKindOfFile)
	m.Write("gone/s.jsonl", transcript.Turn("deleted"))
	m.Write("edited.jsonl", transcript.Turn("first"))
	m.Write("disguised", "aaaa")
	m.Unmount()

	m.Write("edited.jsonl", transcript.Turn("second"))
	m.Shell(`
		rm -r gone; mkdir new; echo new > new/file; chmod 0700 a; chown 7:8 a/s.jsonl
		touch -r disguised stamp; printf bbbb > disguised; touch -r stamp disguised; rm stamp
		echo more >> one; rm a/two; echo own > a/two; ln tool a/tool
		rm nothing; mkdir nothing; rmdir empty; echo file > empty; ln -sfn elsewhere absolute`)
	want := inventory(m.Dir)
	m.Start()
	require.Equal(t, want, inventory(m.Dir))
	assert.Equal(t, transcript.Turn("deleted"), m.Read(".mount/trash/gone/s.jsonl"))
	assert.Equal(t, transcript.Turn("first"), m.Read(".mount/history/edited.jsonl/1"))
	assert.Empty(t, m.Copies())
	m.Unmount()
	require.Equal(t, want, inventory(m.Dir))
}

func TestChangesOnBothSides(t *testing.T) {
	t.Parallel()
	start, ours, theirs := transcript.Turn("start"), transcript.Turn("ours"), transcript.Turn("theirs")
	const deleted = "(deleted)"
	files := map[string]struct{ base, ours, theirs, want string }{
		"merged.jsonl":        {start, start + ours, start + theirs, start + ours + theirs},
		"compacted.jsonl":     {start, start + ours, theirs, theirs + ours},
		"same.jsonl":          {start, start + ours, start + ours, start + ours},
		"both-new.jsonl":      {deleted, ours, theirs, ours + theirs},
		"we-deleted.jsonl":    {start, deleted, start + theirs, start + theirs},
		"they-deleted.jsonl":  {start, start + ours, deleted, start + ours},
		"only-we-deleted.txt": {"a", deleted, "a", deleted},
		"settings.json":       {`{"a":1,"b":1}`, `{"a":2,"b":1}`, `{"a":1,"b":2}`, `{"a":2,"b":2}`},
		"ours-longer.log":     {"a", "abc", "ab", "abc"},
		"theirs-longer.log":   {"a", "ab", "abc", "abc"},
		"diverged.txt":        {"base", "our side", "their side", "their side"},
	}
	m := harness.NewMount(t)
	set := func(name, content string) {
		if content == deleted {
			require.NoError(t, os.RemoveAll(m.Path(name)))
			return
		}
		_, _ = os.ReadFile(m.Path(name)) // a writer that has read what it replaces
		m.Write(name, content)
	}
	for name, file := range files {
		set(name, file.base)
	}
	m.Start()
	for name, file := range files {
		set(name, file.ours)
	}
	uncover(m)
	for name, file := range files {
		set(name, file.theirs)
	}
	verify := func() {
		for name, file := range files {
			if file.want == deleted {
				assert.NoFileExists(t, m.Path(name))
			} else {
				assert.Equal(t, file.want, m.Read(name), name)
			}
		}
		assert.Equal(t, "our side", textOfCopies(m))
	}
	m.Start()
	verify()
	assert.Len(t, m.List(".mount/recovery"), 1)
	m.Crash()
	verify()
	m.Unmount()
	verify()
}

func TestReasonixSessionChangedOnBothSidesKeepsTheDisksSet(t *testing.T) {
	t.Parallel()
	record := func(kind, text string) string {
		return `{"schema_version":1,"type":` + kind + `,"messages":[` + strings.TrimSpace(transcript.User(text)) + "]}\n"
	}
	log := record(`"replace"`, "start")
	m := harness.NewMount(t)
	m.Write("s.jsonl", transcript.User("start"))
	m.Write("s.events.jsonl", log)
	m.Write("s.jsonl.meta", `{"turns":1}`)
	m.Start()
	m.Write("s.events.jsonl", log+record(`"append","message_index":1`, "ours"))
	m.Write("s.jsonl", transcript.User("start")+transcript.User("ours"))
	m.Write("s.jsonl.meta", `{"turns":2}`)
	m.Write("s.event-index.json", `{"size":200}`)
	uncover(m)
	m.Write("s.events.jsonl", log+record(`"append","message_index":1`, "theirs"))

	m.Start()
	assert.Equal(t, log+record(`"append","message_index":1`, "theirs"), m.Read("s.events.jsonl"))
	assert.Equal(t, transcript.User("start"), m.Read("s.jsonl"))
	assert.Equal(t, `{"turns":1}`, m.Read("s.jsonl.meta"))
	assert.NoFileExists(t, m.Path("s.event-index.json"))
	require.Len(t, m.Copies(), 1)
	assert.Contains(t, m.Read(m.Copies()[0]), transcript.User("ours"))
}

func TestDiskWinsOverAStoreThatItsMarkerDoesNotName(t *testing.T) {
	t.Parallel()
	first, second := transcript.Turn("first"), transcript.Turn("second")
	// Each story ends with the plain files that moveOn leaves, and a store from before it.
	moveOn := func(m *harness.Mount) {
		m.Shell(`rm old.jsonl notes.txt; printf %s "$1" >> s.jsonl; echo new > new.txt`, second)
	}
	stories := map[string]func(*testing.T, *harness.Mount){
		"restored store": func(_ *testing.T, m *harness.Mount) {
			m.Shell(`cp -a "$1" "$2"`, m.Store(), m.Home+"/backup")
			m.Start()
			moveOn(m)
			m.Unmount()
			m.Shell(`rm -r "$1"; mv "$2" "$1"`, m.Store(), m.Home+"/backup")
		},
		"second store": func(_ *testing.T, m *harness.Mount) {
			m.Start("--store", m.Home+"/second")
			moveOn(m)
			m.Unmount()
		},
		"marker deleted": func(_ *testing.T, m *harness.Mount) {
			m.Shell("rm -r .mount")
			moveOn(m)
		},
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.Mounted(t)
			m.Write("s.jsonl", first)
			m.Write("old.jsonl", first)
			m.Write("notes.txt", "notes")
			m.Unmount()
			story(t, m)
			want := inventory(m.Dir)

			m.Start("--store", m.Store())
			require.Equal(t, want, inventory(m.Dir))
			assert.Equal(t, first+second, m.Read("s.jsonl"))
			assert.Equal(t, first, m.Read(".mount/trash/old.jsonl"))
			assert.Equal(t, "notes", m.Read(".mount/trash/notes.txt"))
			m.Unmount()
			require.Equal(t, want, inventory(m.Dir))
		})
	}
}

func TestWhatWasNeverWrittenBackGoesToTheTrashWhenTheDiskWins(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Write("s.jsonl", transcript.Turn("start"))
	m.Write("notes.txt", "old")
	m.Start()
	m.Actor().Append("s.jsonl", transcript.Turn("unwritten"))
	m.Write("notes.txt", "unwritten")
	uncover(m)
	m.Shell("rm -r .mount")

	m.Start()
	assert.Equal(t, transcript.Turn("start"), m.Read("s.jsonl"))
	assert.Equal(t, "old", m.Read("notes.txt"))
	assert.Equal(t, transcript.Turn("start")+transcript.Turn("unwritten"), m.Read(".mount/trash/s.jsonl"))
	assert.Equal(t, "unwritten", m.Read(".mount/trash/notes.txt"))
}

func TestLostStoreIsRebuiltFromThePlainFiles(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Shell(makeEveryKindOfFile)
	want := inventory(m.Dir)
	m.Unmount()
	require.NoError(t, os.RemoveAll(m.Store()))
	m.Start()
	require.Equal(t, want, inventory(m.Dir))
}

func TestCommandOnAnUnmountedDirectoryTakesInAndWritesBack(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("s.jsonl", transcript.Turn("first"))
	m.Unmount()
	m.Write("s.jsonl", transcript.Turn("second"))
	m.MustRun("restore", m.Path("s.jsonl@1"))
	assert.Equal(t, transcript.Turn("first"), m.Read("s.jsonl"))
	assert.Contains(t, m.MustRun("show", m.Path("s.jsonl@2")), "second")
}
