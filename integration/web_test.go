package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

func TestWebDecidesEpisodes(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	b := openPage(t, m)
	crash := func(unsaved string) (copyName string) {
		killInRewrite(m, m.Read(storyFile)+unsaved+tornLine)
		b.awaitText(".banner", "Recovery paused")
		return onlyEpisode(t, m, "crash").Copy
	}

	crash(turnA)
	require.Contains(t, b.text(".ours"), "opening")
	require.NotContains(t, b.text(".theirs"), "opening")
	require.Contains(t, b.text(".theirs"), "2 messages not in the session")
	require.Contains(t, b.text(".fragment"), tornLine)
	b.follow(".theirs h3 a")
	b.awaitCount("#differences .added", 2)
	b.click("[value=continue]")
	b.awaitText("#toast", "gained 2 messages")
	b.awaitCount("#messages li", 4)
	require.Equal(t, opening+turnA, m.Read(storyFile))
	require.Empty(t, m.Copies())

	b.follow(".brand")
	discarded := crash(turnB)
	b.click("[value=discard]")
	b.awaitCount(".banner", 0)
	require.Equal(t, opening+turnA, m.Read(storyFile))
	require.Equal(t, opening+turnA+turnB, m.Read(".mount/trash/"+discarded))

	crash(turnB + turnC + pendingTurn)
	require.Contains(t, b.text(".theirs li:last-child"), "calls", "the pending action is in sight")
	b.tabTo("textarea")
	b.press("不要删除 it" + kb.Tab + kb.Enter)
	b.awaitText("#toast", "Revised")
	b.awaitText(".banner", "pending action was taken out")
	require.Equal(t, opening+turnA+turnB+turnC+transcript.User("delete the branch")+transcript.User("不要删除 it"), m.Read(storyFile))
	require.Contains(t, m.Read(onlyEpisode(t, m, "revised").Copy), "call-1")
	require.True(t, b.focused("#toast"))
	b.press(kb.Escape)
	require.True(t, b.focused("main"))
}

func TestWebCleansUpAndRestoresFromTheTrash(t *testing.T) {
	t.Parallel()
	const redundant, unique = "a-recovery-0123456789abcdef.jsonl", "b-recovery-0123456789abcdef.jsonl"
	m := harness.NewMount(t)
	for name, content := range map[string]string{"a.jsonl": opening + turnA, redundant: opening, "b.jsonl": opening, unique: opening + turnB} {
		m.Write(name, content)
	}
	m.Start()
	b := openPage(t, m)

	b.click("#clean")
	b.awaitText("#toast", "Moved 1 recovery copy")
	require.Contains(t, b.text("#toast"), "Kept 1 recovery copy")
	require.Equal(t, []string{unique}, m.Copies())
	b.click("#toast [value=merge]")
	b.awaitCount(".banner", 0)
	require.Equal(t, opening+turnB, m.Read("b.jsonl"))

	m.Actor().Remove("a.jsonl")
	b.follow(`nav a[href^="/trash"]`)
	b.click(`[aria-label="Restore a.jsonl"]`)
	b.awaitText("#toast", "a.jsonl is back")
	b.awaitCount(`[aria-label="Restore a.jsonl"]`, 0)
	require.Equal(t, opening+turnA, m.Read("a.jsonl"))

	m.MustRun("reset", m.Path("a.jsonl"))
	m.Actor().Append("a.jsonl", turnC)
	b.click("#dismiss")
	b.follow(`a[href^="/session/.mount/trash/a.jsonl?"]`)
	require.Contains(t, b.text("#messages"), "opening", "the deleted file, not the one that has its name now")
}

func TestWebTimelineReadsComparesAndRestoresByKeyboard(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.b.Load(storyFile)
	s.a.Add(storyFile, harness.ByRename, turnA)
	s.b.Add(storyFile, harness.ByRename, turnB)
	b := openPage(t, s.Mount)
	require.Contains(t, b.text("tbody .live"), fmt.Sprint("pid ", s.a.Pid))

	b.tabTo("tbody a")
	b.press(kb.Enter)
	b.awaitCount("#messages li", 6)
	b.await(`document.readyState == "complete"`)
	b.awaitCount(".legend li", 3)
	require.Contains(t, b.text("#version-3"), "merged")
	require.Contains(t, b.text("#version-3"), fmt.Sprint("pid ", s.b.Pid))

	b.tabTo("#version-3 a")
	b.press(kb.ArrowDown + kb.Enter)
	b.awaitCount("#messages li", 4)
	require.True(t, b.focused("#version-2 a"))
	b.tabTo("#compare")
	b.press(kb.Enter)
	b.awaitCount(".hunk .added", 2)
	b.tabTo("[name=against]")
	b.press("3" + kb.Enter)
	b.awaitCount(".hunk .removed", 2)
	b.awaitCount(".hunk .added", 0)

	b.tabTo("#restore button")
	b.press(kb.Enter)
	b.awaitText("#version h2", "Version 4")
	require.Equal(t, opening+turnA, s.Read(storyFile))

	s.a.Load(storyFile)
	s.b.Load(storyFile)
	s.a.Memory = strings.Replace(s.a.Memory, "opening", "one edit", 1)
	s.b.Memory = strings.Replace(s.b.Memory, "opening", "another edit", 1)
	s.a.Save(storyFile, harness.ByRename)
	s.b.Save(storyFile, harness.ByRename)
	b.awaitText(".stops", "conflict")
	b.awaitText(".banner", "Two saves disagreed")
}

