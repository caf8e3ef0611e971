package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// readingManners are the ways in which programs get at a file's bytes.
var readingManners = map[string]func(t *testing.T, m *harness.Mount, name string) string{
	"read": func(_ *testing.T, m *harness.Mount, name string) string { return m.Read(name) },
	"stat then read": func(t *testing.T, m *harness.Mount, name string) string {
		info, err := os.Stat(m.Path(name))
		require.NoError(t, err)
		content := m.Read(name)
		require.NotZero(t, info.Size(), "stat saw a truncated file")
		require.LessOrEqual(t, info.Size(), int64(len(content)), "stat saw more than a later read")
		return content
	},
	"fstat then read that much": func(t *testing.T, m *harness.Mount, name string) string {
		file, err := os.Open(m.Path(name))
		require.NoError(t, err)
		defer file.Close()
		info, err := file.Stat()
		require.NoError(t, err)
		content := make([]byte, info.Size())
		_, err = io.ReadFull(file, content)
		require.NoError(t, err)
		return string(content)
	},
	"cp": func(_ *testing.T, m *harness.Mount, name string) string {
		// On any filesystem, cp gives up if a rename comes between its stat and its open.
		m.Shell(`until error=$(LC_ALL=C cp "$1" "$HOME/copy" 2>&1); do
				[[ $error == *"replaced while being copied"* ]] || { echo "$error"; exit 1; }
			done`, name)
		return m.Read(m.Home + "/copy")
	},
}

// readWhile reads name in every manner, over and over, until work returns.
// Before each read it calls expect, which returns the judge of that read.
func readWhile(t *testing.T, m *harness.Mount, name string, expect func() func(content string) error, work func()) {
	var finished atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer finished.Store(true)
	for manner, read := range readingManners {
		readers.Go(func() {
			for last := false; !last; {
				last = finished.Load()
				judge := expect()
				require.NoError(t, judge(read(t, m, name)), manner)
			}
		})
	}
	work()
}

func TestReadersSeeWholeCurrentTranscripts(t *testing.T) {
	const appending harness.SaveStyle = "append"
	mixes := map[string][]harness.SaveStyle{
		"truncate": {harness.ByTruncate, harness.ByTruncate, harness.ByTruncate},
		"rename":   {harness.ByRename, harness.ByRename, harness.ByDurableRename},
		"append":   {appending, appending, appending},
		"mixed":    {harness.ByTruncate, harness.ByRename, harness.InPlace, appending},
	}
	for name, styles := range mixes {
		t.Run(name, func(t *testing.T) {
			m := harness.Mounted(t)
			start := transcript.NewAuthor(harness.Seed(t), "start").Session(20 << 10)
			m.Write(storyFile, start)

			var acknowledged atomic.Int64 // bytes added by calls that have returned
			expect := func() func(string) error {
				atLeast := len(start) + int(acknowledged.Load())
				return func(content string) error {
					if !transcript.Whole(content) {
						return fmt.Errorf("torn: %d bytes, %d of them NUL", len(content), strings.Count(content, "\x00"))
					}
					if len(content) < atLeast {
						return fmt.Errorf("stale: %d bytes after %d were acknowledged", len(content), atLeast)
					}
					return nil
				}
			}
			turns := make([][]string, len(styles))
			readWhile(t, m, storyFile, expect, func() {
				var writers sync.WaitGroup
				for i, style := range styles {
					writer, author := m.Actor(), transcript.NewAuthor(harness.Seed(t), fmt.Sprint("w", i))
					writer.Load(storyFile)
					writers.Go(func() {
						for range harness.Scale(60, 1000) {
							turn := author.TurnText()
							if style == appending {
								writer.Append(storyFile, turn)
							} else {
								writer.Add(storyFile, style, turn)
							}
							turns[i] = append(turns[i], turn)
							acknowledged.Add(int64(len(turn)))
						}
					})
				}
				writers.Wait()
			})
			requireTurnsOnce(t, m.Read(storyFile), start, turns)
		})
	}
}

func TestReadersSeeWholeCurrentDocuments(t *testing.T) {
	type document struct {
		Saves int64
		Text  string
	}
	m := harness.Mounted(t)
	writer, author := m.Actor(), transcript.NewAuthor(harness.Seed(t), "w")
	var acknowledged atomic.Int64
	doc := document{Text: author.Session(20 << 10)}
	save := func() {
		doc.Saves++
		doc.Text += author.Line(100)
		encoded, err := json.MarshalIndent(doc, "", "  ")
		require.NoError(t, err)
		writer.Memory = string(encoded)
		writer.Save("state.json", harness.ByTruncate)
		acknowledged.Store(doc.Saves)
	}
	expect := func() func(string) error {
		atLeast := acknowledged.Load()
		return func(content string) error {
			var seen document
			if err := json.Unmarshal([]byte(content), &seen); err != nil || seen.Saves >= atLeast {
				return err
			}
			return fmt.Errorf("stale: save %d after %d were acknowledged", seen.Saves, atLeast)
		}
	}
	save()
	readWhile(t, m, "state.json", expect, func() {
		for range harness.Scale(150, 3000) {
			save()
		}
	})
}

func TestFollowerCanReadAllThatFstatPromised(t *testing.T) {
	s := newStory(t, opening)
	var finished atomic.Bool
	var followers, writers sync.WaitGroup
	for range 3 {
		followers.Go(func() {
			file, err := os.Open(s.Path(storyFile))
			require.NoError(t, err)
			defer file.Close()
			for read := int64(0); !finished.Load(); {
				info, err := file.Stat()
				require.NoError(t, err)
				added := make([]byte, info.Size()-read)
				_, err = io.ReadFull(file, added)
				require.NoError(t, err)
				require.NotContains(t, string(added), "\x00")
				read = info.Size()
			}
		})
	}
	for _, writer := range []*harness.Actor{s.a, s.b, s.Actor()} {
		writers.Go(func() {
			for range harness.Scale(1000, 30_000) {
				writer.Append(storyFile, transcript.User("more"))
			}
		})
	}
	writers.Wait()
	finished.Store(true)
	followers.Wait()
}

func TestTailFollowsAppends(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	tail := s.Command("tail", "-f", "-s", "0.05", "-n", "+1", s.Path(storyFile))
	output, err := tail.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, tail.Start())
	t.Cleanup(func() { _ = tail.Wait() }) // killed as the test ends
	followed := bufio.NewReader(output)
	_, err = followed.Peek(len(opening))
	require.NoError(t, err)

	var writers sync.WaitGroup
	for i, writer := range []*harness.Actor{s.a, s.b, s.Actor()} {
		author := transcript.NewAuthor(harness.Seed(t), fmt.Sprint("w", i))
		writers.Go(func() {
			for range 100 {
				writer.Append(storyFile, author.Line(1000))
			}
		})
	}
	writers.Wait()

	want := s.Read(storyFile)
	assert.Len(t, transcript.Lines(want), 302)
	got := make([]byte, len(want))
	_, err = io.ReadFull(followed, got)
	require.NoError(t, err)
	requireSameBytes(t, want, string(got))
}
