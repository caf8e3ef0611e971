package conflict

import (
	"bytes"
	"slices"
	"strings"
)

// maxMergeDepth is how deep documents are merged by key. Deeper values are
// compared whole, which bounds how often a byte is read.
const maxMergeDepth = 32

// DocumentOutcome is what a save of a JSON document comes to.
type DocumentOutcome struct {
	Merged []byte
	// Clash says that a change in the current version was lost, so the caller
	// must keep that version as a recovery copy.
	Clash bool
	// Parsed is false if a version that was needed is not JSON. Merged is then the submission.
	Parsed bool
}

// MergeDocument applies what a writer changed against base to the current
// version of a JSON document. Objects merge by key and arrays of objects as
// transcripts do. For any other value that both changed, the submission wins.
// What the writer did not change keeps the current version's bytes. An empty
// base says that the writer started from nothing.
func MergeDocument(base, current, submitted []byte) DocumentOutcome {
	mine, parsed := parseDocument(string(submitted))
	if len(current) == 0 || bytes.Equal(base, current) {
		return DocumentOutcome{Merged: submitted, Parsed: parsed}
	}
	old, baseParsed := parseDocument(string(base))
	theirs, currentParsed := parseDocument(string(current))
	if !parsed || !currentParsed || !baseParsed && old.value.text != "" {
		return DocumentOutcome{Merged: submitted, Clash: !bytes.Equal(current, submitted)}
	}
	mine.value.text = withLineEndingsOf(string(current), mine.value.text)
	var d documentMerger
	merged := d.value(old.value, theirs.value, mine.value, 0)
	return DocumentOutcome{Merged: []byte(theirs.before + merged + theirs.after), Clash: d.clashed, Parsed: true}
}

// parseDocument splits a file into its value and the byte order mark and space around it.
func parseDocument(text string) (doc member, ok bool) {
	rest := strings.TrimLeft(strings.TrimPrefix(text, ByteOrderMark), jsonSpace)
	body := strings.TrimRight(rest, jsonSpace)
	gist, syntax := scan(body)
	return member{before: text[:len(text)-len(rest)], value: value{body, gist}, after: rest[len(body):]}, syntax == wellFormed
}

func withLineEndingsOf(model, text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.Contains(model, "\r\n") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

type documentMerger struct{ clashed bool }

func same(a, b value) bool { return a.gist == b.gist && (a.text == "") == (b.text == "") }

// value merges a value that both sides have. The base may be absent.
func (d *documentMerger) value(base, current, submitted value, depth int) string {
	if same(submitted, base) || base.text == "" && same(submitted, current) {
		return current.text
	}
	if kind := current.text[0]; depth < maxMergeDepth && (current.isObject() || current.isArray()) && submitted.text[0] == kind {
		if base.text != "" && base.text[0] != kind {
			base = value{}
		}
		old, theirs, mine := open(base), open(current), open(submitted)
		if current.isObject() {
			return theirs.with(d.object(old, theirs, mine, depth+1), mine)
		}
		if onlyObjects(old, theirs, mine) {
			return theirs.with(d.array(old, theirs, mine, depth+1), mine)
		}
	}
	if same(submitted, current) {
		return current.text
	}
	d.clashed = d.clashed || !same(current, base)
	return submitted.text
}

func onlyObjects(arrays ...container) bool {
	return !slices.ContainsFunc(arrays, func(array container) bool {
		return slices.ContainsFunc(array.members, func(m member) bool { return !m.value.isObject() })
	})
}

func pairKeys(old, edited container) pairing {
	p := newPairing(len(old.members), len(edited.members))
	p.matchInOrder(keys{old.keys(), edited.keys()})
	return p
}

func (c container) valueAt(i int) value {
	if i == none {
		return value{}
	}
	return c.members[i].value
}

// object keeps the current order of keys. A new key goes before the key that
// follows it in the submission.
func (d *documentMerger) object(base, current, submitted container, depth int) (members []member) {
	theirs, mine, twins := pairKeys(base, current), pairKeys(base, submitted), pairKeys(current, submitted)
	addBefore := map[int][]member{}
	var added []member
	for s, m := range submitted.members {
		if c := twins.oldOf[s]; c != none {
			addBefore[c], added = added, nil
		} else if !same(m.value, base.valueAt(mine.oldOf[s])) {
			added = append(added, current.adopt(m))
		}
	}
	for c, m := range current.members {
		members = append(members, addBefore[c]...)
		old := base.valueAt(theirs.oldOf[c])
		if s := twins.newOf[c]; s != none {
			m.value.text = d.value(old, m.value, submitted.members[s].value, depth)
		} else if old.text != "" {
			d.clashed = d.clashed || !same(m.value, old)
			continue
		}
		members = append(members, m)
	}
	return append(members, added...)
}

// array merges elements as the lines of a transcript, and one that both sides edited by key.
func (d *documentMerger) array(base, current, submitted container, depth int) (members []member) {
	old, theirs, mine := base.lines(), current.lines(), submitted.lines()
	g := grammarOf(theirs, mine)
	// A document's elements have no stored identity, so content has to give them one.
	for c, b := range g.align(old, theirs).oldOf {
		if theirs[c].Origin = uint64(len(old) + c); b != none {
			theirs[c].Origin = old[b].Origin
		}
	}
	m := g.merge(old, theirs, mine)
	d.clashed = d.clashed || slices.Contains(m.fates, displaced)
	for _, run := range m.result() {
		for i := run.From; i < run.To; i++ {
			switch s := i - m.shared; {
			case run.Source == FromCurrent || s < 0:
				members = append(members, current.members[i])
			case m.twins.oldOf[s] == none:
				members = append(members, current.adopt(submitted.members[i]))
			default:
				element := current.members[m.settled+m.twins.oldOf[s]]
				element.value.text = d.value(base.valueAt(m.baseIndex(s)), element.value, submitted.members[i].value, depth)
				members = append(members, element)
			}
		}
	}
	return members
}

// baseIndex returns the index in the whole base of submitted line s, or none.
func (m *merger) baseIndex(s int) int {
	if b := m.mine.oldOf[s]; b != none {
		return m.shared + b
	}
	return none
}

func (c container) lines() []Line {
	lines := make([]Line, len(c.members))
	for i, m := range c.members {
		lines[i] = parseText(m.value.text)
		lines[i].Origin = uint64(i)
	}
	return lines
}
