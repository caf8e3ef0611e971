package reasonix

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"reasonix-mount/conflict"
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
		if number++; string(trimLine(l.text)) == "{" && l.whole {
			return Plan{}, nil // indented JSON, which Reasonix reads
		}
		text, damaged := mendLine(l)
		if damaged {
			if broken++; broken == 1 {
				from, firstNumber = l.at, number
			}
		}
		conversation = conversation || slices.ContainsFunc(conflict.ParseLines(text), conflict.Line.HasRole)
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
	for l, err := range linesOf(f.SectionReader, from) {
		if err == nil {
			text, _ := mendLine(l)
			_, err = w.Write(text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mendLine returns the lines that are to stand for one, with their newlines.
func mendLine(l line) (text []byte, damaged bool) {
	if text = l.text; l.whole {
		text = append(text, '\n')
	}
	if conflict.ParseLine(text).Valid() {
		return text, false
	}
	mended := conflict.Mend(text)
	if body := trimLine(text); mended.Damaged == 0 && bytes.HasSuffix(body, []byte("}")) && !bytes.HasPrefix(body, []byte("{")) {
		return nil, true // the second half of a line that another writer's cut in two
	}
	return mended.Text, mended.Damaged > 0
}