func TestWebUpdatesWithoutDisturbingTheReader(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	writer := m.Actor()
	for i := range 15 {
		writer.Append(storyFile, transcript.Turn(fmt.Sprint("topic ", i)))
	}
	writer.Append(storyFile, transcript.Assistant(strings.Repeat("a long answer ", 200)))
	m.MustRun("checkpoint", m.Path(storyFile))
	b := openPage(t, m)
	b.follow("tbody a")
	b.click("#messages summary")
	b.tabTo("textarea")
	b.press("half a nte" + kb.ArrowLeft + kb.ArrowLeft)
	b.eval("scrollTo(0, 120)")

	writer.Append(storyFile, transcript.Turn("news"))
	b.awaitText("#messages", "news")
	require.Equal(t, "120", b.eval("scrollY"))
	b.awaitCount("#messages details[open]", 1)
	b.press("o")
	require.Equal(t, "half a note", b.eval("document.activeElement.value"))

	m.MustRun("recover", m.Path(storyFile), "--discard")
	b.awaitText(".banner", "closed meanwhile")
	require.Equal(t, "half a note", b.eval("document.activeElement.value"))

	m.Unmount()
	b.awaitText("#offline", "not running")
	m.Start()
	b.awaitCount("#offline[hidden]", 1)
	b.stopServer()
	b.awaitText("#offline", "does not answer")
}

func TestWebShowsNamesAndMessagesAsText(t *testing.T) {
	t.Parallel()
	const (
		markup = `<script>document.title="ran"</script><img class=planted src=x>你好，世界`
		name   = "<img class=planted src=x> \"会话\" #?%41\xff\x1b.jsonl"
		shown  = `<img class=planted src=x> "会话" #?%41\xff\x1b.jsonl`
	)
	content := transcript.User(markup) + transcript.Message{Role: `"><img class=planted>`, Content: "role"}.Line()
	m := harness.NewMount(t)
	m.Write(name, content)
	m.Start()
	m.MustRun("checkpoint", m.Path(name), "--reason", markup)
	b := openPage(t, m)
	require.Equal(t, shown, b.text("tbody a"))
	require.Equal(t, markup, b.text(".why q"))
	b.awaitCount(".planted, main script", 0)

	b.follow("tbody a")
	require.Equal(t, shown, b.text("h1"))
	require.Equal(t, markup, b.text("#messages li:first-child .text"))
	require.Equal(t, content, fetch(t, b.eval(`document.querySelector("[download]").href`)))
	b.click("[value=discard]")
	b.awaitText("#toast", shown)
	b.awaitCount(".planted, main script", 0)
	require.Equal(t, "true", b.eval(`performance.getEntriesByType("resource").every(r => r.name.startsWith(origin))`))

	m.Actor().Remove(name)
	b.follow(`nav a[href^="/trash"]`)
	require.Equal(t, shown, b.text("td.name"))
	b.follow("td.name a")
	require.Equal(t, markup, b.text("#messages li:first-child .text"), "a deleted session can be read")
	b.follow(`nav a[href^="/trash"]`)
	b.click("td button")
	b.awaitText("#toast", "is back")
	require.Equal(t, content, m.Read(name))

	const ink = "getComputedStyle(document.body).color"
	b.prefer("light")
	light := b.eval(ink)
	b.prefer("dark")
	require.NotEqual(t, light, b.eval(ink))
}

func TestWebPagesThroughLongLists(t *testing.T) {
	t.Parallel()
	const messages, sessions = 100_000, 10_000
	var long strings.Builder
	for i := range messages {
		long.WriteString(transcript.User(fmt.Sprintf("message %d.", i+1)))
	}
	m := harness.NewMount(t)
	m.Write("long.jsonl", long.String())
	for i := range sessions - 1 {
		m.Write(fmt.Sprintf("many/%d.jsonl", i), opening)
	}
	m.Start()
	b := openPage(t, m)

	b.awaitCount("tbody tr", 50)
	b.click("[aria-label=Last]")
	b.awaitText(".range", "9,951–10,000 of 10,000")
	b.press("/" + kb.Backspace + "long") // chromedp types even a key that the page has taken
	b.awaitCount("tbody tr", 1)
	require.True(t, b.focused("#filter"))

	b.follow("tbody a")
	b.awaitText("#messages", "message 100000.")
	b.click("#version [aria-label=First]")
	b.awaitText("#messages", "message 1.")
	b.click("#version [type=number]")
	b.press("54321" + kb.Enter)
	b.awaitText("#messages li:first-child", "message 54321.")
	b.click("#version [aria-label=Next]")
	b.awaitText("#messages li:first-child", "message 54371.")
	b.awaitCount("#messages li", 50)
	b.eval("history.back()")
	b.awaitText("#messages li:first-child", "message 54321.")
	requireSameBytes(t, long.String(), fetch(t, b.eval(`document.querySelector("[download]").href`)))
}

func TestWebWorksOnAnUnmountedDirectory(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	killInRewrite(m, opening+turnA)
	onlyEpisode(t, m, "crash")
	m.Unmount()
	refused := m.Run("web", m.Root, "--listen", "0.0.0.0:0")
	require.Equal(t, 2, refused.Code)
	require.Contains(t, refused.Stderr, "not a loopback address")

	b := openPage(t, m)
	require.Contains(t, b.text(".place"), "not mounted")
	b.click("[value=continue]")
	b.awaitText("#toast", "Continued")
	require.Equal(t, opening+turnA, m.Read(storyFile))
	b.stopServer()
}

func fetch(t *testing.T, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
