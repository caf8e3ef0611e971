package conflict_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var seeds = flag.Uint64("seeds", 20, "how many seeded runs each simulation makes")

// habits says what the simulated writers do besides adding and saving, also in mid-turn.
type habits struct {
	peek, reload    bool
	compact, rewind bool
	edit            bool
	identical       float64 // the share of lines that are stock phrases
}

// message is a line and what only the simulation knows of it.
type message struct {
	word   string
	serial int // its true identity
	turn   int // the serial of its user message
	author int
}

type agent struct {
	writer
	memory  []message
	script  []message // the rest of its open turn
	written []message // created or edited since its last save
	removed []message // taken out of memory since its last save
}

type simulation struct {
	*testing.T
	habits
	spelling
	random *rand.Rand
	file   file
	stored []message
	agents []*agent
	serial int
	log    []string
}

func newSimulation(t *testing.T, s spelling, h habits, seed uint64) *simulation {
	t.Helper()
	sim := &simulation{T: t, habits: h, spelling: s, random: rand.New(rand.NewPCG(seed, 1))}
	sim.log = []string{fmt.Sprint("seed ", seed)}
	// The stock phrases have been said before, as in a session of some length.
	for _, word := range strings.Fields("sys go? call0 result0 ok! go?/2 call0/2 result0/2 ok!/2") {
		sim.serial++
		sim.stored = append(sim.stored, message{word: word, serial: sim.serial, turn: (sim.serial + 2) / 4, author: -1})
	}
	sim.file.edit(sim.text(words(sim.stored)))
	for range 2 + sim.random.IntN(5) {
		a := &agent{memory: slices.Clone(sim.stored)}
		a.read(&sim.file)
		sim.agents = append(sim.agents, a)
	}
	return sim
}

func words(messages []message) string {
	var all []string
	for _, m := range messages {
		all = append(all, m.word)
	}
	return strings.Join(all, " ")
}

// step is one save, for a property to judge.
type step struct {
	*agent
	before, after, copy []message
}

func (sim *simulation) run(check func(step)) {
	for range 40 {
		n := sim.random.IntN(len(sim.agents))
		a := sim.agents[n]
		sim.look(n, a)
		sim.change(n, a)
		out := sim.file.save(&a.writer, sim.text(words(a.memory)))
		s := step{a, sim.stored, pick(out.Result, sim.stored, a.memory), pick(out.Copy, sim.stored, a.memory)}
		sim.log = append(sim.log, fmt.Sprintf("%d saves  %s\n  file   %s\n  copy   %s", n, words(a.memory), words(s.after), words(s.copy)))
		check(s)
		sim.stored, a.written, a.removed = s.after, nil, nil
	}
}

func (sim *simulation) chance(allowed bool, p float64) bool {
	return allowed && sim.random.Float64() < p
}

func (sim *simulation) look(n int, a *agent) {
	for other, b := range sim.agents {
		if sim.chance(sim.peek, 0.15) {
			b.read(&sim.file)
			sim.log = append(sim.log, fmt.Sprint(other, " peeks"))
		}
	}
	if sim.chance(sim.reload && len(a.script) == 0, 0.4) {
		a.read(&sim.file)
		a.memory = slices.Clone(sim.stored)
		sim.log = append(sim.log, fmt.Sprint(n, " reloads"))
	}
}

