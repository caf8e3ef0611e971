package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

type modelStep func(*world, *agent, *modelSession)

// modelSteps lists each step as often as it should be drawn.
var modelSteps = slices.Concat(
	slices.Repeat([]modelStep{(*world).saveMore}, 14),
	slices.Repeat([]modelStep{(*world).appendMore, (*world).reload, (*world).peek, (*world).beginRewrite}, 4),
	slices.Repeat([]modelStep{(*world).rewind, (*world).compact, (*world).edit, (*world).saveAgain}, 2),
	slices.Repeat([]modelStep{(*world).changeSetting, (*world).loadSettings, (*world).changePlainFile}, 2),
	[]modelStep{
		(*world).killAgent, (*world).forkCopy, (*world).removeCopies, (*world).clean, (*world).startOver,
		(*world).crashAndCompare, (*world).unmountAndCompare,
	},
)

func (w *world) reload(a *agent, s *modelSession) {
	w.finishRewrite(a)
	if len(a.toCome[s]) == 0 { // an agent does not reload in mid-turn
		a.memory[s], a.unknown[s] = transcript.Lines(a.Peek(s.name)), false
		w.note("%s loads %s: %s", a.name, s.name, tagsOf(a.memory[s]))
	}
}

// peek is left out where it would be the agent's only view: nothing could tell
// the next save from that of a writer who loaded the file and rewrote it.
func (w *world) peek(a *agent, s *modelSession) {
	w.finishRewrite(a)
	if !a.unknown[s] {
		w.note("%s peeks at %s: %s", a.name, s.name, transcript.Tags(a.Peek(s.name)))
	}
}

// think adds a turn, or part of one, to an agent's memory, and returns the lines.
func (w *world) think(a *agent, s *modelSession) []string {
	w.finishRewrite(a)
	if len(a.toCome[s]) == 0 {
		a.toCome[s] = w.turn(s)
	}
	count := min(len(a.toCome[s]), 1+w.random.IntN(8))
	lines := a.toCome[s][:count]
	a.memory[s], a.toCome[s] = append(a.memory[s], lines...), a.toCome[s][count:]
	return lines
}

func (w *world) saveMore(a *agent, s *modelSession) {
	w.think(a, s)
	w.saveAgain(a, s)
}

func (w *world) saveAgain(a *agent, s *modelSession) {
	w.finishRewrite(a)
	style := pick(w.random, harness.SaveStyles)
	w.note("%s saves %s by %s: %s", a.name, s.name, style, tagsOf(a.memory[s]))
	a.Memory = strings.Join(a.memory[s], "")
	a.Save(s.name, style)
	a.unknown[s] = false
	s.acknowledge(a.memory[s])
}

// appendMore appends whole turns: a lone result could outlive its call.
func (w *world) appendMore(a *agent, s *modelSession) {
	w.finishRewrite(a)
	if len(a.toCome[s]) > 0 {
		return
	}
	lines := w.turn(s)
	w.note("%s appends to %s: %s", a.name, s.name, tagsOf(lines))
	a.memory[s] = append(a.memory[s], lines...)
	a.Append(s.name, strings.Join(lines, ""))
	s.acknowledge(lines)
}

// randomTurn returns where one of the turns in an agent's memory starts.
func (w *world) randomTurn(a *agent, s *modelSession) int {
	w.finishRewrite(a)
	var starts []int
	for i, line := range a.memory[s] {
		if decodeMessage(w.t, line).Role == "user" {
			starts = append(starts, i)
		}
	}
	return pick(w.random, starts)
}

func (w *world) rewind(a *agent, s *modelSession) {
	if start := w.randomTurn(a, s); start > 0 {
		s.forgive(a.memory[s][start:])
		a.memory[s], a.toCome[s] = a.memory[s][:start], nil
		w.saveAgain(a, s)
	}
}

func (w *world) compact(a *agent, s *modelSession) {
	start := w.randomTurn(a, s)
	s.forgive(a.memory[s][:start])
	a.memory[s] = slices.Replace(a.memory[s], 0, start, w.turn(s)[0])
	w.saveAgain(a, s)
}

func (w *world) edit(a *agent, s *modelSession) {
	at := w.randomTurn(a, s)
	s.forgive(a.memory[s][at : at+1])
	message := decodeMessage(w.t, a.memory[s][at])
	message.Content = fmt.Sprint("e", len(w.steps), "~", message.Content)
	a.memory[s][at] = message.Line()
	w.saveAgain(a, s)
}

// openRewrite is a save by O_TRUNC that stopped halfway while others go on.
type openRewrite struct {
	session *modelSession
	file    *harness.File
	rest    string
}

func (w *world) beginRewrite(a *agent, s *modelSession) {
	w.think(a, s)
	text := strings.Join(a.memory[s], "")
	cut := w.random.IntN(len(text))
	w.note("%s begins to rewrite %s with %d of %d bytes: %s", a.name, s.name, cut, len(text), tagsOf(a.memory[s]))
	before := w.Read(s.name)
	a.rewrite = &openRewrite{session: s, file: a.Open(s.name, os.O_WRONLY|os.O_TRUNC), rest: text[cut:]}
	a.rewrite.file.Write(text[:cut])
	require.Equal(w.t, text[:cut], a.Peek(s.name), "a writer reads back what it wrote")
	require.True(w.t, strings.HasPrefix(w.Read(s.name), before), "an open rewrite is private")
}

