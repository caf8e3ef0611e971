package integration

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

const settingsDocument = "\xef\xbb\xbf{\r\n\t\"theme\": \"dark\",\r\n\t\"seed\": 12345678901234567890123,\r\n\t\"editor\": {\"tabs\": 4, \"wrap\": false}\r\n}\r\n"

// loadDocument mounts a document and has two processes load it.
func loadDocument(t *testing.T, name, content string) (m *harness.Mount, a, b *harness.Actor) {
	t.Helper()
	m = harness.Mounted(t)
	m.Write(name, content)
	a, b = m.Actor(), m.Actor()
	a.Load(name)
	b.Load(name)
	return m, a, b
}

func replaceAndSave(a *harness.Actor, name string, style harness.SaveStyle, old, edited string) {
	a.Memory = strings.Replace(a.Memory, old, edited, 1)
	a.Save(name, style)
}

func TestDocumentKeepsBothWritersSettings(t *testing.T) {
	inEveryStyle(t, func(t *testing.T, style harness.SaveStyle) {
		m, a, b := loadDocument(t, "settings.json", settingsDocument)
		replaceAndSave(a, "settings.json", style, `"tabs": 4`, `"tabs": 8`)
		replaceAndSave(b, "settings.json", style, "false", "true")
		replaceAndSave(a, "settings.json", style, "dark", "light")
		want := strings.NewReplacer(`"tabs": 4`, `"tabs": 8`, "false", "true", "dark", "light").Replace(settingsDocument)
		require.Equal(t, want, m.Read("settings.json"))
		require.Equal(t, []string{"settings.json"}, m.List("."))
		m.Unmount()
		require.Equal(t, want, m.Read("settings.json"))
	})
}

func TestDocumentKeepsTheLoserInACopy(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]string{"a clash on one key": `"light"`, "a save that does not parse": `"light" /* for now */`} {
		t.Run(name, func(t *testing.T) {
			m, a, b := loadDocument(t, "settings.json", settingsDocument)
			replaceAndSave(a, "settings.json", harness.ByRename, `"dark"`, `"sepia"`)
			replaceAndSave(b, "settings.json", harness.ByRename, `"dark"`, later)
			require.Equal(t, b.Memory, m.Read("settings.json"))
			names := m.List(".")
			require.Len(t, names, 2)
			require.Regexp(t, `^settings-recovery-[0-9a-f]{16}\.json$`, names[0])
			require.Equal(t, a.Memory, m.Read(names[0]))
		})
	}
}

func TestDocumentSavedBlindIsReplaced(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("index.json", settingsDocument)
	m.Actor().Add("index.json", harness.ByTruncate, `{"new":1}`)
	require.Equal(t, `{"new":1}`, m.Read("index.json"))
	require.Equal(t, []string{"index.json"}, m.List("."))
	require.Equal(t, settingsDocument, m.Read(".mount/history/index.json/1"))
}

func TestSidecarsOfATranscriptAreNeverMerged(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write(storyFile, opening)
	for _, name := range []string{"s.context.json", "s.anything.json", "sessions-v4/id/manifest.json"} {
		m.Write(name, `{"a":1,"b":1}`)
		a, b := m.Actor(), m.Actor()
		a.Load(name)
		b.Load(name)
		replaceAndSave(a, name, harness.ByRename, `"a":1`, `"a":2`)
		replaceAndSave(b, name, harness.ByRename, `"b":1`, `"b":2`)
		require.Equal(t, b.Memory, m.Read(name), name)
	}
	require.Empty(t, m.Copies())
}

// Each process adds entries to an index and turns to a whole-file session,
// half of them from memory and half after reading the file again.
const documentWriter = `
import json, os, sys
path, me = sys.argv[1], int(sys.argv[2])
def load():
    with open(path) as file:
        return json.load(file)
document = load()
for n in range(20):
    if me % 2:
        document = load()
    document["counts"][f"w{me}"] = n + 1
    document["messages"] += [{"role": "user", "content": "continue"}, {"role": "assistant", "content": f"{me}:{n}"}]
    with open(f"{path}.{me}.tmp", "w") as file:
        json.dump(document, file, indent=2)
    os.replace(f"{path}.{me}.tmp", path)
`

func TestSixWritersSaveOneDocument(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("session.json", "{\n  \"counts\": {},\n  \"messages\": []\n}")
	var writers []*exec.Cmd
	for me := range 6 {
		writer := m.Command("python3", "-c", documentWriter, m.Path("session.json"), fmt.Sprint(me))
		require.NoError(t, writer.Start())
		writers = append(writers, writer)
	}
	for _, writer := range writers {
		require.NoError(t, writer.Wait())
	}

	var session struct {
		Counts   map[string]int
		Messages []struct{ Role, Content string }
	}
	text := m.Read("session.json")
	require.NoError(t, json.Unmarshal([]byte(text), &session))
	require.Equal(t, map[string]int{"w0": 20, "w1": 20, "w2": 20, "w3": 20, "w4": 20, "w5": 20}, session.Counts)
	require.Len(t, session.Messages, 6*20*2)
	next := map[string]int{}
	for i := 0; i < len(session.Messages); i += 2 {
		require.Equal(t, "continue", session.Messages[i].Content)
		me, n, _ := strings.Cut(session.Messages[i+1].Content, ":")
		require.Equal(t, fmt.Sprint(next[me]), n)
		next[me]++
	}
	require.Equal(t, text, m.Shell(`python3 -c 'import json; print(json.dumps(json.load(open("session.json")), indent=2), end="")'`), "the indentation changed")
	require.Equal(t, []string{"session.json"}, m.List("."))
}