func (sim *simulation) change(n int, a *agent) {
	var starts []int
	for i, m := range a.memory {
		if strings.Contains(m.word, "?") {
			starts = append(starts, i)
		}
	}
	switch idle := len(a.script) == 0; {
	case sim.chance(sim.compact && len(starts) > 2, 0.08):
		end := starts[len(starts)-1-sim.random.IntN(2)]
		summary := sim.say(n, "sum", "?", "")
		a.removed, a.written = slices.Clone(a.memory[1:end]), []message{summary}
		a.memory = slices.Concat(a.memory[:1], a.written, a.memory[end:])
	case sim.chance(sim.rewind && idle && len(starts) > 1, 0.12):
		end := starts[len(starts)-1]
		a.removed, a.memory = slices.Clone(a.memory[end:]), a.memory[:end]
	case sim.chance(sim.edit, 0.12):
		m := &a.memory[sim.random.IntN(len(a.memory))]
		a.removed = []message{*m}
		name, variant, found := strings.Cut(m.word, "/")
		if m.word = name + strings.Repeat("'", 1+n); found {
			m.word += "/" + variant
		}
		a.written = []message{*m}
	}
	for range sim.random.IntN(5) {
		if len(a.script) == 0 {
			a.script = sim.planTurn(n)
		}
		a.memory, a.written, a.script = append(a.memory, a.script[0]), append(a.written, a.script[0]), a.script[1:]
	}
}

// say makes a message: a stock phrase if there is one and chance has it, else a new text.
func (sim *simulation) say(author int, name, mark, stock string) message {
	sim.serial++
	word := fmt.Sprint(name, sim.serial, mark)
	if sim.chance(stock != "", sim.identical) {
		word = fmt.Sprint(stock, "/", sim.serial)
	}
	return message{word: word, serial: sim.serial, turn: sim.serial, author: author}
}

func (sim *simulation) planTurn(author int) []message {
	turn := []message{sim.say(author, "q", "?", "go?")}
	for range sim.random.IntN(3) {
		call, result := sim.say(author, "", "", ""), sim.say(author, "", "", "")
		id := string(rune('一' + call.serial))
		if sim.chance(true, sim.identical) {
			id = "0"
		}
		call.word, result.word = "call"+id+"/"+call.word, "result"+id+"/"+result.word
		turn = append(turn, call, result)
	}
	turn = append(turn, sim.say(author, "a", "!", "ok!"))
	for i := range turn {
		turn[i].turn = turn[0].serial
	}
	return turn
}

func (sim *simulation) require(ok bool, format string, args ...any) {
	sim.Helper()
	if !ok {
		require.FailNow(sim, fmt.Sprintf(format, args...), "%s\n%s", sim.spelling, strings.Join(sim.log, "\n"))
	}
}

// count tallies messages by the line that they are in the file.
func (sim *simulation) count(lists ...[]message) map[string]int {
	counts := map[string]int{}
	for _, m := range slices.Concat(lists...) {
		key := m.word
		if !sim.ids {
			key, _, _ = strings.Cut(key, "/")
		}
		counts[key]++
	}
	return counts
}

// nothingLost checks that what the writer did not remove is in the file or in the copy.
func (sim *simulation) nothingLost(s step) {
	removed, after, copied := sim.count(s.removed), sim.count(s.after), sim.count(s.copy)
	for word, n := range sim.count(s.before, s.written) {
		if sim.indistinguishable(word) {
			continue
		}
		sim.require(max(after[word], copied[word]) >= n-removed[word], "%s was lost", word)
	}
}

var stockPhrases = []string{"go?", "ok!", "call0", "result0"}

// indistinguishable names the limits of telling equal lines apart without ids.
// Writers that re-read may come to share a call, whose result then stands once.
// And once removals have left a phrase standing only once, it passes for proof of a reload.
func (sim *simulation) indistinguishable(word string) bool {
	return word == "result0" && sim.peek || sim.compact && slices.Contains(stockPhrases, word)
}

// nothingInvented checks that the file grew by no more than was written.
func (sim *simulation) nothingInvented(s step) {
	expected := sim.count(s.before, s.written)
	for word, n := range sim.count(s.after) {
		sim.require(n <= expected[word], "%s was doubled", word)
	}
}

func (sim *simulation) eachOnce(s step) {
	for word, n := range sim.count(s.after) {
		sim.require(n == 1 || slices.Contains(stockPhrases, word), "%s stands %d times", word, n)
	}
}

func (sim *simulation) resultsFollowCalls(s step) {
	for _, version := range [][]message{s.after, s.copy} {
		for i, m := range version {
			if id, ok := strings.CutPrefix(m.word, "result"); ok {
				call := "call" + string([]rune(id)[0])
				sim.require(i > 0 && strings.HasPrefix(version[i-1].word, call), "%s is parted from its call", m.word)
			}
		}
	}
}

