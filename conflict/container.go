package conflict

import "strings"

// value is the text of a JSON value. The zero value stands for an absent one.
type value struct {
	text string
	gist uint64
}

func (v value) isObject() bool { return strings.HasPrefix(v.text, "{") }
func (v value) isArray() bool  { return strings.HasPrefix(v.text, "[") }

// member is a member of an object or an element of an array, with the bytes around it.
type member struct {
	first  bool
	before string // space after the comma or the opening bracket
	label  string // the key and its colon as written, or "" in an array
	key    uint64
	value  value
	after  string // space before the next comma
}

// container is an object or array taken apart so that it can be put together again byte for byte.
type container struct {
	opening string
	members []member
	closing string // the bracket and the space before it
}

// open takes apart a well-formed object or array. An absent value has no members.
func open(v value) (c container) {
	if v.text == "" {
		return c
	}
	s := scanner{text: v.text, at: 1}
	done := 0
	// passed returns the text that the scanner has moved over since the last call.
	passed := func() string {
		text := v.text[done:s.at]
		done = s.at
		return text
	}
	c.opening = passed()
	for s.peek() != '}' && s.peek() != ']' {
		m := member{first: len(c.members) == 0, before: passed()}
		if v.isObject() {
			m.key = s.quoted() | 1
			s.expect(':')
			s.peek()
			m.label = passed()
		}
		m.value.gist = s.value(0)
		m.value.text = passed()
		if s.take(',') {
			m.after = strings.TrimSuffix(passed(), ",")
		}
		c.members = append(c.members, m)
	}
	c.closing = v.text[done:]
	return c
}

func (c container) keys() []uint64 {
	keys := make([]uint64, len(c.members))
	for i, m := range c.members {
		keys[i] = m.key
	}
	return keys
}

// spacing returns the space that the container puts before a first or a later member.
func (c container) spacing(first bool) (space string, known bool) {
	switch {
	case len(c.members) == 0:
		return "", false
	case first || len(c.members) == 1 && strings.Contains(c.members[0].before, "\n"):
		return c.members[0].before, true
	case len(c.members) == 1:
		return "", false
	default:
		return c.members[1].before, true
	}
}

// adopt indents a member of another container like the members of this one.
func (c container) adopt(m member) member {
	space, known := c.spacing(m.first)
	if !known {
		return m
	}
	if strings.Contains(m.before, "\n") && strings.Contains(space, "\n") {
		m.value.text = strings.ReplaceAll(m.value.text, m.before, space)
	}
	m.before = space
	return m
}

// with puts the container together with other members. Where its own layout
// does not say how to space them, that of other does.
func (c container) with(members []member, other container) string {
	if len(members) == 0 && len(c.members) > 0 {
		return c.opening + strings.TrimLeft(c.closing, jsonSpace)
	}
	if len(members) > 0 && len(c.members) == 0 {
		c = other
	}
	var text strings.Builder
	text.WriteString(c.opening)
	for i, m := range members {
		if first := i == 0; first != m.first {
			var known bool
			if m.before, known = c.spacing(first); !known {
				m.before, _ = other.spacing(first)
			}
		}
		text.WriteString(m.before)
		text.WriteString(m.label)
		text.WriteString(m.value.text)
		if i < len(members)-1 {
			text.WriteString(m.after + ",")
		}
	}
	text.WriteString(c.closing)
	return text.String()
}
