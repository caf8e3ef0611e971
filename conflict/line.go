package conflict

import (
	"bytes"
	"math"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// ByteOrderMark is the UTF-8 mark that some programs put at the start of a file.
const ByteOrderMark = "\xef\xbb\xbf"

// Sum is a hash of a line's text, without its line ending or byte order mark.
type Sum struct{ Hi, Lo uint64 }

// Line describes one line without holding its text. It takes 64 bytes and has
// no pointers, so slices of it are cheap to cache and to copy.
type Line struct {
	// Origin is the identity of a stored line. The caller sets it for the
	// current version and for views; in a submission it is ignored. The same
	// Origin with another Sum is the same message, edited.
	Origin uint64
	// Len is the length in bytes, with the line ending.
	Len int64
	Sum Sum

	gist      uint64    // hash of the meaning, see scanner; never 0
	id        uint64    // hash of the id, or 0
	tools     [3]uint32 // hashes of the first ids of the calls that it makes or answers
	toolCount uint16    // how many it makes or answers in all
	traits    traits
}

type traits uint16

const (
	endsInLF traits = 1 << iota
	endsInCR
	startsWithBOM
	isBlank
	isValid
	isTorn
	hasCountedID // its id is a small number
	hasParent
	makesCalls
	answersCalls
	byUser
	byAssistant
	byOther

	anyRole = byUser | byAssistant | byOther
	framing = endsInLF | endsInCR | startsWithBOM
)

// ParseLine describes one line, given with its line ending if it has one.
func ParseLine(raw []byte) Line {
	// Nothing that points into raw outlives this call, so it need not be copied.
	text, frame := unframe(unsafe.String(unsafe.SliceData(raw), len(raw)))
	line := parseText(text)
	line.Len = int64(len(raw))
	line.traits |= frame
	return line
}

// ParseLines splits a transcript at each LF and describes its lines.
func ParseLines(text []byte) []Line {
	lines := make([]Line, 0, bytes.Count(text, []byte{'\n'})+1)
	for raw := range bytes.Lines(text) {
		lines = append(lines, ParseLine(raw))
	}
	return lines
}

// unframe takes the byte order mark and the line ending off a line.
func unframe(raw string) (text string, frame traits) {
	text, found := strings.CutSuffix(raw, "\n")
	frame.set(endsInLF, found)
	text, found = strings.CutSuffix(text, "\r")
	frame.set(endsInCR, found)
	text, found = strings.CutPrefix(text, ByteOrderMark)
	frame.set(startsWithBOM, found)
	return text, frame
}

func parseText(text string) Line {
	sum := xxh3.HashString128(text)
	line := Line{Sum: Sum(sum), gist: sum.Lo | 1}
	text = strings.TrimLeft(text, jsonSpace)
	if text == "" {
		line.traits = isBlank
		return line
	}
	switch gist, syntax := scan(text); syntax {
	case wellFormed:
		line.gist = combine(gist, 0) | 1
		line.traits = isValid
		line.note(readEnvelope(text))
	case cutShort:
		line.traits.set(isTorn, text[0] == '{' || text[0] == '[')
	case malformed:
	}
	return line
}

// note records what merging needs to know of a message.
func (l *Line) note(e envelope) {
	if e.id != "" {
		l.id = xxh3.HashString(e.id) | 1
		l.traits.set(hasCountedID, len(e.id) < 8 && strings.Trim(e.id, "0123456789") == "")
	}
	l.traits.set(hasParent, e.linked)
	switch e.role {
	case "":
	case roleUser:
		l.traits |= byUser
	case roleAssistant:
		l.traits |= byAssistant
	default:
		l.traits |= byOther
	}
	tools := e.calls
	if len(tools) > 0 {
		l.traits |= makesCalls
	} else if tools = e.results; len(tools) > 0 {
		l.traits |= answersCalls
	}
	l.toolCount = uint16(min(len(tools), math.MaxUint16))
	for i := range l.toolIDs() {
		l.tools[i] = uint32(xxh3.HashString(tools[i].id))
	}
}

func (t *traits) set(trait traits, on bool) {
	if on {
		*t |= trait
	}
}

func (l Line) is(trait traits) bool { return l.traits&trait != 0 }

func (l Line) answers() bool { return l.is(answersCalls) }

func (l Line) toolIDs() []uint32 { return l.tools[:min(int(l.toolCount), len(l.tools))] }

// Terminated reports whether the line ends in LF.
func (l Line) Terminated() bool { return l.is(endsInLF) }

// BOM reports whether the line starts with a [ByteOrderMark].
func (l Line) BOM() bool { return l.is(startsWithBOM) }

// Blank reports whether the line holds only white space. Every other line is a message.
func (l Line) Blank() bool { return l.is(isBlank) }

// Valid reports whether the line is one whole JSON value.
func (l Line) Valid() bool { return l.is(isValid) }

// Torn reports whether the line starts like a JSON object or array but ends inside it.
func (l Line) Torn() bool { return l.is(isTorn) }

// HasRole reports whether the line is a message of a conversation.
func (l Line) HasRole() bool { return l.is(anyRole) }

// StartsTurn reports whether the line is a user message. A tool result is not
// one, whatever its role.
func (l Line) StartsTurn() bool { return l.is(byUser) && !l.answers() }

// ContinuesTurn reports whether the line, when appended after other writers'
// lines, goes back into its own writer's turn. A line that names its parent
// does not: its place in the file does not matter.
func (l Line) ContinuesTurn() bool { return l.HasRole() && !l.StartsTurn() && !l.is(hasParent) }
