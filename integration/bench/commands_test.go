package bench

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// callTimes holds the samples of each call, and the order of first appearance.
type callTimes struct {
	names []string
	times map[string]*samples
}

// take times a call.
func (c *callTimes) take(name string, call func()) {
	if c.times[name] == nil {
		c.names, c.times[name] = append(c.names, name), &samples{}
	}
	c.times[name].take(call)
}

func otherCalls(b *testing.B) {
	usual, large := timeCalls(b, 1), timeCalls(b, 10)
	for _, name := range usual.names {
		small, big := usual.times[name].median(), large.times[name].median()
		callsTable.add(name, short(small), short(big), fmt.Sprintf("%.1f ×", ratio(big, small)))
	}
}

// workspace is a directory in use. At the usual size it has 500 sessions of
// 20 KB, and one of 1 MB with 30 versions that is forked 10 times a round.
type workspace struct {
	*harness.Mount
	*callTimes
	b       *testing.B
	scale   int
	path    string
	content []byte // the large session, as this process holds it
	author  *transcript.Author
	forks   int
}

func timeCalls(b *testing.B, scale int) *callTimes {
	w := &workspace{
		Mount: newMount(b), callTimes: &callTimes{times: map[string]*samples{}}, b: b, scale: scale,
		content: sessionText(scale * megabyte), author: transcript.NewAuthor(seed, "writer"),
	}
	w.path = w.Path(session)
	fillWithSessions(w.Dir, 500*scale, 20*kilobyte)
	w.Start()
	for range 30 * scale {
		w.addTurn(w.path)
	}
	for range sized(3, 1) {
		w.timeMounting()
		w.timeMerge()
		w.timeCopies()
		w.timeHistory()
	}
	w.Unmount()
	return w.callTimes
}

func (w *workspace) addTurn(path string) {
	w.content = append(w.content, w.author.TurnText()...)
	saveByRename(path, w.content)
}

func (w *workspace) command(title string, args ...string) {
	w.take(title, func() { w.MustRun(args...) })
}

func (w *workspace) timeMounting() {
	w.take("`unmount`", w.Unmount)
	w.command("`log`, unmounted", "log", w.path)
	w.take("Mount again", func() { w.Start() })
	w.Shell(`find "$1" -type f -exec dd if={} iflag=nocache count=0 status=none \;`, w.Store())
	buffer := make([]byte, megabyte)
	w.take("Cold read of the session", func() { readInPieces(w.path, buffer) })
	w.content = []byte(w.Read(session))
}

// timeMerge edits a message a third of the way in, after another writer has
// edited one at two thirds and added a turn.
func (w *workspace) timeMerge() {
	// The same edit again, after a restore, would look like a save from stale memory.
	mark := fmt.Sprintf("edit %d ", w.forks)
	edit := func(content []byte, at int) []byte {
		return append(content[:at:at], bytes.Replace(content[at:], []byte(`"content":"`), []byte(`"content":"`+mark), 1)...)
	}
	other := w.Actor()
	other.Load(session)
	other.Memory = string(edit([]byte(other.Memory), len(other.Memory)*2/3))
	other.Add(session, harness.ByRename, w.author.TurnText())
	edited := edit(w.content, len(w.content)/3)
	w.take("Save that merges edits in mid-file", func() { saveByRename(w.path, edited) })
	w.content = []byte(w.Read(session))
	require.Equal(w.b, len(other.Memory)+len(mark), len(w.content))
	other.Exit()
}

// timeCopies includes the writing of the copies, because folding goes on meanwhile.
func (w *workspace) timeCopies() {
	w.take("Write and fold 10 copies of the session", func() {
		for range 10 {
			w.forks++
			w.addTurn(w.Path(fmt.Sprintf("s-recovery-%016x.jsonl", w.forks)))
		}
		require.Len(w.b, w.Copies(), 1)
	})
	w.timeWeb()
	w.command("`recover`, listing", "recover", w.Root)
	w.command("`clean`", "clean", w.Root)
	w.command("`clean --merge`", "clean", "--merge", w.Root)
	require.Empty(w.b, w.Copies())
}

func (w *workspace) timeHistory() {
	w.command("`status`", "status", w.Root)
	w.command("`log`", "log", w.path)
	w.command("`show`", "show", w.path+"@1")
	w.command("`diff` with the first version", "diff", w.path+"@1", w.path)
	w.command("`restore`", "restore", w.path+"@2")
	w.command("`check`", "check", w.Root)
	w.Write("secret.jsonl", w.author.Session(w.scale*100*kilobyte))
	w.Shell("rm secret.jsonl")
	w.command("`purge`", "purge", w.Path("secret.jsonl"))
}
