package reasonix

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	one    = "sessions/one.jsonl"
	two    = "sessions/two.jsonl"
	four   = "sessions-v4/id"
	frames = four + "/events.frames"
)

var everyFormat = []string{one, two, four}

// samples returns a copy of testdata that a test may change.
func samples(t testing.TB) fstest.MapFS {
	files, disk := fstest.MapFS{}, os.DirFS("testdata")
	require.NoError(t, fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[name] = &fstest.MapFile{}
		files[name].Data, err = fs.ReadFile(disk, name)
		return err
	}))
	return files
}

func filesOf(namesAndTexts ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(namesAndTexts); i += 2 {
		files[namesAndTexts[i]] = &fstest.MapFile{Data: []byte(namesAndTexts[i+1])}
	}
	return files
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func carryOut(t testing.TB, files fstest.MapFS, plan Plan) {
	for _, change := range plan.Changes {
		if change.Tail == nil {
			maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool { return strings.HasPrefix(name+"/", change.Path+"/") })
			continue
		}
		var content bytes.Buffer
		if change.Keep > 0 {
			content.Write(files[change.Path].Data[:change.Keep])
		}
		require.NoError(t, change.Tail(&content))
		files[change.Path] = &fstest.MapFile{Data: content.Bytes()}
	}
}

func linesIn(t testing.TB, files fs.FS, session string) (lines [][]byte) {
	t.Helper()
	s, err := Read(files, session)
	require.NoError(t, err)
	defer s.Close()
	for text, err := range s.Lines() {
		require.NoError(t, err)
		lines = append(lines, text)
	}
	return lines
}

// contents returns the text of each message.
func contents(t testing.TB, files fs.FS, session string) (texts []string) {
	t.Helper()
	for _, text := range linesIn(t, files, session) {
		texts = append(texts, gjson.GetBytes(text, "content").Str)
	}
	return texts
}

// become makes a session hold its first keep messages and then the lines.
func become(t testing.TB, files fstest.MapFS, session string, keep int, lines ...string) Plan {
	t.Helper()
	want := linesIn(t, files, session)[:keep]
	for _, text := range lines {
		want = append(want, []byte(text))
	}
	plan, err := PlanMessages(files, session, want)
	require.NoError(t, err)
	carryOut(t, files, plan)
	return plan
}

func said(role, text string) string { return fmt.Sprintf(`{"role":%q,"content":%q}`, role, text) }

// commitOf returns a commit with a message for each text, which is its id too.
func commitOf(t testing.TB, generation, first uint64, turn string, texts ...string) []byte {
	var events []event
	for _, text := range texts {
		events = append(events, event{ID: text, Kind: kindComplete, Payload: fmt.Appendf(nil, `{"message":{"role":"user","id":%q,"content":%q}}`, text, text)})
	}
	return commitWith(t, generation, first, turn, events...)
}

func commitWith(t testing.TB, generation, first uint64, turn string, events ...event) []byte {
	data, err := appendCommit(nil, frameRecord{
		Commit: events[0].ID, Operation: fmt.Sprint("messages:", first), Hash: events[0].ID, First: first, Turn: turn, Generation: generation,
	}, events)
	require.NoError(t, err)
	return data
}

func frameFiles(parts ...[]byte) fstest.MapFS { return filesOf(frames, string(bytes.Join(parts, nil))) }
