package reasonix

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// edit keeps the first messages of a session, drops the rest and adds others.
// All three logs can say that much by growing.
type edit struct {
	keep int
	add  []addition
}

type addition struct {
	id   string
	text []byte
}

// digest stands for a line that need not be kept in memory.
type digest [sha256.Size]byte

func digestOf(text []byte) digest { return sha256.Sum256(text) }

// difference returns how many messages the session and want begin with alike,
// and which lines of the rest are the session's own.
func (s *Session) difference(want [][]byte) (keep int, own map[digest]bool, err error) {
	own = map[digest]bool{}
	for i := range s.messages {
		text, err := s.Line(i)
		if err != nil {
			return 0, nil, err
		}
		if text = trimLine(text); keep == i && i < len(want) && bytes.Equal(text, want[i]) {
			keep++
		} else {
			own[digestOf(text)] = true
		}
	}
	return keep, own, nil
}

// editor turns lines into additions that a session's log can take.
type editor struct {
	*Session
	edit
	own    map[digest]bool // lines that came out of this log, and so are fit for it
	stands map[string]bool // ids of the messages kept
	given  map[string]bool // ids of the additions
	turns  map[digest]int  // how often each turn has been added
}

func (s *Session) editor(keep int, own map[digest]bool) *editor {
	e := &editor{s, edit{keep: keep}, own, map[string]bool{}, map[string]bool{}, map[digest]int{}}
	for _, p := range s.messages[:keep] {
		e.stands[p.id] = true
	}
	return e
}

// addLines adds lines a turn at a time.
func (e *editor) addLines(lines [][]byte) error {
	start := 0
	for i := range lines {
		if i+1 < len(lines) && !startsTurn(lines[i+1]) {
			continue
		}
		if err := e.addTurn(lines[start : i+1]); err != nil {
			return err
		}
		start = i + 1
	}
	return nil
}

func startsTurn(text []byte) bool {
	messages, err := translate(text)
	return err == nil && messages[0].Role == roleUser
}

// addTurn adds the lines of one turn. A message that has to be translated no
// longer equals its line, so a caller cannot tell that the log has it. Its id is
// therefore made from its turn, and a turn that is offered again is recognised.
func (e *editor) addTurn(lines [][]byte) error {
	turn := digestOf(bytes.Join(lines, []byte("\n")))
	e.turns[turn]++
	for i, text := range lines {
		seed := fmt.Sprint(turn, e.turns[turn], i)
		_, isNative := native(text)
		if e.own[digestOf(text)] || (isNative && e.Format != Frames) {
			if err := e.addAsItIs(text, seed); err != nil {
				return err
			}
			continue
		}
		messages, err := translate(text)
		if err != nil {
			return fmt.Errorf("the line %.60q: %w", text, err)
		}
		for part, m := range messages {
			derived := derivedID(seed + "." + strconv.Itoa(part))
			if e.stands[derived] {
				continue
			}
			m.ID = e.freeID(derived, derived)
			encoded, err := json.Marshal(m)
			if err != nil {
				return err
			}
			e.add = append(e.add, addition{m.ID, encoded})
		}
	}
	return nil
}

// addAsItIs keeps a line's bytes. Only a frame log reads the id from the message
// itself, which must then change if the log has used it before.
func (e *editor) addAsItIs(text []byte, seed string) error {
	old := gjson.GetBytes(text, "id").Str
	id := e.freeID(old, seed)
	if id != old && e.Format == Frames {
		var fields map[string]json.RawMessage
		err := json.Unmarshal(text, &fields)
		if err == nil && fields != nil {
			fields["id"] = json.RawMessage(strconv.Quote(id))
			text, err = json.Marshal(fields)
		}
		if err != nil {
			return err
		}
	}
	e.add = append(e.add, addition{id, text})
	return nil
}

// freeID returns id, or one made from seed if the log cannot take id.
func (e *editor) freeID(id, seed string) string {
	for id == "" || id != strings.TrimSpace(id) || e.given[id] || e.log.knows(id) {
		seed = derivedID(seed)
		id = seed
	}
	e.given[id] = true
	return id
}

// derivedID has the shape of Reasonix's ids: 26 digits of Crockford's base 32.
func derivedID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").EncodeToString(sum[:])[:26]
}
