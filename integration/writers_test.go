package integration

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

func TestSixWritersSaveOneTranscript(t *testing.T) {
	t.Parallel()
	for name, omitIDs := range map[string]bool{"with ids": false, "without ids": true} {
		t.Run(name, func(t *testing.T) {
			m := harness.Mounted(t)
			start := transcript.NewAuthor(harness.Seed(t), "start").Session(50 << 10)
			m.Write(storyFile, start)
			turns := sixWritersSave(t, m, 100, omitIDs)

			content := m.Read(storyFile)
			requireTurnsOnce(t, content, start, turns)
			require.Equal(t, []string{storyFile}, m.List("."))
			m.Unmount()
			requireSameBytes(t, content, m.Read(storyFile))
		})
	}
}

// sixWritersSave has six processes load the story's file once and then save
// their turns from memory, every third also in mid-turn. It returns the turns.
func sixWritersSave(t *testing.T, m *harness.Mount, turnsEach int, omitIDs bool, launcher ...string) [][]string {
	writers := make([]*harness.Actor, 6)
	for i := range writers {
		writers[i] = m.Actor(launcher...)
		writers[i].Load(storyFile)
	}
	turns := make([][]string, len(writers))
	var running sync.WaitGroup
	for i, writer := range writers {
		style := []harness.SaveStyle{harness.ByTruncate, harness.ByRename}[i%2]
		author := transcript.NewAuthor(harness.Seed(t), fmt.Sprint("w", i))
		author.OmitIDs = omitIDs
		running.Go(func() {
			for n := range turnsEach {
				lines := author.Turn()
				turns[i] = append(turns[i], strings.Join(lines, ""))
				if n%3 == 0 {
					writer.Add(storyFile, style, strings.Join(lines[:len(lines)/2], ""))
					lines = lines[len(lines)/2:]
				}
				writer.Add(storyFile, style, strings.Join(lines, ""))
			}
		})
	}
	running.Wait()
	return turns
}

// Each program reads the transcript, lets another process append a turn by
// running `meanwhile`, and then adds $OURS in its own manner.
func TestProgramsInEveryLanguageMerge(t *testing.T) {
	t.Parallel()
	const (
		python = "import os, pathlib, tempfile\nours = os.environ['OURS']\ntext = open('s.jsonl').read()\n"
		node   = `const fs = require('fs'), ours = process.env.OURS, text = fs.readFileSync('s.jsonl', 'utf8');
			const meanwhile = () => require('child_process').execSync('meanwhile');`
	)
	programs := []struct{ name, interpreter, source string }{
		{"bash redirect", "bash -c", `mapfile lines < s.jsonl; meanwhile; printf %s "${lines[@]}" "$OURS" > s.jsonl`},
		{"bash block", "bash -c", `mapfile lines < s.jsonl; meanwhile; { printf %s "${lines[@]}"; printf %s "$OURS"; } > s.jsonl`},
		{"bash substitution", "bash -c", `text=$(cat s.jsonl); meanwhile; printf '%s\n%s' "$text" "$OURS" > s.jsonl`},
		{"bash append", "bash -c", `exec 3>> s.jsonl; meanwhile; printf %s "$OURS" >&3`},
		{"sed", "bash -c", `sed -i -e '$e meanwhile' -e '$r /dev/stdin' s.jsonl <<< "${OURS%?}"`},
		{"jq", "bash -c", `jq -c . s.jsonl - <<< "$OURS" > t; meanwhile; mv t s.jsonl`},
		{"jq in a pipeline", "bash -c", `cat s.jsonl - <<< "$OURS" | jq -c . > t; meanwhile; mv t s.jsonl`},
		{"python write", "python3 -c", python + "os.system('meanwhile')\npathlib.Path('s.jsonl').write_text(text + ours)"},
		{"python replace", "python3 -c", python + `with tempfile.NamedTemporaryFile('w', dir='.', delete=False) as f:
			f.write(text + ours); f.flush(); os.fsync(f.fileno())` + "\nos.system('meanwhile')\nos.replace(f.name, 's.jsonl')"},
		{"python update", "python3 -c", python + `with open('s.jsonl', 'r+') as f:
			os.system('meanwhile'); f.write(text + ours); f.truncate()`},
		{"python append", "python3 -c", python + "with open('s.jsonl', 'a') as f: os.system('meanwhile'); f.write(ours)"},
		{"node write", "node -e", node + `meanwhile(); fs.writeFileSync('s.jsonl', text + ours)`},
		{"node thread pool", "node -e", node + `meanwhile(); fs.promises.writeFile('s.jsonl', text + ours)`},
		{"node rename", "node -e", node + `fs.promises.writeFile('t', text + ours).then(meanwhile).then(() => fs.promises.rename('t', 's.jsonl'))`},
		{"node stream", "node -e", node + `const out = fs.createWriteStream('s.jsonl', {flags: 'a'}); out.on('open', () => { meanwhile(); out.end(ours) })`},
	}
	bin := harness.PlainDir(t)
	require.NoError(t, os.WriteFile(bin.Path("meanwhile"), []byte("#!/bin/sh\nprintf %s \"$THEIRS\" >> s.jsonl\n"), 0o755))
	for _, program := range programs {
		t.Run(program.name, func(t *testing.T) {
			s := newStory(t, opening)
			s.Env = append(s.Env, "THEIRS="+turnA, "OURS="+turnB)
			s.Shell(`PATH=$1:$PATH; `+program.interpreter+` "$2"`, bin.Root, program.source)
			s.requireOnly(opening + turnA + turnB)
			require.Equal(t, []string{storyFile}, s.List("."))
		})
	}
}

func TestSedEditsWhileAnotherAppends(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening+turnA)
	s.Shell(`THEIRS=$1 sed -i -e 's/A\./redacted/' -e '$e printf %s "$THEIRS" >> s.jsonl' s.jsonl`, turnB)
	s.requireOnly(opening + strings.Replace(turnA, "A.", "redacted", 1) + turnB)
}

// Opening /dev/stdout truncates the file again without looking up its name.
func TestRedirectThroughDevStdout(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.Shell(`mapfile lines < s.jsonl; { printf %s "${lines[@]}" "$1" > /dev/stdout; } > s.jsonl`, turnA)
	s.requireOnly(opening + turnA)
}
