package reasonix

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// PlanRepair mends the file at p if it is a session's log or a conversation that
// Reasonix would refuse or cut short. The plan has no changes if it is sound.
// What is whole in the file is kept; fragments are dropped.
func PlanRepair(fsys fs.FS, p string) (Plan, error) {
	f, err := open(fsys, p)
	if err != nil {
		return Plan{}, err
	}
	defer f.close()
	session, isLog := SessionOfLog(p)
	if !isLog {
		return planLines(fsys, p, f.SectionReader)
	}
	_, found := ReadLog(fsys, session, f.SectionReader)
	if found == nil || errors.Is(found, ErrNoLog) {
		return Plan{}, nil
	}
	if !errors.Is(found, ErrDamaged) {
		return Plan{}, found
	}
	var mended Change
	if isTranscript(session) {
		mended, err = mendEvents(p, f.SectionReader)
	} else {
		mended, err = mendFrames(fsys, session, f.SectionReader)
	}
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w", p, err)
	}
	plan := Plan{Damage: "Reasonix cannot read the whole log"}
	if d, ok := errors.AsType[damage](found); ok {
		plan.Damage = string(d)
	}
	plan.change(fsys, session, mended)
	return plan, nil
}

// mendEvents writes a log of schema 1 afresh, with every readable message once.
func mendEvents(name string, log *io.SectionReader) (Change, error) {
	if schema, err := schemaOf(log); err != nil || schema != 1 {
		return Change{}, errors.Join(err, ErrBeyondRepair)
	}
	f := &eventFile{SectionReader: log, name: name}
	s, _, err := salvageSchema1(f)
	if err != nil {
		return Change{}, err
	}
	seen := map[string]bool{}
	s.messages = slices.DeleteFunc(s.messages, func(p place) bool {
		again := p.id != "" && seen[p.id]
		seen[p.id] = true
		return again
	})
	record, err := s.log.(*schema1Log).encode(s, edit{keep: s.Len()}, true)
	return writing(name, 0, record), err
}

// planLines mends a transcript. Other files of lines may hold what they like, so
// it must be a conversation, with one message to a line.
func planLines(fsys fs.FS, name string, r *io.SectionReader) (Plan, error) {
	var conversation bool
	var broken, number, firstNumber int
	var from int64
	for l, err := range linesOf(r, 0) {
		if err != nil {
			return Plan{}, fmt.Errorf("%s: %w", name, err)
		}
		number++
		text := trimLine(l.text)
		if string(text) == "{" && l.whole {
			return Plan{}, nil // indented JSON, which Reasonix reads
		}
		parts := [][]byte{text}
		if !sound(text) {
			if parts = wholeParts(text); broken == 0 {
				from, firstNumber = l.at, number
			}
			broken++
		}
		conversation = conversation || slices.ContainsFunc(parts, hasRole)
	}
	if !conversation || broken == 0 {
		return Plan{}, nil
	}
	plan := Plan{Damage: fmt.Sprintf("line %d is torn, fused or filled with NULs", firstNumber)}
	if broken > 1 {
		plan.Damage += fmt.Sprintf(", and %d more", broken-1)
	}
	plan.change(fsys, name, Change{name, from, func(w io.Writer) error { return mendLines(fsys, name, from, w) }})
	return plan, nil
}

func mendLines(fsys fs.FS, name string, from int64, w io.Writer) error {
	f, err := open(fsys, name)
	if err != nil {
		return err
	}
	defer f.close()
	out := bufio.NewWriter(w)
	for l, err := range linesOf(f.SectionReader, from) {
		if err != nil {
			return err
		}
		parts := [][]byte{l.text}
		if text := trimLine(l.text); !sound(text) {
			parts = wholeParts(text)
		}
		for _, part := range parts {
			_, _ = out.Write(part) // Flush reports it
			_ = out.WriteByte('\n')
		}
	}
	return out.Flush()
}

func sound(text []byte) bool { return len(text) == 0 || json.Valid(text) }

func hasRole(text []byte) bool {
	_, ok := bodyOf(text)
	return ok
}

// wholeParts returns the records that are whole in a broken line: those that
// follow each other from its start, and the messages that do so up to its end.
func wholeParts(text []byte) (parts [][]byte) {
	for piece := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == 0 }) {
		values := json.NewDecoder(bytes.NewReader(piece))
		var read int64
		for value := (json.RawMessage{}); values.Decode(&value) == nil && value[0] == '{'; value = nil {
			parts, read = append(parts, value), values.InputOffset()
		}
		var tail [][]byte
		for rest := bytes.TrimSpace(piece[read:]); ; {
			start := lastObject(rest)
			// After a fragment, an object without a role may be a part of that fragment.
			if start < 0 || !json.Valid(rest[start:]) || !hasRole(rest[start:]) {
				break
			}
			tail, rest = append(tail, rest[start:]), bytes.TrimSpace(rest[:start])
		}
		slices.Reverse(tail)
		parts = append(parts, tail...)
	}
	return parts
}

// lastObject returns where the object that text ends with starts, or -1.
func lastObject(text []byte) int {
	if !bytes.HasSuffix(text, []byte("}")) {
		return -1
	}
	depth, quoted := 0, false
	for i := len(text) - 1; i >= 0; i-- {
		switch c := text[i]; {
		case c == '"':
			escapes := i - len(bytes.TrimRight(text[:i], `\`))
			quoted = quoted != (escapes%2 == 0)
		case quoted:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