// turnsWholeAndInOrder checks that no turn is split and that each writer's messages keep their order.
func (sim *simulation) turnsWholeAndInOrder(s step) {
	last := map[int]int{}
	for i, m := range s.after {
		sim.require(m.author < 0 || m.serial == m.turn || s.after[i-1].serial == m.serial-1, "%s is out of its turn", m.word)
		sim.require(m.serial > last[m.author], "%s is out of order", m.word)
		last[m.author] = m.serial
	}
}

func (sim *simulation) noCopy(s step) { sim.require(len(s.copy) == 0, "a needless copy was made") }

// removalsStand checks that a stale writer brings back only the turn that it goes on with.
func (sim *simulation) removalsStand(s step) {
	for _, m := range s.after {
		sameMessage := func(other message) bool { return other.serial == m.serial }
		sameTurn := func(other message) bool { return other.turn == m.turn }
		sim.require(slices.ContainsFunc(s.before, sameMessage) || slices.ContainsFunc(s.written, sameTurn), "%s came back", m.word)
	}
}

func TestSimulatedWriters(t *testing.T) {
	type property = func(*simulation, step)
	always := []property{(*simulation).nothingLost, (*simulation).resultsFollowCalls}
	exact := []property{(*simulation).nothingInvented, (*simulation).turnsWholeAndInOrder, (*simulation).noCopy}
	once := []property{(*simulation).eachOnce}
	all := habits{peek: true, reload: true, compact: true, rewind: true}
	editing, repeating := all, all
	editing.edit, repeating.identical = true, 0.7

	for _, c := range []struct {
		name      string
		habits    habits
		spellings []spelling
		holds     []property
	}{
		{"never re-read", habits{}, spellings(), exact},
		{"never re-read, identical lines", habits{identical: 0.7}, []spelling{plain, withIDs}, exact},
		{"never re-read, only identical lines", habits{identical: 1}, []spelling{plain}, exact},
		{"peek and reload", habits{peek: true, reload: true}, []spelling{plain, withIDs}, exact},
		{"peek and reload, identical lines", habits{peek: true, reload: true, identical: 0.7}, []spelling{withIDs}, exact},
		{"peek, identical lines", habits{peek: true, identical: 0.7}, []spelling{plain}, []property{(*simulation).nothingInvented}},
		{"peek and reload, identical lines", habits{peek: true, reload: true, identical: 0.7}, []spelling{plain}, []property{(*simulation).nothingInvented}},
		{"compact and rewind", all, []spelling{plain, withIDs}, append(once, (*simulation).removalsStand)},
		{"compact and rewind, identical lines", repeating, []spelling{withIDs}, append(once, (*simulation).removalsStand)},
		{"compact and rewind, identical lines", repeating, []spelling{plain}, nil},
		{"edit", editing, []spelling{withIDs}, once},
		{"edit", editing, []spelling{plain}, nil},
	} {
		for _, s := range c.spellings {
			t.Run(c.name+"/"+s.String(), func(t *testing.T) {
				for seed := range *seeds {
					t.Run(fmt.Sprint("#", seed), func(t *testing.T) {
						sim := newSimulation(t, s, c.habits, seed)
						sim.run(func(s step) {
							for _, holds := range slices.Concat(always, c.holds) {
								holds(sim, s)
							}
						})
					})
				}
			})
		}
	}
}

func TestOneWriterAloneIsStoredVerbatim(t *testing.T) {
	for seed := range *seeds {
		sim := newSimulation(t, plain, habits{peek: true, reload: true, compact: true, rewind: true, edit: true, identical: 0.7}, seed)
		sim.agents = sim.agents[:1]
		sim.run(func(s step) {
			sim.require(slices.Equal(s.after, s.memory), "the submission was changed")
			sim.noCopy(s)
		})
	}
}
