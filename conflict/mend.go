package conflict

import (
	"bytes"
	"slices"
	"strings"
)

// Mended is a transcript after [Mend].
type Mended struct {
	Text []byte
	// Damaged counts the lines that were changed. If it is 0, Text is the input.
	Damaged int
	// Fragments holds the text that was taken out, in order, without NUL bytes.
	Fragments []string
}

// Mend repairs what crashes and unlocked writers do to a transcript: it
// splits fused lines, and takes out NUL filling and torn lines. All other
// lines stay as they are, JSON or not.
func Mend(transcript []byte) Mended {
	text, _ := strings.CutPrefix(string(transcript), ByteOrderMark)
	if notByLine(text) {
		return Mended{Text: transcript}
	}
	out := Mended{Text: bytes.Clone(transcript[:len(transcript)-len(text)])}
	for raw := range strings.Lines(text) {
		body, frame := unframe(raw)
		messages, fragments, damaged := salvage(body)
		if !damaged {
			out.Text = append(out.Text, raw...)
			continue
		}
		out.Damaged++
		out.Fragments = append(out.Fragments, fragments...)
		for _, message := range messages {
			out.Text = append(out.Text, message...)
			if frame&endsInCR != 0 {
				out.Text = append(out.Text, '\r')
			}
			out.Text = append(out.Text, '\n')
		}
	}
	return out
}

// notByLine recognises UTF-16 and indented JSON, where every line would look damaged.
func notByLine(text string) bool {
	first, _ := leadingObject(text)
	return strings.Contains(first, "\n") ||
		strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") ||
		strings.HasPrefix(text, "{\x00\"\x00") || strings.HasPrefix(text, "\x00{\x00\"")
}

// salvage finds the whole messages in a line and what is left over.
func salvage(line string) (messages, fragments []string, damaged bool) {
	for piece := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == 0 }) {
		for {
			message, rest := leadingObject(piece)
			if message == "" {
				break
			}
			messages, piece = append(messages, message), rest
		}
		piece, last := trailingMessages(strings.Trim(piece, jsonSpace))
		if messages = append(messages, last...); piece != "" {
			fragments = append(fragments, piece)
		}
	}
	fused := len(messages) > 1 || len(messages) == 1 && len(fragments) > 0 && strings.HasPrefix(fragments[0], "{")
	return messages, fragments, fused || strings.Contains(line, "\x00") || len(messages) == 0 && parseText(line).Torn()
}

// leadingObject splits a whole JSON object off the start of text, if there is one.
func leadingObject(text string) (object, rest string) {
	s := scanner{text: text}
	if s.peek() != '{' {
		return "", text
	}
	start := s.at
	if s.value(0); s.syntax != wellFormed {
		return "", text
	}
	return text[start:s.at], text[s.at:]
}

// trailingMessages splits off the messages that were appended to a torn one.
// To tell them from objects inside it, they must have a role or start as it does.
func trailingMessages(torn string) (rest string, messages []string) {
	opening, _, _ := strings.Cut(torn, ":")
	for strings.HasPrefix(torn, "{") {
		start := lastObjectStart(torn)
		if start <= 0 {
			break
		}
		line := parseText(torn[start:])
		nested := strings.HasSuffix(torn[:start], `"message":`) || strings.HasSuffix(torn[:start], `"payload":`)
		if !line.Valid() || nested || !line.HasRole() && (!strings.HasPrefix(torn[start:], opening) || insideValue(torn[:start])) {
			break
		}
		messages, torn = append(messages, torn[start:]), torn[:start]
	}
	slices.Reverse(messages)
	return torn, messages
}

// insideValue reports whether an object after text would be a part of it.
func insideValue(text string) bool {
	text = strings.TrimRight(text, jsonSpace)
	return strings.HasSuffix(text, `":`) || strings.HasSuffix(text, "[") || strings.HasSuffix(text, "},")
}

// lastObjectStart finds the brace that matches the one at the end of text, or
// returns none. It reads backward because the torn start gives no footing.
func lastObjectStart(text string) int {
	if !strings.HasSuffix(text, "}") {
		return none
	}
	depth, quoted := 0, false
	for i := len(text) - 1; i >= 0; i-- {
		switch c := text[i]; {
		case c == '"' && !escapesNext(text[:i]):
			quoted = !quoted
		case quoted:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return none
}