func (w *world) finishRewrite(a *agent) {
	if r := a.rewrite; r != nil {
		w.note("%s finishes its rewrite of %s", a.name, r.session.name)
		r.file.Write(r.rest)
		r.file.Close()
		r.session.acknowledge(a.memory[r.session])
		a.rewrite = nil
	}
}

func (w *world) finishRewrites() {
	for _, a := range w.agents {
		w.finishRewrite(a)
	}
}

// inOpenRewrite allows for a rewrite that only extends its file, and so streams.
func (w *world) inOpenRewrite(line string) bool {
	return slices.ContainsFunc(w.agents, func(a *agent) bool {
		return a.rewrite != nil && slices.Contains(a.memory[a.rewrite.session], line)
	})
}

func (w *world) killAgent(a *agent, _ *modelSession) {
	w.note("kill %s", a.name)
	if a.rewrite != nil {
		for _, line := range a.memory[a.rewrite.session] {
			a.rewrite.session.written[line] = true // it may be kept, but is not owed
		}
	}
	a.Kill()
	w.launch(a)
}

// forkCopy writes a recovery copy, as a client does that believes it has diverged.
func (w *world) forkCopy(a *agent, s *modelSession) {
	w.finishRewrite(a)
	name := fmt.Sprintf("%s-recovery-%016x.jsonl", strings.TrimSuffix(s.name, ".jsonl"), w.random.Uint64())
	lines := slices.Concat(a.memory[s], w.turn(s))
	w.note("%s writes %s: %s", a.name, name, tagsOf(lines))
	a.Memory = strings.Join(lines, "")
	a.Save(name, harness.ByRename)
	s.acknowledge(lines)
}

func (w *world) removeCopies(_ *agent, s *modelSession) {
	w.removeFiles(s, w.copiesOf(s)...)
	require.Empty(w.t, w.copiesOf(s))
}

// startOver leaves the agents with memories of a file that is gone.
func (w *world) startOver(_ *agent, s *modelSession) {
	w.finishRewrites()
	w.removeFiles(s, s.name)
	if s.name == withoutIDs {
		s.bygone = maps.Clone(s.written)
	}
	w.create(s)
	for _, a := range w.agents {
		a.unknown[s] = true
	}
}

// removeFiles forgives the lines that no other listed file of the session holds.
func (w *world) removeFiles(s *modelSession, names ...string) {
	w.note("rm %s of %s", names, s.name)
	var others string
	for _, name := range append(w.copiesOf(s), s.name) {
		if !slices.Contains(names, name) {
			others += w.Read(name)
		}
	}
	for _, name := range names {
		lines := transcript.Lines(w.Shell(`cat "$1"; rm "$1"`, name))
		s.forgive(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(others, line) }))
	}
}

func (w *world) clean(*agent, *modelSession) {
	w.note("clean")
	w.MustRun("clean", w.Root)
}

func (w *world) loadSettings(a *agent, _ *modelSession) {
	w.note("%s loads the document", a.name)
	a.settings = nil
	require.NoError(w.t, json.Unmarshal([]byte(a.Peek(modelDocument)), &a.settings))
}

func (w *world) changeSetting(a *agent, _ *modelSession) {
	key := fmt.Sprint(a.name, w.random.IntN(3))
	if _, set := a.settings[key]; set && w.random.IntN(3) == 0 {
		delete(a.settings, key)
		delete(w.settings, key)
	} else {
		a.settings[key], w.settings[key] = len(w.steps), len(w.steps)
	}
	text, err := json.MarshalIndent(a.settings, "", "  ")
	require.NoError(w.t, err)
	style := pick(w.random, harness.SaveStyles)
	w.note("%s saves the document by %s: %v", a.name, style, a.settings)
	a.Memory = string(text)
	a.Save(modelDocument, style)
}

// changePlainFile includes a sidecar, which is never merged whatever it holds.
func (w *world) changePlainFile(a *agent, _ *modelSession) {
	names := []string{"notes.txt", "notes.bak", "ids.guardian.jsonl"}
	name, other, text := pick(w.random, names), pick(w.random, names), w.author.Line(200)
	content, exists := w.plain[name]
	action := w.random.IntN(4)
	w.note("%s takes action %d on %s, %s", a.name, action, name, other)
	switch {
	case action == 0 || !exists:
		a.Memory = text
		a.Save(name, pick(w.random, harness.SaveStyles))
		w.plain[name] = text
	case action == 1:
		a.Append(name, text[:100])
		w.plain[name] += text[:100]
	case action == 2:
		a.Rename(name, other)
		delete(w.plain, name)
		w.plain[other] = content
	default:
		a.Remove(name)
		delete(w.plain, name)
		require.NoFileExists(w.t, w.Path(name))
	}
}
