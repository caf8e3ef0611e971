package mediator

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
)

// inBothGrammars gives the text of a conversation's turns, and of lines without roles.
func inBothGrammars(t *testing.T, test func(r *copyRig, say func(string) string)) {
	for name, say := range map[string]func(string) string{
		"conversation": turnAbout,
		"events":       func(event string) string { return `{"event":"` + event + `"}` + "\n" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newCopyRig(t, api.DefaultSettings())
			r.write("s.jsonl", say("first"))
			test(r, say)
		})
	}
}

func (r *copyRig) appendAsStranger(text string) {
	writer := r.open(hiddenCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_APPEND)
	r.appendTo(hiddenCaller, writer, text)
	require.NoError(r.t, r.Release(writer))
}

func (r *copyRig) rewriteAsKnown(text string) {
	writer := r.open(knownCaller, "s.jsonl", syscall.O_WRONLY|syscall.O_TRUNC)
	require.NoError(r.t, r.Write(knownCaller, writer, []byte(text), 0, 0, false))
	require.NoError(r.t, r.Release(writer))
}

func TestLinesAppendedWhileAReaderIsLedAreNotTakenForSeen(t *testing.T) {
	inBothGrammars(t, func(r *copyRig, say func(string) string) {
		stale := r.lookUp(knownCaller, "s.jsonl")
		r.appendAsStranger(say("seen"))
		_, err := r.Open(knownCaller, stale, syscall.O_RDONLY)
		require.ErrorIs(r.t, err, syscall.ESTALE)
		led := r.lookUp(knownCaller, "s.jsonl")
		r.appendAsStranger(say("unseen"))
		reader, err := r.Open(knownCaller, led, syscall.O_RDONLY)
		require.NoError(r.t, err)
		require.NoError(r.t, r.Release(reader.Handle))

		r.rewriteAsKnown(say("first") + say("seen") + say("mine"))
		require.Equal(r.t, say("first")+say("seen")+say("unseen")+say("mine"), r.read("s.jsonl"))
	})
}

func TestLinesAppendedUnderAReaderCountAsSeenOnlyIfItSavesThem(t *testing.T) {
	for _, readsOn := range []bool{false, true} {
		inBothGrammars(t, func(r *copyRig, say func(string) string) {
			reader := r.open(knownCaller, "s.jsonl", syscall.O_RDONLY)
			r.appendAsStranger(say("theirs"))
			_, err := r.GetAttr(Caller{}, r.handles[reader].face.id, true)
			require.NoError(r.t, err)
			require.NoError(r.t, r.Release(reader))

			memory := say("first")
			if readsOn {
				memory += say("theirs")
			}
			r.rewriteAsKnown(memory + say("mine"))
			require.Equal(r.t, say("first")+say("theirs")+say("mine"), r.read("s.jsonl"))
			require.Empty(r.t, r.copies())
		})
	}
}
