package conflict

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// MaxDepth is the deepest nesting that is read as JSON. A line that goes
// deeper is carried as plain text, and such a document is not merged.
const MaxDepth = 256

const jsonSpace = " \t\r\n"

// syntax says how a text that should be JSON turned out.
type syntax uint8

const (
	wellFormed syntax = iota
	cutShort          // right so far, but it ends inside a value
	malformed
)

// scanner checks JSON and hashes its meaning in one pass. The hash, called a
// gist, ignores spacing, key order and string escapes, because a program that
// loads a transcript and saves it spells every line in its own way.
type scanner struct {
	text    string
	at      int
	syntax  syntax
	decoded []byte // scratch space for strings with escapes
}

// scan reads a text that should hold exactly one JSON value.
func scan(text string) (gist uint64, result syntax) {
	s := scanner{text: text}
	gist = s.value(0)
	if s.syntax == wellFormed && strings.Trim(text[s.at:], jsonSpace) != "" {
		return 0, malformed
	}
	return gist, s.syntax
}

func (s *scanner) fail(how syntax) uint64 {
	if s.syntax == wellFormed {
		s.syntax = how
	}
	return 0
}

// peek skips space and returns the next byte, or 0 once the scan has failed.
func (s *scanner) peek() byte {
	for ; s.syntax == wellFormed && s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	s.fail(cutShort)
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail(malformed)
	}
}

func (s *scanner) value(depth int) uint64 {
	switch {
	case depth > MaxDepth:
		return s.fail(malformed)
	case s.take('{'):
		return s.object(depth)
	case s.take('['):
		return s.array(depth)
	case s.peek() == '"':
		return s.quoted()
	default:
		return s.literal()
	}
}

func (s *scanner) object(depth int) uint64 {
	gist := uint64('{')
	if s.take('}') {
		return gist
	}
	for more := true; more; more = s.take(',') {
		key := s.quoted()
		s.expect(':')
		gist += combine(key, s.value(depth+1))
	}
	s.expect('}')
	return gist
}

func (s *scanner) array(depth int) uint64 {
	gist := uint64('[')
	if s.take(']') {
		return gist
	}
	for more := true; more; more = s.take(',') {
		gist = combine(gist, s.value(depth+1))
	}
	s.expect(']')
	return gist
}

// namedLiterals includes the three that Python's encoder writes although JSON has no such numbers.
var namedLiterals = []string{"true", "false", "null", "NaN", "Infinity", "-Infinity"}

// literal reads a number or a named value.
func (s *scanner) literal() uint64 {
	if s.syntax != wellFormed {
		return 0
	}
	rest := s.text[s.at:]
	end := strings.IndexAny(rest, `,:"[]{}`+jsonSpace)
	if end < 0 {
		end = len(rest)
	}
	word := rest[:end]
	s.at += end
	switch {
	case gjson.Valid(word) || slices.Contains(namedLiterals, word):
		return ^xxh3.HashString(strings.TrimSuffix(word, ".0"))
	case end == len(rest) && startsLiteral(word):
		return s.fail(cutShort)
	default:
		return s.fail(malformed)
	}
}

func startsLiteral(word string) bool {
	return gjson.Valid(word+"0") || slices.ContainsFunc(namedLiterals, func(name string) bool { return strings.HasPrefix(name, word) })
}

func (s *scanner) quoted() uint64 {
	if s.expect('"'); s.syntax != wellFormed {
		return 0
	}
	start := s.at
	for escaped := true; escaped; {
		n := strings.IndexByte(s.text[s.at:], '"')
		if n < 0 {
			s.at = len(s.text)
			return s.fail(cutShort)
		}
		escaped = escapesNext(s.text[s.at : s.at+n])
		s.at += n + 1
	}
	body := s.text[start : s.at-1]
	switch {
	case strings.IndexByte(body, 0) >= 0:
		return s.fail(malformed)
	case strings.IndexByte(body, '\\') < 0:
		return xxh3.HashString(body)
	default:
		return xxh3.Hash(s.unescape(body))
	}
}

// escapesNext reports whether text ends in an odd number of backslashes.
func escapesNext(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

// unescape decodes a string for hashing. Unlike a JSON decoder it maps no two
// different strings to one: lone surrogates and invalid UTF-8 stay apart.
func (s *scanner) unescape(body string) []byte {
	out := s.decoded[:0]
	for {
		plain, rest, found := strings.Cut(body, `\`)
		out = append(out, plain...)
		if !found {
			s.decoded = out
			return out
		}
		if short := strings.IndexByte(`"\/bfnrt`, rest[0]); short >= 0 {
			out, body = append(out, "\"\\/\b\f\n\r\t"[short]), rest[1:]
			continue
		}
		r, ok := codeUnit(rest, "u")
		if !ok {
			s.fail(malformed)
			return nil
		}
		body = rest[len("uXXXX"):]
		if !utf16.IsSurrogate(r) {
			out = utf8.AppendRune(out, r)
		} else if low, _ := codeUnit(body, `\u`); utf16.DecodeRune(r, low) != utf8.RuneError {
			out, body = utf8.AppendRune(out, utf16.DecodeRune(r, low)), body[len(`\uXXXX`):]
		} else {
			out = strconv.AppendInt(append(out, 0xff), int64(r), 16)
		}
	}
}

// codeUnit reads the four hex digits that follow prefix at the start of text.
func codeUnit(text, prefix string) (rune, bool) {
	digits, ok := strings.CutPrefix(text, prefix)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	unit, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit), err == nil
}

// combine hashes an ordered pair of hashes.
func combine(a, b uint64) uint64 {
	h := a*0x9e3779b97f4a7c15 + b
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
