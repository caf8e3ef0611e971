package demo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// turn returns an author's nth question and its answer.
func turn(author string, n int) string {
	return fmt.Sprintf(`{"role":"user","content":"Question %[2]d from %[1]s"}
{"role":"assistant","content":"Answer %[2]d to %[1]s"}
`, author, n)
}

// turns returns an author's first count turns.
func turns(author string, count int) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(turn(author, n))
	}
	return text.String()
}

// countTurns returns how many of an author's first count turns stand whole in text.
func countTurns(text, author string, count int) (found int) {
	for n := range count {
		if strings.Contains(text, turn(author, n)) {
			found++
		}
	}
	return found
}

// opening is what each session holds before its story begins.
func opening() string { return turns("yesterday", 500) }

func writerName(i int) string { return fmt.Sprint("agent-", i+1) }

// saveTogether lets the writers loose on session, and counts their turns in it.
func saveTogether(session string) (kept int, err error) {
	if err := os.WriteFile(session, []byte(opening()), 0o600); err != nil {
		return 0, err
	}
	var writers []*child
	for i := 0; i < Writers && err == nil; i++ {
		var writer *child
		if writer, err = start("demo", "writer", session, writerName(i)); err == nil {
			writers = append(writers, writer)
		}
	}
	for _, writer := range writers {
		err = errors.Join(err, writer.proceed())
	}
	for _, writer := range writers {
		err = errors.Join(err, writer.wait())
	}
	text, readErr := os.ReadFile(session)
	for i := range Writers {
		kept += countTurns(string(text), writerName(i), Turns)
	}
	return kept, errors.Join(err, readErr)
}

// Write is one writer, and does what agents do: it loads the session once, and
// saves all of it from memory after each turn. It says when it has loaded, and
// begins when in is closed.
func Write(session, name string, in io.Reader, out io.Writer) error {
	memory, err := os.ReadFile(session)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(out, "loaded"); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, in); err != nil {
		return err
	}
	for n := range Turns {
		memory = append(memory, turn(name, n)...)
		if err := save(session, name, memory); err != nil {
			return err
		}
	}
	return nil
}

func save(path, author string, content []byte) error {
	temporary := path + "." + author + ".tmp"
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

const client = "client"

// forkCopies does what a client does that takes each of its saves for a conflict.
func forkCopies(dir string) error {
	history := opening()
	if err := save(filepath.Join(dir, "chat.jsonl"), client, []byte(history)); err != nil {
		return err
	}
	for n := 1; n <= Copies; n++ {
		name := fmt.Sprintf("chat-recovery-%016x.jsonl", n)
		if err := save(filepath.Join(dir, name), client, []byte(history+turns(client, n))); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outcome) countCopies(dir string) error {
	entries, err := os.ReadDir(dir)
	var all []byte
	for _, entry := range entries {
		if strings.Contains(entry.Name(), "-recovery-") {
			content, readErr := os.ReadFile(filepath.Join(dir, entry.Name()))
			all, err = append(all, content...), errors.Join(err, readErr)
			o.CopiesListed++
		}
	}
	o.CopyBytes, o.CopyTurnsKept = int64(len(all)), countTurns(string(all), client, Copies)
	return err
}
