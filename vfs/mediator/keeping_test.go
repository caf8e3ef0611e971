package mediator

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/store"
)

func manyTurns(topic string) string {
	var text strings.Builder
	for n := range 3000 {
		text.WriteString(turnAbout(fmt.Sprint(topic, n)))
	}
	return text.String()
}

func TestReclaimKeepsWritesThatAreUnderWay(t *testing.T) {
	for _, name := range []string{"s.jsonl", "notes.txt"} {
		r := newSession(t)
		r.write("notes.txt", "old")
		before, after := turnAbout("first")+manyTurns("before"), manyTurns("after")
		writer := r.open(knownCaller, name, syscall.O_WRONLY|syscall.O_TRUNC)
		require.NoError(t, r.Write(knownCaller, writer, []byte(before), 0, 0, false))
		require.NoError(t, r.reclaim())
		require.NoError(t, r.Write(knownCaller, writer, []byte(after), int64(len(before)), 0, false))
		require.NoError(t, r.Release(writer))
		require.NoError(t, r.reclaim())
		require.True(t, before+after == r.read(name), name)
	}
}

func TestBothSidesAreKeptPastTheLimitForMerging(t *testing.T) {
	r := newSession(t)
	endless := strings.Repeat("x", maxMergeLineSize+1) + "\n"
	first, second := turnAbout("one")+endless, turnAbout("two")+endless
	r.write("s.jsonl", first)
	r.write("s.jsonl", second)

	require.True(t, second == r.read("s.jsonl"), "the later save stands")
	var kept []string
	for _, name := range r.copies() {
		kept = append(kept, r.read(name))
	}
	require.Len(t, kept, 2)
	require.True(t, kept[0] == first && kept[1] == turnAbout("first") || kept[1] == first && kept[0] == turnAbout("first"))
}

func TestFileLosesItsPastWhenItBecomesCredentials(t *testing.T) {
	r := newSession(t)
	r.write("draft.json", `{"key":"old"}`)
	r.write("draft.json", `{"key":"new"}`)
	versions := func(name string) (count int) {
		require.NoError(t, store.Versions.Scan(r.store, store.KeyOf(r.resolve(name).History.ID), func(store.Key, store.Version) error {
			count++
			return nil
		}))
		return count
	}
	require.Equal(t, 2, versions("draft.json"))
	require.NoError(t, r.Rename(Caller{}, RootFace, "draft.json", RootFace, "auth.json", 0))
	require.Equal(t, 1, versions("auth.json"))
}
