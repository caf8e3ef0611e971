package reasonix

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// maxGuesses bounds the search for a commit's events among those of other
// writers, which carry the same numbers.
const maxGuesses = 1024

// commit is a whole commit that was found in a damaged log.
type commit struct {
	begin  frame
	events []int64 // the offsets of their frames
	tight  bool    // nothing lies between its frames
	end    int64
}

// mendFrames makes one sequence of the whole commits in a log. Each writer's
// commits stay together, so that no turn is parted by another's.
func mendFrames(fsys fs.FS, session string, log *io.SectionReader) (Change, error) {
	commits, err := salvageCommits(log)
	if err != nil {
		return Change{}, err
	}
	l, err := newFrameLog(fsys, session, log)
	if err != nil {
		return Change{}, err
	}
	var tail []byte
	for _, c := range byWriter(commits) {
		events, begin := []event(nil), c.begin.frameRecord
		earlier, repeated := l.operations[begin.Operation]
		if repeated && earlier == begin.Hash {
			continue
		}
		for _, at := range c.events {
			f, err := readFrame(log, at)
			if err != nil {
				return Change{}, err
			}
			effect, err := l.effectOf(f)
			if err != nil && !errors.Is(err, ErrDamaged) {
				return Change{}, err
			}
			// A second writer ends the turn that it finds open, as does the first.
			if endsAgain := repeated && len(effect.ids) == 0; err == nil && !endsAgain && l.apply(effect) {
				events = append(events, *f.Event)
			}
		}
		if len(events) == 0 {
			continue
		}
		l.operations[begin.Operation] = begin.Hash
		if tail == nil && c.tight && c.begin.at == l.good && begin.First == l.next && len(events) == begin.Count && !repeated {
			l.good = c.end
		} else {
			// Operations are named after event numbers, which Reasonix may now use again.
			begin.Operation, begin.First = writerName+":"+randomID(), l.next
			if tail, err = appendCommit(tail, begin, events); err != nil {
				return Change{}, err
			}
		}
		l.next += uint64(len(events))
	}
	if l.next == 1 {
		return Change{}, ErrBeyondRepair
	}
	return writing(l.name, l.good, tail), nil
}

// byWriter orders commits in runs. A run is one writer's: one generation, with
// no gap in its numbers. A sound log is already in that order.
func byWriter(commits []commit) []commit {
	type position struct{ generation, next uint64 }
	var runs [][]commit
	waiting := map[position][]int{}
	for _, c := range commits {
		at := position{c.begin.Generation, c.begin.First}
		run := len(runs)
		if candidates := waiting[at]; len(candidates) > 0 {
			i := max(0, slices.IndexFunc(candidates, func(r int) bool { return runs[r][len(runs[r])-1].begin.Turn == c.begin.Turn }))
			run = candidates[i]
			waiting[at] = slices.Delete(candidates, i, i+1)
		} else {
			runs = append(runs, nil)
		}
		runs[run] = append(runs[run], c)
		at.next += uint64(len(c.events))
		waiting[at] = append(waiting[at], run)
	}
	return slices.Concat(runs...)
}

// salvageCommits finds every commit whose checksum holds, whatever lies between
// its frames.
func salvageCommits(log *io.SectionReader) (commits []commit, err error) {
	begun := map[string]frame{}
	loose := map[uint64][]span{} // events that no commit has claimed, by number
	for at := int64(0); at < log.Size(); {
		f, err := readFrame(log, at)
		if errors.Is(err, ErrDamaged) || errors.Is(err, errTorn) {
			if at, err = nextMagic(log, at+1); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		at = f.end()
		begin, open := begun[f.Commit]
		switch {
		case f.opens():
			begun[f.Commit] = f
		case f.Type == recordEvent:
			loose[f.Event.Seq] = append(loose[f.Event.Seq], f.span)
		case f.Type == recordEnd && open:
			delete(begun, f.Commit)
			c, err := claim(log, begin, f, loose)
			if err != nil {
				return nil, err
			}
			if c.events != nil {
				commits = append(commits, c)
			}
		}
	}
	return commits, nil
}

// claim picks from the loose events those that give a commit its checksum.
func claim(log *io.SectionReader, begin, end frame, loose map[uint64][]span) (commit, error) {
	var choices [][]span
	for i := range uint64(begin.Count) {
		events := loose[begin.First+i]
		after, _ := slices.BinarySearchFunc(events, begin.at, func(s span, at int64) int { return int(s.at - at) })
		if after == len(events) {
			return commit{}, nil
		}
		choices = append(choices, events[after:])
	}
	for guess := range maxGuesses {
		c := commit{begin: begin, end: end.end()}
		sum, size := newCommitSum(), begin.size+end.size
		sum.add(begin.raw)
		for _, events := range choices { // guess has a digit for each event
			chosen := events[guess%len(events)]
			guess /= len(events)
			f, err := readFrame(log, chosen.at)
			if err != nil {
				return commit{}, err
			}
			sum.add(f.raw)
			c.events, size = append(c.events, chosen.at), size+chosen.size
		}
		if guess > 0 {
			break // every choice has been tried
		}
		if sum.String() == end.Sum {
			for i, at := range c.events {
				seq := begin.First + uint64(i)
				loose[seq] = slices.DeleteFunc(loose[seq], func(s span) bool { return s.at == at })
			}
			c.tight = size == c.end-begin.at
			return c, nil
		}
	}
	return commit{}, nil
}

// nextMagic returns the offset of the next bytes that may start a frame, or the
// size of the log.
func nextMagic(log *io.SectionReader, from int64) (int64, error) {
	const window = 4 << 10
	for ; from < log.Size(); from += window {
		data, err := span{from, min(window+int64(len(frameMagic))-1, log.Size()-from)}.read(log)
		if err != nil {
			return 0, err
		}
		if i := bytes.Index(data, []byte(frameMagic)); i >= 0 {
			return from + int64(i), nil
		}
	}
	return log.Size(), nil
}
