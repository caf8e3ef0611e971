package mediator

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/vfs/api"
)

// copyModel is what a person who watched every step would know.
type copyModel struct {
	*copyRig
	random *rand.Rand
	count  int
	// wanted holds the messages that nobody has deleted.
	wanted map[string]bool
	// written holds what clients last wrote under each name, and inLog which of
	// those copies have their messages in a log.
	written map[string]string
	inLog   map[string]bool
	leases  map[string]func()
	deleted []string // the contents of deleted copies
	steps   []string
}

var modelSources = []string{"s", "t"}

func TestEveryMessageThatNobodyDeletedIsInAListedFile(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				settings := api.Settings{ThrottleWindow: time.Second, MaxCopies: 1 + int(seed%3), Retention: 6 * time.Second, StallTimeout: time.Hour}
				w := &copyModel{
					copyRig: newCopyRig(t, settings), random: rand.New(rand.NewPCG(seed, 0)), wanted: map[string]bool{},
					written: map[string]string{}, inLog: map[string]bool{}, leases: map[string]func(){},
				}
				defer func() {
					if t.Failed() {
						t.Log(strings.Join(w.steps, "\n"))
					}
				}()
				w.run(150)
			})
		})
	}
}

func (w *copyModel) run(steps int) {
	for _, stem := range modelSources {
		w.write(stem+".jsonl", w.newTurn())
	}
	moves := []func(){
		w.fork, w.fork, w.fork, w.fork, w.goOn, w.goOn, w.saveBlindly, w.toggleLease,
		w.remove, w.comeBack, w.clean, w.decide, w.crash, w.wait, w.wait,
	}
	for range steps {
		// Checking settles, so most steps go unchecked and leave work pending.
		if pickOne(w.random, moves)(); w.random.IntN(3) == 0 {
			w.check()
		}
	}
	w.pass(2 * w.options.Settings.Retention)
	w.check()
}

func pickOne[T any](random *rand.Rand, list []T) (one T) {
	if len(list) > 0 {
		one = list[random.IntN(len(list))]
	}
	return one
}

func (w *copyModel) note(words ...any) {
	w.steps = append(w.steps, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (w *copyModel) newTurn() string {
	w.count++
	turn := turnAbout(fmt.Sprint(w.count))
	for line := range strings.Lines(turn) {
		w.wanted[line] = true
	}
	return turn
}

func (w *copyModel) anyWritten() string {
	return pickOne(w.random, slices.Sorted(maps.Keys(w.written)))
}

func (w *copyModel) put(name, messages string) {
	w.note("write", name, "in its log:", w.inLog[name], "turn", w.count)
	if w.written[name] = messages; w.inLog[name] {
		w.write(reasonix.EventLogOf(name), eventLogOf(messages))
		messages = ""
	}
	w.write(name, messages)
}

func (w *copyModel) newName(stem string) string {
	w.count++
	name := copyNumber(stem, w.count)
	w.inLog[name] = w.random.IntN(3) == 0
	return name
}

func (w *copyModel) fork() {
	stem := pickOne(w.random, modelSources)
	messages := w.read(stem + ".jsonl")
	if parent := w.anyWritten(); parent != "" && w.random.IntN(3) > 0 {
		stem, messages = parent[:1]+"-0123456789ab", w.written[parent]
	}
	if w.random.IntN(4) > 0 {
		messages += w.newTurn()
	}
	w.put(w.newName(stem), messages)
}

func (w *copyModel) goOn() {
	if name := w.anyWritten(); name != "" {
		w.put(name, w.written[name]+w.newTurn())
	}
}

func (w *copyModel) saveBlindly() {
	name := pickOne(w.random, modelSources) + ".jsonl"
	w.write(name, w.newTurn())
	w.note("replace", name, "with turn", w.count)
}

func (w *copyModel) toggleLease() {
	name := w.anyWritten()
	if release := w.leases[name]; release != nil {
		w.note("release", name)
		release()
		delete(w.leases, name)
	} else if name != "" {
		w.note("lease", name)
		w.leases[name] = w.lease(name)
	}
}

// deleting runs a step by which a person gives up what only the named copies hold.
func (w *copyModel) deleting(names []string, step func()) {
	var given []string
	for _, name := range names {
		given = append(given, w.messages(name))
	}
	step()
	listed := w.listedMessages()
	for line := range strings.Lines(strings.Join(given, "")) {
		if !listed[line] {
			delete(w.wanted, line)
		}
	}
}

func (w *copyModel) remove() {
	w.pass(0)
	name := pickOne(w.random, w.copies())
	if name == "" {
		return
	}
	w.note("rm", name)
	w.deleted = append(w.deleted, name[:1]+w.messages(name))
	w.deleting([]string{name}, func() {
		if log := reasonix.EventLogOf(name); w.resolve(log) != nil && w.random.IntN(2) == 0 {
			w.rm(log)
		}
		if w.rm(name); w.random.IntN(4) == 0 {
			w.crash()
		}
	})
}

func (w *copyModel) comeBack() {
	if deleted := pickOne(w.random, w.deleted); deleted != "" {
		name := w.newName(deleted[:1])
		w.put(name, deleted[1:])
		require.NotContains(w.t, w.copies(), name, "it has no new message")
	}
}

func (w *copyModel) clean() {
	merge := w.random.IntN(3) == 0
	w.note("clean, merge:", merge)
	_, err := w.Clean(context.Background(), api.CleanRequest{Merge: merge})
	require.NoError(w.t, err)
}

func (w *copyModel) decide() {
	episode := pickOne(w.random, w.episodes())
	if episode.ID == "" {
		return
	}
	decision := api.Decision{Episode: episode.ID, Action: pickOne(w.random, []api.Action{api.Continue, api.Discard})}
	w.note(decision.Action, episode.Copy)
	var given []string
	if preview, err := w.Preview(context.Background(), decision); err == nil && decision.Action == api.Discard {
		given = slices.DeleteFunc(w.copies(), func(name string) bool { return !slices.Contains(preview.Trashed, name) })
	}
	w.deleting(given, func() {
		_, err := w.Decide(context.Background(), decision)
		require.NoError(w.t, err)
	})
}

func (w *copyModel) crash() {
	w.note("restart")
	w.restart()
	clear(w.leases)
}

func (w *copyModel) wait() {
	d := pickOne(w.random, []time.Duration{100 * time.Millisecond, 1100 * time.Millisecond, 4 * time.Second})
	w.note("wait", d)
	w.pass(d)
	w.deleted = nil // the memory of a deletion expires too
}

func (w *copyModel) listedMessages() map[string]bool {
	listed := map[string]bool{}
	for _, name := range append(w.copies(), "s.jsonl", "t.jsonl") {
		for line := range strings.Lines(w.messages(name)) {
			listed[line] = true
		}
	}
	return listed
}

func (w *copyModel) check() {
	w.pass(0)
	listed := w.listedMessages()
	for line := range w.wanted {
		require.True(w.t, listed[line], "in no listed file: %s", line)
	}
	unleased := map[string]int{}
	for _, name := range w.copies() {
		if w.leases[name] == nil {
			unleased[name[:1]]++
		}
		require.LessOrEqual(w.t, unleased[name[:1]], w.options.Settings.MaxCopies, "listed: %v", w.copies())
	}
	for name, messages := range w.written {
		if f := w.resolve(name); f != nil && !w.inLog[name] {
			require.Equal(w.t, messages, w.read(name), "a client's bytes were altered")
		}
	}
}
